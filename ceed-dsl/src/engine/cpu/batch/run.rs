//! Takes groups of batches from their vectors to the points, through the pointwise map, and back.

use std::ops::Range;

use arrayvec::ArrayVec;
use ceed_dsl_codegen::signature::{FieldId, Role};

use super::{Batches, Origin};
use crate::engine::cpu::mask::Mask;
use crate::engine::cpu::pointwise::{Evaluator, Reads};
use crate::engine::cpu::prefetch::Ahead;
use crate::engine::cpu::restricted::Group;
use crate::engine::cpu::steps::Sweep;
use crate::engine::recipe::Run;
use crate::error::fault::ASSERTION;
use crate::form::{Form, Sampling};
use crate::qfunction::{locate_failure, take_failure};
use crate::simd::MAX_LANES;

impl Batches {
    /// Returns the fault bits. If it `zeroes`, it must have all elements, and [the output's blocks](Self::blocks_of_output).
    ///
    /// # Safety
    /// As for [`crate::engine::Plan::run`]. `elements` must start at a multiple of the lanes, and end
    /// at one or at the last element.
    pub unsafe fn run(&self, run: Run, elements: Range<usize>, zeroes: bool, arena: &mut [f64]) -> u32 {
        assert_eq!(arena.len(), self.arena_len);
        let (lanes, num_columns) = (self.evaluator.lanes, run.form.num_columns());
        self.spread_rule(run.form, arena);
        let (mut faults, mut ahead, mut first) = (0, Ahead::default(), elements.start);
        while first < elements.end {
            let left = elements.end - first;
            let batches = if left >= self.batches * lanes { self.batches } else { (left / lanes).max(1) };
            let group = Group { first, batches, lanes, live: lanes.min(left), column: 0, zeroes };
            first += group.len();
            if let Some(matrices) = &self.matrices {
                // SAFETY: the caller's promise.
                faults |= unsafe { self.assemble_batch(matrices, &run, &group, arena) };
                continue;
            }
            self.look_ahead(&run, &group, &mut ahead);
            let has_failed = faults & ASSERTION != 0;
            for column in 0..num_columns {
                // SAFETY: the caller's promise.
                faults |= unsafe { self.run_group(&run, &Group { column, ..group }, arena, &mut ahead) };
            }
            if faults & ASSERTION != 0 && !has_failed && batches > 1 {
                // SAFETY: the caller's promise.
                unsafe { self.locate_in_group(&run, &group, arena) };
            }
        }
        faults
    }

    fn spread_rule(&self, form: &Form, arena: &mut [f64]) {
        let lanes = self.evaluator.lanes;
        let mut reads = self.reads.iter().filter(|read| matches!(read.origin, Origin::Rule));
        let mut spread = |numbers: &[f64]| {
            let registers = reads.next().map_or(&mut [][..], |read| &mut arena[read.at * lanes..]).chunks_mut(lanes);
            let numbers = numbers.iter().cycle().take(self.batches * numbers.len());
            registers.zip(numbers).for_each(|(register, &number)| register.fill(number));
        };
        match &form.sampling {
            Sampling::Rule(rule) => spread(rule.weights()),
            Sampling::Facets(_) => self.of_facets.iter().for_each(|numbers| spread(numbers)),
            Sampling::Count(_) | Sampling::Points(_) => {}
        }
    }

    /// # Safety
    /// As for `run`.
    #[inline(always)]
    unsafe fn run_group(&self, run: &Run, group: &Group, arena: &mut [f64], ahead: &mut Ahead) -> u32 {
        let arch = self.evaluator.arch;
        // SAFETY: the caller's promise.
        unsafe { self.read_whole(run, group, arena, ahead) };
        self.start_writes(group, arena);
        let mut faults = 0;
        for chunk in 0..self.chunks.count {
            // SAFETY: the caller's promise.
            let Some(mask) = (unsafe { self.read_chunk(run, group, chunk, arena, ahead) }) else {
                continue;
            };
            // SAFETY: the caller's promise.
            faults |= unsafe { self.run_chunk(run, group, chunk, mask, arena) };
            for field in &self.written_fields {
                if field.steps.is_per_facet {
                    field.nodal(arena, group).fill(0.0);
                }
                self.run_sweeps(field.steps.of_chunk(chunk), group, chunk, arena, ahead);
                if field.steps.is_per_facet {
                    let mask = Mask::new(group.lanes, |lane| lane < group.live && mask.has(lane));
                    // SAFETY: the caller's promise.
                    unsafe {
                        field.scatter_visits(arch, run, &group.visits(0), mask, chunk, field.nodal(arena, group))
                    };
                }
            }
        }
        for field in self.written_fields.iter().filter(|field| !field.steps.is_per_facet) {
            self.run_sweeps(&field.steps.whole, group, 0, arena, ahead);
            // SAFETY: the caller's promise.
            unsafe { field.scatter(arch, run, group, arena, ahead) };
        }
        faults
    }

