//! Runs a form on a rule or on facets, with one element in each SIMD lane.

mod matrices;

use std::ops::Range;

use arrayvec::ArrayVec;
use ceed_dsl_codegen::signature::{Evaluation, FieldId, Role};
use matrices::PointMatrices;

use super::contraction::Stream;
use super::mask::Mask;
use super::pointwise::{Evaluator, Reads, scratch_reals};
use super::restricted::Restricted;
use super::steps::{Arena, Chunks, Column, Step, Steps};
use crate::Result;
use crate::backend::cpu::Cpu;
use crate::engine::recipe::Run;
use crate::facet_rule::{FacetSampling, Trace};
use crate::form::{Form, MAX_SLOTS, Pointwise, Sampling, Slot, Visit, num_reals};
use crate::qfunction::locate_failure;
use crate::simd::MAX_LANES;

/// What is still to be asked for, from the last on.
type Streams = ArrayVec<Stream, MAX_SLOTS>;

/// The arena holds the writes, the pointwise map's scratch, the reads and then the fields' own arrays.
pub(super) struct Batches {
    evaluator: Evaluator,
    chunks: Chunks,
    num_writes: usize,
    scratch_reals: usize,
    reads: Vec<ReadSlot>,
    /// The written fields that have the library's layout.
    direct_writes: Vec<Slot>,
    read_fields: Vec<Restricted>,
    written_fields: Vec<Restricted>,
    /// The fields that are read where they lie, and the cache lines of them to ask for at each line.
    streamed: Vec<FieldId>,
    cache_lines_per_line: usize,
    /// Where the sides lie, if the function reads them.
    sides: Option<usize>,
    /// On facets, the numbers of each read that comes from the rule.
    of_facets: Vec<Vec<f64>>,
    /// With these, the inputs are not among the fields that are read.
    matrices: Option<PointMatrices>,
    arena_len: usize,
}

struct ReadSlot {
    slot: Slot,
    at: usize,
    origin: Origin,
}

#[derive(Clone, Copy)]
enum Origin {
    Steps,
    /// The library's layout is the pointwise map's, so a full batch is read where it lies.
    Vector(FieldId),
    /// The weights or the covectors, which the arena holds for all chunks.
    Rule,
    Sides,
}

impl Batches {
    pub fn new(cpu: &Cpu, form: &Form, pointwise: &Pointwise) -> Result<Self> {
        let chunks = chunks(form);
        let write_slots = form.write_slots();
        let (num_writes, scratch_reals) = (num_reals(&write_slots), scratch_reals(pointwise));
        let mut arena = Arena::default();
        arena.reserve(chunks.points * (num_writes + scratch_reals));
        let is_direct = |field: FieldId| form.fields[field].restriction.is_none();
        let read_slot = |slot: Slot| {
            let (origin, points) = match slot.field {
                None if slot.evaluation == Evaluation::Side => (Origin::Sides, chunks.points),
                None => (Origin::Rule, chunks.points * chunks.count),
                Some(field) if is_direct(field) => (Origin::Vector(field), chunks.points),
                Some(_) => (Origin::Steps, chunks.points),
            };
            ReadSlot { slot, at: arena.reserve(points * slot.len), origin }
        };
        let reads: Vec<_> = form.read_slots().into_iter().map(read_slot).collect();
        let places: Vec<_> = (reads.iter().map(|read| (read.slot, read.at, read.slot.len)))
            .chain(write_slots.iter().map(|&slot| (slot, slot.first_real, num_writes)))
            .collect();
        let matrices = PointMatrices::new(form, &mut arena);
        let mut restricted = |id: FieldId| {
            let column = |comp: usize, entry: usize| {
                let mut places = places.iter().rev();
                let (slot, at, stride) = places
                    .find(|(slot, ..)| slot.field == Some(id) && slot.first_entry <= entry)
                    .expect("each entry of a field has a slot");
                Column { at: at + comp * slot.num_entries + entry - slot.first_entry, stride: *stride }
            };
            let steps = match form.facets() {
                Some(facets) => Steps::on_facets(&form.fields[id], facets, &mut arena, column),
                None => Steps::new(&form.fields[id], chunks, &mut arena, column),
            };
            Restricted::new(form, id, steps)
        };
        let (mut read_fields, mut written_fields) = (Vec::new(), Vec::new());
        for (id, field) in
            form.fields().filter(|&(id, field)| !is_direct(id) && (field.role != Role::Input || matrices.is_none()))
        {
            if field.role.is_written() { &mut written_fields } else { &mut read_fields }.push(restricted(id)?);
        }
        let steps = read_fields.iter().chain(&written_fields).flat_map(|field| field.steps.of_chunk(0));
        let lines = steps.map(Step::num_lines).sum::<usize>().max(1);
        let direct_reads = reads.iter().filter(|read| matches!(read.origin, Origin::Vector(_)));
        let streamed_reals =
            direct_reads.clone().map(|read| read.slot.len).sum::<usize>() * chunks.points * cpu.lanes();
        Ok(Self {
            sides: reads
                .iter()
                .find(|read| matches!(read.origin, Origin::Sides) && pointwise.reads_side())
                .map(|read| read.at),
            streamed: direct_reads.filter_map(|read| read.slot.field).collect(),
            cache_lines_per_line: streamed_reals.div_ceil(lines * Stream::CACHE_LINE_REALS),
            evaluator: Evaluator { arch: cpu.arch(), lanes: cpu.lanes(), count: chunks.points },
            chunks,
            num_writes,
            scratch_reals,
            reads,
            direct_writes: write_slots.into_iter().filter(|slot| slot.field.is_some_and(is_direct)).collect(),
            read_fields,
            written_fields,
            of_facets: form.facets().map_or_else(Vec::new, |facets| weights_and_covectors(facets)),
            matrices,
            arena_len: arena.len * cpu.lanes(),
        })
    }

