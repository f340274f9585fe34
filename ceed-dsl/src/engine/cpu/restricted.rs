//! A field with a restriction, in a batch: from its vector through its steps, or back.

use std::ops::Range;
use std::sync::Arc;

use arrayvec::ArrayVec;
use ceed_dsl_codegen::signature::FieldId;

use super::blocks::Blocks;
use super::by_offsets::ByOffsets;
use super::contiguous::Contiguous;
use super::lvec::LVec;
use super::mask::Mask;
use super::prefetch::Ahead;
use super::steps::Steps;
use crate::Result;
use crate::engine::recipe::Run;
use crate::form::{Form, Visit};
use crate::simd::{Arch, MAX_LANES, with_simd};

/// Consecutive batches that go through the steps together.
#[derive(Clone, Copy)]
pub(super) struct Group {
    pub first: usize,
    pub batches: usize,
    pub lanes: usize,
    /// The lanes that have an element. A group of several batches has all.
    pub live: usize,
    /// That of the element matrices, in an assembly.
    pub column: usize,
    /// Whether it zeroes the blocks of the output that it is the first to reach.
    pub zeroes: bool,
}

impl Group {
    /// Spare lanes repeat the last element, so that they meet no fault of their own.
    pub fn visits(&self, batch: usize) -> ArrayVec<Visit, MAX_LANES> {
        let elem = |lane: usize| self.first + batch * self.lanes + lane.min(self.live - 1);
        (0..self.lanes).map(|lane| Visit { elem: elem(lane), column: self.column }).collect()
    }

    /// Its places among all batches.
    pub fn places(&self) -> Range<usize> {
        let first = self.first >> self.lanes.trailing_zeros();
        first..first + self.batches
    }

    pub fn len(&self) -> usize {
        self.batches * self.live
    }
}

pub(super) struct Restricted {
    pub id: FieldId,
    pub steps: Steps,
    num_unknowns: usize,
    pub contiguous: Option<Contiguous>,
    pub by_offsets: Option<ByOffsets>,
    pub blocks: Option<Arc<Blocks>>,
    /// Of the fields that share their offsets, one at most asks for those ahead of time.
    pub asks_for_offsets: bool,
}

impl Restricted {
    pub fn new(form: &Form, id: FieldId, steps: Steps) -> Result<Self> {
        let field = &form.fields[id];
        let contiguous = Contiguous::new(form, field, steps.num_nodes)?;
        let by_offsets = if contiguous.is_none() { ByOffsets::new(form, field) } else { None };
        Ok(Self {
            id,
            num_unknowns: field.num_comp * steps.num_nodes,
            steps,
            contiguous,
            by_offsets,
            blocks: None,
            asks_for_offsets: false,
        })
    }

    /// `[batch][comp][node][lane]`
    #[inline(always)]
    pub fn nodal<'a>(&self, arena: &'a mut [f64], group: &Group) -> &'a mut [f64] {
        &mut arena[self.steps.nodal * group.lanes..][..group.batches * self.num_unknowns * group.lanes]
    }

    /// Reads the nodes of a group's elements.
    ///
    /// # Safety
    /// As for [`crate::engine::Plan::run`].
    #[inline(always)]
    pub unsafe fn gather(&self, arch: Arch, run: &Run, group: &Group, arena: &mut [f64], ahead: &mut Ahead) {
        let nodal = self.nodal(arena, group);
        // SAFETY: the caller's promise.
        unsafe {
            match &self.by_offsets {
                Some(all) if group.live == group.lanes => {
                    all.gather(arch, run.host_vector(self.id), group.first, nodal, ahead)
                }
                _ => {
                    for (batch, nodal) in nodal.chunks_mut(self.num_unknowns * group.lanes).enumerate() {
                        self.gather_visits(arch, run, &group.visits(batch), 0, nodal);
                    }
                }
            }
        }
    }

    /// Writes them.
    ///
    /// # Safety
    /// As for `gather`, and no other thread may be writing these elements' entries.
    #[inline(always)]
    pub unsafe fn scatter(&self, arch: Arch, run: &Run, group: &Group, arena: &mut [f64], ahead: &mut Ahead) {
        let nodal = self.nodal(arena, group);
        // SAFETY: the caller's promise.
        unsafe {
            if let Some(blocks) = self.blocks.as_ref().filter(|_| group.zeroes) {
                let vector = std::slice::from_raw_parts_mut(run.host_vector(self.id), blocks.vector_len());
                with_simd!(arch, |_simd| blocks.zero_new(vector, group.places()));
            }
            match &self.by_offsets {
                Some(all) if group.live == group.lanes => {
                    all.scatter(arch, run.host_vector(self.id), group.first, nodal, ahead)
                }
                _ => {
                    let mask = Mask::first(group.live, group.lanes);
                    for (batch, nodal) in nodal.chunks_mut(self.num_unknowns * group.lanes).enumerate() {
                        self.scatter_visits(arch, run, &group.visits(batch), mask, 0, nodal);
                    }
                }
            }
        }
    }

    /// Reads the nodes of one visit for each lane. `block` is the facet if the steps are
    /// [for one](Steps::is_per_facet), and otherwise 0.
    ///
    /// # Safety
    /// As for `gather`.
    pub unsafe fn gather_visits(&self, arch: Arch, run: &Run, visits: &[Visit], block: usize, nodal: &mut [f64]) {
        let vector = run.host_vector(self.id);
        assert_eq!(visits.len(), arch.lanes());
        // SAFETY: the caller's promise.
        unsafe {
            if let Some(stretches) = self.contiguous.as_ref().and_then(|all| all.stretches(vector, visits, block)) {
                stretches.gather(arch, nodal);
            } else if let Some(lvec) = LVec::new(*run, self.id) {
                lvec.of_nodes(self.nodes(block)).gather(visits, nodal);
            }
        }
    }

    /// Writes those of the lanes in `mask`.
    ///
    /// # Safety
    /// As for `scatter`.
    pub unsafe fn scatter_visits(
        &self,
        arch: Arch,
        run: &Run,
        visits: &[Visit],
        mask: Mask,
        block: usize,
        nodal: &mut [f64],
    ) {
        let (vector, contiguous) = (run.host_vector(self.id), self.contiguous.as_ref().filter(|_| mask.is_full()));
        assert_eq!(visits.len(), arch.lanes());
        // SAFETY: the caller's promise.
        unsafe {
            if let Some(stretches) = contiguous.and_then(|all| all.stretches(vector, visits, block)) {
                stretches.scatter(arch, nodal);
            } else if let Some(lvec) = LVec::new(*run, self.id) {
                lvec.of_nodes(self.nodes(block)).in_lanes(mask).scatter(visits, visits.len(), nodal);
            }
        }
    }

    fn nodes(&self, block: usize) -> Range<usize> {
        block * self.steps.num_nodes..(block + 1) * self.steps.num_nodes
    }
}