    #[inline(always)]
    pub(super) fn run_sweeps(
        &self,
        sweeps: &[Sweep],
        group: &Group,
        chunk: usize,
        arena: &mut [f64],
        ahead: &mut Ahead,
    ) {
        if !sweeps.is_empty() {
            // SAFETY: the arena has the length that was reserved.
            unsafe { Sweep::run_all(sweeps, arena.as_mut_ptr(), group.batches, chunk, ahead) };
        }
    }

    /// What is read before the first chunk.
    ///
    /// # Safety
    /// As for `run`.
    #[inline(always)]
    pub(super) unsafe fn read_whole(&self, run: &Run, group: &Group, arena: &mut [f64], ahead: &mut Ahead) {
        for field in self.read_fields.iter().filter(|field| !field.steps.is_per_facet) {
            // SAFETY: the caller's promise.
            unsafe { field.gather(self.evaluator.arch, run, group, arena, ahead) };
            self.run_sweeps(&field.steps.whole, group, 0, arena, ahead);
        }
    }

    /// Takes the fields that are read to a chunk's points, and returns the lanes that have it, if any do.
    ///
    /// # Safety
    /// As for `run`.
    #[inline(always)]
    pub(super) unsafe fn read_chunk(
        &self,
        run: &Run,
        group: &Group,
        chunk: usize,
        arena: &mut [f64],
        ahead: &mut Ahead,
    ) -> Option<Mask> {
        let Evaluator { arch, lanes, .. } = self.evaluator;
        let Some(facets) = run.form.facets() else {
            for field in &self.read_fields {
                self.run_sweeps(field.steps.of_chunk(chunk), group, chunk, arena, ahead);
            }
            return Some(Mask::first(lanes, lanes));
        };
        let visits = group.visits(0);
        let side = |lane: usize| facets.side(visits[lane].elem, chunk);
        let mask = Some(Mask::new(lanes, |lane| side(lane) != 0)).filter(|mask| !mask.is_empty())?;
        for field in &self.read_fields {
            if field.steps.is_per_facet {
                let visits: ArrayVec<_, MAX_LANES> = (0..lanes).map(|lane| visits[mask.stand_in(lane)]).collect();
                // SAFETY: the caller's promise.
                unsafe { field.gather_visits(arch, run, &visits, chunk, field.nodal(arena, group)) };
            }
            self.run_sweeps(field.steps.of_chunk(chunk), group, chunk, arena, ahead);
        }
        if let Some(at) = self.sides {
            let (first, rest) = arena[at * lanes..][..self.chunks.points * lanes].split_at_mut(lanes);
            first.iter_mut().enumerate().for_each(|(lane, entry)| *entry = side(mask.stand_in(lane)).into());
            rest.chunks_exact_mut(lanes).for_each(|register| register.copy_from_slice(first));
        }
        Some(mask)
    }

    #[inline(always)]
    pub(super) fn start_writes(&self, group: &Group, arena: &mut [f64]) {
        for field in self.written_fields.iter().filter(|it| !it.steps.is_per_facet && it.steps.nodes_start_at_zero) {
            field.nodal(arena, group).fill(0.0);
        }
    }

    /// Where a field with the library's layout has a chunk of a group, if it has `len` reals at a point.
    fn in_vector(&self, run: &Run, field: FieldId, len: usize, group: &Group, chunk: usize) -> *mut [f64] {
        let per_elem = self.chunks.points * len;
        let start = (group.first * self.chunks.count + chunk * group.live) * per_elem;
        std::ptr::slice_from_raw_parts_mut(run.host_vector(field).wrapping_add(start), group.len() * per_elem)
    }

    /// # Safety
    /// As for `run`.
    #[inline(always)]
    pub(super) unsafe fn run_chunk(
        &self,
        run: &Run,
        group: &Group,
        chunk: usize,
        mask: Mask,
        arena: &mut [f64],
    ) -> u32 {
        // SAFETY: the caller's promise.
        let faults = unsafe { self.evaluate(run, group, chunk, mask, arena) };
        let writes = &mut arena[..self.num_writes * group.batches * self.chunks.points * group.lanes];
        if !mask.is_full() {
            mask.clear(writes);
        }
        if !self.direct_writes.is_empty() {
            // SAFETY: the caller's promise.
            unsafe { self.write_directly(run, group, chunk, mask, writes) };
        }
        faults
    }