    pub fn arena_len(&self) -> usize {
        self.arena_len
    }

    /// Returns the fault bits.
    ///
    /// # Safety
    /// As for [`crate::engine::Plan::run`]. `elements` must start at a multiple of the lanes, and end
    /// at one or at the last element.
    pub unsafe fn run(&self, run: Run, elements: Range<usize>, arena: &mut [f64]) -> u32 {
        assert_eq!(arena.len(), self.arena_len);
        let lanes = self.evaluator.lanes;
        self.spread_rule(run.form, arena);
        let (mut faults, mut streams) = (0, Streams::new());
        for first in elements.clone().step_by(lanes) {
            let live = lanes.min(elements.end - first);
            // Spare lanes repeat the last element, so that they meet no fault of their own.
            let visit = |lane: usize| Visit { elem: first + lane.min(live - 1), column: 0 };
            let mut visits: ArrayVec<_, MAX_LANES> = (0..lanes).map(visit).collect();
            if let Some(matrices) = &self.matrices {
                // SAFETY: the caller's promise.
                faults |= unsafe { self.assemble_batch(matrices, run, &visits, live, arena) };
                continue;
            }
            for column in 0..run.form.num_columns() {
                visits.iter_mut().for_each(|visit| visit.column = column);
                // SAFETY: the caller's promise.
                faults |= unsafe { self.run_batch(run, &visits, live, arena, &mut streams) };
            }
        }
        faults
    }

    /// The chunk after the next, which leaves the transfer a whole chunk's time.
    fn stream_after(&self, run: Run, place: Place, streams: &mut Streams) {
        streams.clear();
        streams.extend(self.streamed.iter().rev().map(|&field| {
            let (start, len) = place.range(self.chunks, run.form.fields[field].num_comp);
            let next = run.host_vector(field).wrapping_add(start + 2 * len).cast_const();
            Stream { next, end: next.wrapping_add(len), cache_lines_per_line: self.cache_lines_per_line }
        }));
    }

    fn spread_rule(&self, form: &Form, arena: &mut [f64]) {
        let lanes = self.evaluator.lanes;
        let mut reads = self.reads.iter().filter(|read| matches!(read.origin, Origin::Rule));
        let mut spread = |numbers: &mut dyn Iterator<Item = f64>| {
            let registers = reads.next().map_or(&mut [][..], |read| &mut arena[read.at * lanes..]).chunks_mut(lanes);
            registers.zip(numbers).for_each(|(register, number)| register.fill(number));
        };
        match &form.sampling {
            Sampling::Rule(rule) => spread(&mut rule.weights().iter().copied()),
            Sampling::Facets(_) => self.of_facets.iter().for_each(|numbers| spread(&mut numbers.iter().copied())),
            Sampling::Count(_) | Sampling::Points(_) => {}
        }
    }

