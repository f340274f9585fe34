//! Runs a form around its pointwise map, on the CPU or as one GPU kernel.

mod cpu;
mod gpu;

use std::ops::Range;

pub use gpu::KernelDescription;
pub(crate) use gpu::{Choice, TUNING_ROUNDS};

use crate::backend::Backend;
use crate::form::{Form, Pointwise};
use crate::{Device, Result};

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

/// Which elements a run takes, and what it does to the outputs.
#[derive(Clone)]
pub(crate) enum Pass {
    /// All of them, overwriting. Only for a plan that [can](Plan::can_overwrite).
    Overwrite,
    /// These, adding. A deterministic plan takes all or none.
    Add(Range<usize>),
}

/// All that is worked out once for a form on a device.
pub(crate) enum Plan {
    Cpu(Box<cpu::Plan>),
    Gpu(Box<gpu::Plan>),
}

impl Plan {
    /// With no `choice`, a GPU takes the one that tuning found, or else its default.
    pub fn new(recipe: Recipe, choice: Option<Choice>) -> Result<Self> {
        let Recipe { device, form, pointwise, .. } = recipe;
        Ok(match device.backend() {
            Backend::Cpu(cpu) => Self::Cpu(Box::new(cpu::Plan::new(cpu, form, pointwise, device.is_deterministic())?)),
            Backend::Gpu(gpu) => Self::Gpu(Box::new(gpu::Plan::new(gpu, recipe, choice)?)),
        })
    }

    /// The text that was compiled. The CPU gives what an AMD card would compile.
    pub fn source(&self, recipe: Recipe) -> Result<String> {
        match self {
            Self::Cpu(_) => gpu::source_for_amd(recipe),
            Self::Gpu(plan) => Ok(plan.source().to_owned()),
        }
    }

    /// None on the CPU.
    pub fn describe(&self) -> Result<Option<KernelDescription>> {
        match self {
            Self::Cpu(_) => Ok(None),
            Self::Gpu(plan) => plan.describe().map(Some),
        }
    }

    /// What a round of tuning should try beside this plan.
    pub fn alternatives(&self, recipe: Recipe, round: usize) -> Vec<Choice> {
        match self {
            Self::Gpu(plan) if !recipe.device.is_deterministic() => plan.alternatives(recipe, round),
            _ => Vec::new(),
        }
    }

    /// Makes this plan's choice the one that later plans of its kernel take.
    pub fn remember(&self, recipe: Recipe) -> Result<()> {
        match self {
            Self::Gpu(plan) if !recipe.device.is_deterministic() => plan.remember(recipe),
            _ => Ok(()),
        }
    }

    /// Whether the plan overwrites the outputs faster than if they were zeroed first.
    pub fn can_overwrite(&self) -> bool {
        matches!(self, Self::Gpu(plan) if plan.can_overwrite())
    }

    /// Writes the outputs as `pass` says, and overwrites its elements' stores.
    ///
    /// # Safety
    /// `form` and `pointwise` must have the shapes that the plan was made for. `vectors` must hold,
    /// for each field, the address on the plan's device of as many reals as the field indexes; in
    /// an assembly the inputs need none, and the outputs need room for what is assembled. What is
    /// written must not be in use elsewhere, nor overlap what is read.
    pub unsafe fn run(&self, form: &Form, pointwise: &Pointwise, vectors: &[u64], pass: Pass) -> Result<()> {
        let (elements, overwrites) = match pass {
            Pass::Overwrite => (0..form.num_elem, true),
            Pass::Add(elements) => (elements, false),
        };
        let is_allowed = |end: usize| end == form.num_elem || (end < form.num_elem && end.is_multiple_of(RANGE_STEP));
        assert!(is_allowed(elements.start) && is_allowed(elements.end));
        assert!(!overwrites || self.can_overwrite());
        // SAFETY: the caller's promise, and the range has been checked.
        unsafe {
            match self {
                Self::Cpu(plan) => plan.run(form, pointwise, vectors, elements),
                Self::Gpu(plan) => plan.run(form, pointwise, vectors, elements, overwrites),
            }
        }
    }
}
