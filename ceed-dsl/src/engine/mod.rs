//! Runs a form around its pointwise map, on the CPU or as one GPU kernel.

mod cpu;
mod gpu;

use crate::backend::Backend;
use crate::form::{Form, Pointwise};
use crate::{Device, Result};

/// All that is worked out once for a form on a device.
pub(crate) enum Plan {
    Cpu(cpu::Plan),
    Gpu(gpu::Plan),
}

impl Plan {
    /// `kernel` is the macro's text, if `pointwise` is the user's function on its own form.
    pub fn new(
        device: &Device,
        form: &Form,
        pointwise: &Pointwise,
        kernel: Option<&str>,
    ) -> Result<Self> {
        Ok(match device.backend() {
            Backend::Cpu(cpu) => Self::Cpu(cpu::Plan::new(cpu, form, pointwise)?),
            Backend::Gpu(gpu) => Self::Gpu(gpu::Plan::new(gpu, form, pointwise, kernel)?),
        })
    }

    /// The text that was compiled. The CPU gives what an AMD card would compile.
    pub fn source(
        &self,
        form: &Form,
        pointwise: &Pointwise,
        kernel: Option<&str>,
    ) -> Result<String> {
        match self {
            Self::Cpu(_) => gpu::source_for_amd(form, pointwise, kernel),
            Self::Gpu(plan) => Ok(plan.source().to_owned()),
        }
    }

    /// Adds to the outputs and overwrites the stores.
    ///
    /// # Safety
    /// `form` and `pointwise` must have the shapes that the plan was made for. `vectors` must hold,
    /// for each field, the address on the plan's device of as many reals as the field indexes; in
    /// an assembly the inputs need none, and the outputs need room for what is assembled. What is
    /// written must not be in use elsewhere, nor overlap what is read.
    pub unsafe fn run(&self, form: &Form, pointwise: &Pointwise, vectors: &[u64]) -> Result<()> {
        // SAFETY: the caller's promise.
        unsafe {
            match self {
                Self::Cpu(plan) => plan.run(form, pointwise, vectors),
                Self::Gpu(plan) => plan.run(pointwise, vectors),
            }
        }
    }
}