    /// # Safety
    /// As for `run`.
    unsafe fn run_batch(
        &self,
        run: Run,
        visits: &[Visit],
        live: usize,
        arena: &mut [f64],
        streams: &mut Streams,
    ) -> u32 {
        let Evaluator { arch, lanes, .. } = self.evaluator;
        // SAFETY: the caller's promise.
        unsafe { self.read_whole(run, visits, arena, streams) };
        self.start_writes(arena);
        let mut faults = 0;
        for chunk in 0..self.chunks.count {
            // SAFETY: the caller's promise.
            let Some(mask) = (unsafe { self.read_chunk(run, visits, chunk, arena, streams) }) else {
                continue;
            };
            let place = Place { first: visits[0].elem, live, chunk };
            // SAFETY: the caller's promise.
            faults |= unsafe { self.run_chunk(run, place, mask, arena) };
            self.stream_after(run, place, streams);
            for field in &self.written_fields {
                if field.steps.is_per_facet {
                    field.nodal(arena, lanes).fill(0.0);
                }
                self.run_steps(field.steps.of_chunk(chunk), arena, chunk, streams);
                if field.steps.is_per_facet {
                    let mask = Mask::new(lanes, |lane| lane < live && mask.has(lane));
                    // SAFETY: the caller's promise.
                    unsafe { field.scatter(arch, run, visits, mask, chunk, arena) };
                }
            }
        }
        for field in self.written_fields.iter().filter(|field| !field.steps.is_per_facet) {
            self.run_steps(&field.steps.whole, arena, 0, streams);
            // SAFETY: the caller's promise.
            unsafe { field.scatter(arch, run, visits, Mask::first(live, lanes), 0, arena) };
        }
        faults
    }

    #[inline(always)]
    fn run_steps(&self, steps: &[Step], arena: &mut [f64], chunk: usize, streams: &mut Streams) {
        for step in steps {
            if streams.last().is_some_and(Stream::is_spent) {
                streams.pop();
            }
            let mut none = Stream::EMPTY;
            let stream = streams.last_mut().unwrap_or(&mut none);
            // SAFETY: the arena has the length that was reserved.
            unsafe { step.run(self.evaluator.arch, self.evaluator.lanes, arena.as_mut_ptr(), chunk, stream) };
        }
    }

    /// What is read before the first chunk.
    ///
    /// # Safety
    /// As for `run`.
    #[inline(always)]
    unsafe fn read_whole(&self, run: Run, visits: &[Visit], arena: &mut [f64], streams: &mut Streams) {
        for field in self.read_fields.iter().filter(|field| !field.steps.is_per_facet) {
            // SAFETY: the caller's promise.
            unsafe { field.gather(self.evaluator.arch, run, visits, 0, arena) };
            self.run_steps(&field.steps.whole, arena, 0, streams);
        }
    }

    /// Takes the fields that are read to a chunk's points, and returns the lanes that have it, if any do.
    ///
    /// # Safety
    /// As for `run`.
    #[inline(always)]
    unsafe fn read_chunk(
        &self,
        run: Run,
        visits: &[Visit],
        chunk: usize,
        arena: &mut [f64],
        streams: &mut Streams,
    ) -> Option<Mask> {
        let Evaluator { arch, lanes, .. } = self.evaluator;
        let side = |lane: usize| run.form.facets().map_or(1, |facets| facets.side(visits[lane].elem, chunk));
        let mask = match run.form.facets() {
            Some(_) => Some(Mask::new(lanes, |lane| side(lane) != 0)).filter(|mask| !mask.is_empty())?,
            None => Mask::first(lanes, lanes),
        };
        for field in &self.read_fields {
            if field.steps.is_per_facet {
                let visits: ArrayVec<_, MAX_LANES> = (0..lanes).map(|lane| visits[mask.stand_in(lane)]).collect();
                // SAFETY: the caller's promise.
                unsafe { field.gather(arch, run, &visits, chunk, arena) };
            }
            self.run_steps(field.steps.of_chunk(chunk), arena, chunk, streams);
        }
        if let Some(at) = self.sides {
            let (first, rest) = arena[at * lanes..][..self.chunks.points * lanes].split_at_mut(lanes);
            first.iter_mut().enumerate().for_each(|(lane, entry)| *entry = side(mask.stand_in(lane)).into());
            rest.chunks_exact_mut(lanes).for_each(|register| register.copy_from_slice(first));
        }
        Some(mask)
    }

    #[inline(always)]
    fn start_writes(&self, arena: &mut [f64]) {
        for field in self.written_fields.iter().filter(|it| !it.steps.is_per_facet && it.steps.nodes_start_at_zero) {
            field.nodal(arena, self.evaluator.lanes).fill(0.0);
        }
    }

