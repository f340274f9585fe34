//! A field with a restriction, in a batch: from its vector through its steps, or back.

use std::ops::Range;

use ceed_dsl_codegen::signature::FieldId;

use super::by_offsets::ByOffsets;
use super::contiguous::Contiguous;
use super::lvec::LVec;
use super::mask::Mask;
use super::steps::Steps;
use crate::Result;
use crate::engine::recipe::Run;
use crate::form::{Form, Visit};
use crate::simd::Arch;

pub(super) struct Restricted {
    pub id: FieldId,
    pub steps: Steps,
    num_unknowns: usize,
    contiguous: Option<Contiguous>,
    by_offsets: Option<ByOffsets>,
}

impl Restricted {
    pub fn new(form: &Form, id: FieldId, steps: Steps) -> Result<Self> {
        let field = &form.fields[id];
        let contiguous = Contiguous::new(form, field, steps.num_nodes)?;
        Ok(Self {
            id,
            num_unknowns: field.num_comp * steps.num_nodes,
            steps,
            contiguous,
            by_offsets: ByOffsets::new(form, field),
        })
    }

    pub fn nodal<'a>(&self, arena: &'a mut [f64], lanes: usize) -> &'a mut [f64] {
        &mut arena[self.steps.nodal * lanes..][..self.num_unknowns * lanes]
    }

    /// Reads the nodes of one visit for each lane. `block` is the facet if the steps are
    /// [for one](Steps::is_per_facet), and otherwise 0.
    ///
    /// # Safety
    /// As for [`crate::engine::Plan::run`].
    pub unsafe fn gather(&self, arch: Arch, run: Run, visits: &[Visit], block: usize, arena: &mut [f64]) {
        let (nodal, vector) = (self.nodal(arena, arch.lanes()), run.host_vector(self.id));
        assert_eq!(visits.len(), arch.lanes());
        // SAFETY: the caller's promise.
        unsafe {
            if let Some(stretches) = self.contiguous.as_ref().and_then(|all| all.stretches(vector, visits, block)) {
                stretches.gather(arch, nodal);
            } else if let Some(batch) = self.by_offsets.as_ref().and_then(|all| all.of_batch(visits)) {
                batch.gather(vector, nodal);
            } else if let Some(lvec) = LVec::new(run, self.id) {
                lvec.of_nodes(self.nodes(block)).gather(visits, nodal);
            }
        }
    }

    /// Writes the nodes of the lanes in `mask`.
    ///
    /// # Safety
    /// As for `gather`, and no other thread may be writing these elements' entries.
    pub unsafe fn scatter(&self, arch: Arch, run: Run, visits: &[Visit], mask: Mask, block: usize, arena: &mut [f64]) {
        let (nodal, vector) = (self.nodal(arena, arch.lanes()), run.host_vector(self.id));
        assert_eq!(visits.len(), arch.lanes());
        let contiguous = self.contiguous.as_ref().filter(|_| mask.is_full());
        // SAFETY: the caller's promise.
        unsafe {
            if let Some(stretches) = contiguous.and_then(|all| all.stretches(vector, visits, block)) {
                stretches.scatter(arch, nodal);
            } else if let Some(batch) = self.by_offsets.as_ref().and_then(|all| all.of_batch(visits)) {
                batch.scatter(vector, nodal);
            } else if let Some(lvec) = LVec::new(run, self.id) {
                lvec.of_nodes(self.nodes(block)).in_lanes(mask).scatter(visits, visits.len(), nodal);
            }
        }
    }

    fn nodes(&self, block: usize) -> Range<usize> {
        block * self.steps.num_nodes..(block + 1) * self.steps.num_nodes
    }
}
