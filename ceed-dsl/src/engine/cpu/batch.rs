//! Runs a form on a rule, with one element in each SIMD lane.

use std::ops::Range;

use arrayvec::ArrayVec;
use ceed_dsl_codegen::signature::{FieldId, Role};

use super::contraction::Stream;
use super::lvec::LVec;
use super::pointwise::{Evaluator, Reads, scratch_reals};
use super::steps::{Arena, Chunks, Column, Step, Steps};
use crate::backend::cpu::Cpu;
use crate::engine::recipe::Run;
use crate::form::{Form, MAX_SLOTS, Pointwise, Sampling, Slot, Visit, num_reals};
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
    read_fields: Vec<(FieldId, Steps)>,
    written_fields: Vec<(FieldId, Steps)>,
    /// The fields that are read where they lie, and the cache lines of them to ask for at each line.
    streamed: Vec<FieldId>,
    cache_lines_per_line: usize,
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
    /// The arena holds those of all chunks.
    Weights,
}

impl Batches {
    pub fn new(cpu: &Cpu, form: &Form, pointwise: &Pointwise) -> Self {
        let chunks = chunks(form);
        let write_slots = form.write_slots();
        let (num_writes, scratch_reals) = (num_reals(&write_slots), scratch_reals(pointwise));
        let mut arena = Arena::default();
        arena.reserve(chunks.points * (num_writes + scratch_reals));
        let is_direct = |field: FieldId| form.fields[field].restriction.is_none();
        let read_slot = |slot: Slot| {
            let (origin, points) = match slot.field {
                None => (Origin::Weights, chunks.points * chunks.count),
                Some(field) if is_direct(field) => (Origin::Vector(field), chunks.points),
                Some(_) => (Origin::Steps, chunks.points),
            };
            ReadSlot { slot, at: arena.reserve(points * slot.len), origin }
        };
        let reads: Vec<_> = form.read_slots().into_iter().map(read_slot).collect();
        let places: Vec<_> = (reads.iter().map(|read| (read.slot, read.at, read.slot.len)))
            .chain(write_slots.iter().map(|&slot| (slot, slot.first_real, num_writes)))
            .collect();
        let steps = |id: FieldId| {
            let column = |comp: usize, entry: usize| {
                let mut places = places.iter().rev();
                let (slot, at, stride) = places
                    .find(|(slot, ..)| slot.field == Some(id) && slot.first_entry <= entry)
                    .expect("each entry of a field has a slot");
                Column { at: at + comp * slot.num_entries + entry - slot.first_entry, stride: *stride }
            };
            (id, Steps::new(&form.fields[id], chunks, &mut arena, column))
        };
        let (written_fields, read_fields): (Vec<_>, Vec<_>) = form
            .fields()
            .map(|(id, _)| id)
            .filter(|&id| !is_direct(id))
            .map(steps)
            .partition(|(id, _)| form.fields[*id].role.is_written());
        let steps = read_fields.iter().chain(&written_fields).flat_map(|(_, steps)| &steps.each_chunk);
        let lines = steps.map(Step::num_lines).sum::<usize>().max(1);
        let direct_reads = reads.iter().filter(|read| matches!(read.origin, Origin::Vector(_)));
        let streamed_reals =
            direct_reads.clone().map(|read| read.slot.len).sum::<usize>() * chunks.points * cpu.lanes();
        Self {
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
            arena_len: arena.len * cpu.lanes(),
        }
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
        self.spread_weights(run.form, arena);
        let (mut faults, mut streams) = (0, Streams::new());
        for first in elements.clone().step_by(lanes) {
            let live = lanes.min(elements.end - first);
            for column in 0..run.form.num_columns() {
                // Spare lanes repeat the last element, so that they meet no fault of their own.
                let visit = |lane: usize| Visit { elem: first + lane.min(live - 1), column };
                let visits: ArrayVec<_, MAX_LANES> = (0..lanes).map(visit).collect();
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

    fn spread_weights(&self, form: &Form, arena: &mut [f64]) {
        let lanes = self.evaluator.lanes;
        let read = self.reads.iter().find(|read| matches!(read.origin, Origin::Weights));
        if let (Some(read), Sampling::Rule(rule)) = (read, &form.sampling) {
            for (register, &weight) in arena[read.at * lanes..].chunks_mut(lanes).zip(rule.weights()) {
                register.fill(weight);
            }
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
        let nodal = |id: FieldId, steps: &Steps| {
            steps.nodal * lanes..(steps.nodal + run.form.fields[id].num_unknowns()) * lanes
        };
        let run_steps = |steps: &[Step], arena: &mut [f64], chunk, streams: &mut Streams| {
            for step in steps {
                if streams.last().is_some_and(Stream::is_spent) {
                    streams.pop();
                }
                let mut none = Stream::EMPTY;
                let stream = streams.last_mut().unwrap_or(&mut none);
                // SAFETY: the arena has the length that was reserved.
                unsafe { step.run(arch, lanes, arena.as_mut_ptr(), chunk, stream) };
            }
        };
        for (id, steps) in &self.read_fields {
            if let Some(lvec) = LVec::new(run, *id) {
                // SAFETY: the caller's promise.
                unsafe { lvec.gather(visits, &mut arena[nodal(*id, steps)]) };
            }
            run_steps(&steps.whole, arena, 0, streams);
        }
        for (id, steps) in self.written_fields.iter().filter(|(_, steps)| steps.nodes_start_at_zero) {
            arena[nodal(*id, steps)].fill(0.0);
        }
        let mut faults = 0;
        for chunk in 0..self.chunks.count {
            for (_, steps) in &self.read_fields {
                run_steps(&steps.each_chunk, arena, chunk, streams);
            }
            let place = Place { first: visits[0].elem, live, chunk };
            // SAFETY: the caller's promise.
            faults |= unsafe { self.run_chunk(run, place, arena) };
            self.stream_after(run, place, streams);
            for (_, steps) in &self.written_fields {
                run_steps(&steps.each_chunk, arena, chunk, streams);
            }
        }
        for (id, steps) in &self.written_fields {
            run_steps(&steps.whole, arena, 0, streams);
            if let Some(lvec) = LVec::new(run, *id) {
                // SAFETY: the caller's promise.
                unsafe { lvec.scatter(&visits[..live], lanes, &mut arena[nodal(*id, steps)]) };
            }
        }
        faults
    }

    /// # Safety
    /// As for `run`.
    unsafe fn run_chunk(&self, run: Run, place: Place, arena: &mut [f64]) -> u32 {
        let (lanes, live) = (self.evaluator.lanes, place.live);
        let reals = self.chunks.points * lanes;
        let in_vector = |field: FieldId, len: usize| {
            let (start, len) = place.range(self.chunks, len);
            // SAFETY: that is where the library's layout has this chunk.
            std::ptr::slice_from_raw_parts_mut(unsafe { run.host_vector(field).add(start) }, len)
        };
        for read in self.reads.iter().filter(|_| live < lanes) {
            if let Origin::Vector(field) = read.origin {
                // SAFETY: nothing writes a vector that is read.
                let narrow = unsafe { &*in_vector(field, read.slot.len) };
                for (wide, narrow) in arena[read.at * lanes..].chunks_mut(lanes).zip(narrow.chunks(live)) {
                    wide.fill(narrow[live - 1]);
                    wide[..live].copy_from_slice(narrow);
                }
            }
        }
        let (writes, rest) = arena.split_at_mut(self.num_writes * reals);
        let (scratch, rest) = rest.split_at_mut(self.scratch_reals * reals);
        let mut reads = Reads::new();
        for read in &self.reads {
            let own = &rest[read.at * lanes - writes.len() - scratch.len()..];
            reads.push(match read.origin {
                // SAFETY: as above.
                Origin::Vector(field) if live == lanes => unsafe { &*in_vector(field, read.slot.len) },
                Origin::Weights => &own[place.chunk * reals..][..reals],
                _ => &own[..read.slot.len * reals],
            });
        }
        let faults = self.evaluator.eval(run.pointwise, &reads, writes, scratch);
        for (slot, field) in self.direct_writes.iter().filter_map(|slot| Some((slot, slot.field?))) {
            let adds = run.form.fields[field].role == Role::Output;
            // SAFETY: no other task has these elements.
            let entries = unsafe { &mut *in_vector(field, slot.len) };
            for (entries, point) in entries.chunks_mut(slot.len * live).zip(writes.chunks(self.num_writes * lanes)) {
                for (entries, register) in entries.chunks_mut(live).zip(point[slot.first_real * lanes..].chunks(lanes))
                {
                    for (entry, value) in entries.iter_mut().zip(register) {
                        *entry = if adds { *entry + value } else { *value };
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
    let points = form.points_per_elem().unwrap_or(1);
    let planes = form.line_rule().filter(|_| form.dim() == 3).map_or(1, |line| line.points.len());
    let count = if planes >= MIN_PLANES { planes } else { 1 };
    Chunks { count, points: points / count }
}
