//! What a plan is made from, and what a run of it is asked to do.

use std::ops::Range;

use ceed_dsl_codegen::signature::{FieldId, Role};

use crate::Device;
use crate::form::{Form, Pointwise};

/// A range of elements may start or end only at a multiple of this, or at the last element.
pub(crate) const RANGE_STEP: usize = crate::simd::MAX_LANES;

/// What a plan is made from.
#[derive(Clone, Copy)]
pub(crate) struct Recipe<'a> {
    pub device: &'a Device,
    pub form: &'a Form,
    pub pointwise: &'a Pointwise,
    /// The macro's text, if `pointwise` is the user's function on its own form.
    pub kernel: Option<&'a str>,
}

impl<'a> Recipe<'a> {
    pub fn new(device: &'a Device, form: &'a Form, pointwise: &'a Pointwise, kernel: Option<&'a str>) -> Self {
        // The macro's text lacks outer fields and what a second derivative needs, so those are written from the form.
        Self { device, form, pointwise, kernel: kernel.filter(|_| form.facets().is_none() && !form.is_second_order()) }
    }
}

/// Which elements a run takes, and what it does to the output.
#[derive(Clone)]
pub(crate) enum Pass {
    /// All of them, overwriting.
    Overwrite,
    /// All of them, adding.
    Add,
    /// These, adding. Their matrices start where the output does. A deterministic plan takes all or none, unless it
    /// assembles matrices and [keeps their results apart](Form::keeps_results_apart).
    AddSome(Range<usize>),
}

/// One run of a plan.
#[derive(Clone, Copy)]
pub(crate) struct Run<'a> {
    pub form: &'a Form,
    pub pointwise: &'a Pointwise,
    /// The address of each field's vector.
    pub vectors: &'a [u64],
    pub pass: &'a Pass,
}

impl Pass {
    pub fn overwrites(&self) -> bool {
        matches!(self, Self::Overwrite)
    }
}

impl Run<'_> {
    pub fn elements(&self) -> Range<usize> {
        match self.pass {
            Pass::Overwrite | Pass::Add => 0..self.form.num_elem,
            Pass::AddSome(elements) => elements.clone(),
        }
    }

    /// The address of the vector that all inputs share, or all outputs; 0 if there are none.
    pub fn shared_vector(&self, role: Role) -> u64 {
        self.form.with_role(role).next().map_or(0, |(id, _)| self.vectors[id])
    }

    /// A field's vector, on the CPU.
    pub fn host_vector(&self, field: FieldId) -> *mut f64 {
        std::ptr::with_exposed_provenance_mut(self.vectors[field] as usize)
    }
}