    /// Runs the pointwise map, from the reads to the writes.
    ///
    /// # Safety
    /// As for `run`.
    #[inline(always)]
    unsafe fn evaluate(&self, run: &Run, group: &Group, chunk: usize, mask: Mask, arena: &mut [f64]) -> u32 {
        let is_whole = group.live == group.lanes && mask.is_full();
        if !is_whole {
            // SAFETY: the caller's promise.
            unsafe { self.fill_spare_lanes(run, group, chunk, mask, arena) };
        }
        let (lanes, count) = (group.lanes, group.batches * self.chunks.points);
        let evaluator = Evaluator { count, grid: self.grids.get(chunk), ..self.evaluator };
        let room = self.batches * self.chunks.points * lanes;
        let (writes, rest) = arena.split_at_mut(self.num_writes * room);
        let (scratch, rest) = rest.split_at_mut(self.scratch_reals * room);
        let mut reads = Reads::new();
        for read in &self.reads {
            let (own, len) =
                (&rest[read.at * lanes - writes.len() - scratch.len()..], group.batches * read.len * lanes);
            reads.push(match read.origin {
                // SAFETY: the chunk lies within the vector, and nothing writes a vector that is read.
                Origin::Vector(field) if is_whole => unsafe {
                    &*self.in_vector(run, field, read.slot.len, group, chunk)
                },
                Origin::Rule => &own[chunk * len..][..len],
                _ => &own[..len],
            });
        }
        let writes = &mut writes[..self.num_writes * evaluator.count * lanes];
        let faults = match run.form.facets() {
            Some(_) => evaluator.eval_in_pieces(run.pointwise, &reads, writes, scratch),
            None => evaluator.eval(run.pointwise, &reads, writes, scratch),
        };
        locate_failure(faults, &|lane| group.first + mask.stand_in(lane).min(group.live - 1));
        faults
    }

    /// A failed assertion knows only its lane, so the batches of its group are evaluated again, one at a time.
    ///
    /// # Safety
    /// As for `run`.
    #[cold]
    unsafe fn locate_in_group(&self, run: &Run, group: &Group, arena: &mut [f64]) {
        let ahead = &mut Ahead::default();
        take_failure();
        for batch in 0..group.batches {
            let own = Group { first: group.first + batch * group.lanes, batches: 1, ..*group };
            // SAFETY: the caller's promise.
            unsafe {
                self.read_whole(run, &own, arena, ahead);
                if let Some(mask) = self.read_chunk(run, &own, 0, arena, ahead) {
                    self.evaluate(run, &own, 0, mask, arena);
                }
            }
        }
    }

    /// Gives each lane of a lone batch that has no element, or no part in the chunk, the reads of another.
    ///
    /// # Safety
    /// As for `run`.
    unsafe fn fill_spare_lanes(&self, run: &Run, group: &Group, chunk: usize, mask: Mask, arena: &mut [f64]) {
        let Group { lanes, live, .. } = *group;
        for read in &self.reads {
            let own = &mut arena[read.at * lanes..][..read.len * lanes];
            if let Origin::Vector(field) = read.origin {
                // SAFETY: the chunk lies within the vector, and nothing writes a vector that is read.
                let narrow = unsafe { &*self.in_vector(run, field, read.slot.len, group, chunk) };
                for (wide, narrow) in own.chunks_mut(lanes).zip(narrow.chunks(live)) {
                    wide.fill(narrow[live - 1]);
                    wide[..live].copy_from_slice(narrow);
                }
            }
            if matches!(read.origin, Origin::Steps | Origin::Vector(_)) {
                mask.repeat(own);
            }
        }
    }

    /// # Safety
    /// As for `run`.
    unsafe fn write_directly(&self, run: &Run, group: &Group, chunk: usize, mask: Mask, writes: &[f64]) {
        let Group { lanes, live, .. } = *group;
        for (slot, field) in self.direct_writes.iter().filter_map(|slot| Some((slot, slot.field?))) {
            let adds = run.form.fields[field].role == Role::Output;
            // SAFETY: the chunk lies within the vector, and no other task has these elements.
            let entries = unsafe { &mut *self.in_vector(run, field, slot.len, group, chunk) };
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
    }
}