    /// # Safety
    /// As for `run`.
    #[inline(always)]
    unsafe fn run_chunk(&self, run: Run, place: Place, mask: Mask, arena: &mut [f64]) -> u32 {
        let (lanes, live) = (self.evaluator.lanes, place.live);
        let reals = self.chunks.points * lanes;
        let in_vector = |field: FieldId, len: usize| {
            let (start, len) = place.range(self.chunks, len);
            // SAFETY: that is where the library's layout has this chunk.
            std::ptr::slice_from_raw_parts_mut(unsafe { run.host_vector(field).add(start) }, len)
        };
        let is_whole = live == lanes && mask.is_full();
        for read in self.reads.iter().filter(|_| !is_whole) {
            if let Origin::Vector(field) = read.origin {
                // SAFETY: nothing writes a vector that is read.
                let narrow = unsafe { &*in_vector(field, read.slot.len) };
                for (wide, narrow) in arena[read.at * lanes..].chunks_mut(lanes).zip(narrow.chunks(live)) {
                    wide.fill(narrow[live - 1]);
                    wide[..live].copy_from_slice(narrow);
                }
            }
            if matches!(read.origin, Origin::Steps | Origin::Vector(_)) {
                mask.repeat(&mut arena[read.at * lanes..][..read.slot.len * reals]);
            }
        }
        let (writes, rest) = arena.split_at_mut(self.num_writes * reals);
        let (scratch, rest) = rest.split_at_mut(self.scratch_reals * reals);
        let mut reads = Reads::new();
        for read in &self.reads {
            let own = &rest[read.at * lanes - writes.len() - scratch.len()..];
            reads.push(match read.origin {
                // SAFETY: as above.
                Origin::Vector(field) if is_whole => unsafe { &*in_vector(field, read.slot.len) },
                Origin::Rule => &own[place.chunk * read.slot.len * reals..][..read.slot.len * reals],
                _ => &own[..read.slot.len * reals],
            });
        }
        let faults = match run.form.facets() {
            Some(_) => self.evaluator.eval_in_pieces(run.pointwise, &reads, writes, scratch),
            None => self.evaluator.eval(run.pointwise, &reads, writes, scratch),
        };
        locate_failure(faults, &|lane| place.first + mask.stand_in(lane).min(place.live - 1));
        if !mask.is_full() {
            mask.clear(writes);
        }
        for (slot, field) in self.direct_writes.iter().filter_map(|slot| Some((slot, slot.field?))) {
            let adds = run.form.fields[field].role == Role::Output;
            // SAFETY: no other task has these elements.
            let entries = unsafe { &mut *in_vector(field, slot.len) };
            for (entries, point) in entries.chunks_mut(slot.len * live).zip(writes.chunks(self.num_writes * lanes)) {
                for (entries, register) in entries.chunks_mut(live).zip(point[slot.first_real * lanes..].chunks(lanes))
                {
                    for (lane, (entry, value)) in entries.iter_mut().zip(register).enumerate() {
                        *entry = if adds {
                            *entry + value
                        } else if mask.has(lane) {
                            *value
                        } else {
                            *entry
                        };
                    }
                }
            }
        }
        faults
    }
}

/// One chunk of the batch of `live` elements from `first` on.
#[derive(Clone, Copy)]
struct Place {
    first: usize,
    live: usize,
    chunk: usize,
}

impl Place {
    /// Its start and length in the library's layout.
    fn range(self, chunks: Chunks, num_comp: usize) -> (usize, usize) {
        let per_elem = chunks.points * num_comp;
        ((self.first * chunks.count + self.chunk * self.live) * per_elem, self.live * per_elem)
    }
}

fn chunks(form: &Form) -> Chunks {
    /// Smaller hexahedra fit the cache whole, and their planes would be too short to pay for a call.
    const MIN_PLANES: usize = 5;
    if let Some(facets) = form.facets() {
        return Chunks { count: facets.num_facets(), points: facets.own.points_per_facet() };
    }
    let points = form.points_per_elem().unwrap_or(1);
    let planes = form.line_rule().filter(|_| form.dim() == 3).map_or(1, |line| line.points.len());
    let count = if planes >= MIN_PLANES { planes } else { 1 };
    Chunks { count, points: points / count }
}

/// The weights and then each side's covectors, `[facet][point][k]`.
fn weights_and_covectors(facets: &FacetSampling) -> Vec<Vec<f64>> {
    let (count, dim) = (facets.own.points_per_facet(), facets.own.cell.dim());
    let covectors = |trace: &Trace| {
        // The neighbours' trace has one facet for all.
        let of_facet = |facet: usize| trace.covector(facet % trace.facets.len())[..dim].repeat(count);
        (0..facets.num_facets()).flat_map(of_facet).collect()
    };
    [facets.weights(), covectors(&facets.own)].into_iter().chain(facets.outer.as_ref().map(covectors)).collect()
}
