//! Runs a form around its pointwise map, on the CPU or as one GPU kernel.

mod cpu;
mod gpu;
mod recipe;
mod widened;

pub use gpu::KernelDescription;
pub(crate) use gpu::{TUNING_ROUNDS, Tuning, sources_for};
pub(crate) use recipe::{Pass, RANGE_STEP, Recipe, Run};
use widened::Widened;

use crate::backend::Backend;
use crate::{Precision, Result};

/// All that is worked out once for a form on a device.
pub(crate) enum Plan {
    /// With the copies that it works on, if its vectors are in `f32`.
    Cpu(Box<cpu::Plan>, Option<Widened>),
    Gpu(Box<gpu::Plan>),
}

impl Plan {
    /// With no `tuning`, a GPU takes the one that was remembered, or else its default.
    pub fn new(recipe: Recipe, tuning: Option<Tuning>) -> Result<Self> {
        let Recipe { device, form, pointwise, .. } = recipe;
        Ok(match device.backend() {
            Backend::Cpu(cpu) => Self::Cpu(
                Box::new(cpu::Plan::new(cpu, form, pointwise, device.is_deterministic())?),
                (device.precision() == Precision::F32).then(|| Widened::new(cpu)),
            ),
            Backend::Gpu(gpu) => Self::Gpu(Box::new(gpu::Plan::new(gpu, recipe, tuning)?)),
        })
    }

    /// The text that was compiled. The CPU gives what an AMD card would compile.
    pub fn source(&self, recipe: Recipe) -> Result<String> {
        match self {
            Self::Cpu(..) => gpu::source_for_amd(recipe),
            Self::Gpu(plan) => Ok(plan.source().to_owned()),
        }
    }

    /// None on the CPU.
    pub fn describe(&self) -> Result<Option<KernelDescription>> {
        match self {
            Self::Cpu(..) => Ok(None),
            Self::Gpu(plan) => plan.describe().map(Some),
        }
    }

    /// What tuning has chosen for it, in words.
    pub fn label(&self) -> String {
        match self {
            Self::Cpu(..) => String::new(),
            Self::Gpu(plan) => plan.label(),
        }
    }

    /// What a round of tuning should try beside this plan, each with its label.
    pub fn alternatives(&self, recipe: Recipe, round: usize) -> Vec<(String, Tuning)> {
        match self {
            Self::Gpu(plan) if !recipe.device.is_deterministic() => plan.alternatives(recipe, round),
            _ => Vec::new(),
        }
    }

    /// Makes this plan's tuning the one that later plans of its kernel take.
    pub fn remember(&self, recipe: Recipe) -> Result<()> {
        match self {
            Self::Gpu(plan) if !recipe.device.is_deterministic() => plan.remember(recipe),
            _ => Ok(()),
        }
    }

    /// Writes the output as the run's pass says, and overwrites its elements' stores.
    ///
    /// # Safety
    /// The run's form and pointwise map must be like those that the plan was made for. It must have,
    /// for each field, the address on the plan's device of as many reals as the field indexes, in the device's
    /// precision but for coordinates, which are `f64`; in
    /// an assembly the inputs need none, and the outputs need room for what is assembled. What is
    /// written must not be in use elsewhere, nor overlap what is read.
    pub unsafe fn run(&self, run: Run) -> Result<()> {
        let (elements, num_elem) = (run.elements(), run.form.num_elem);
        let is_allowed = |end: usize| end == num_elem || (end < num_elem && end.is_multiple_of(RANGE_STEP));
        assert!(is_allowed(elements.start) && is_allowed(elements.end));
        // SAFETY: the caller's promise, and the range has been checked.
        unsafe {
            match self {
                Self::Cpu(plan, None) => plan.run(run),
                Self::Cpu(plan, Some(copies)) => copies.run(run, &|run| plan.run(run)),
                Self::Gpu(plan) => plan.run(run),
            }
        }
    }
}
