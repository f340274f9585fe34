//! What each way of summing does before and after the operator's launch.

use ceed_dsl_codegen::signature::Role;

use super::e_vector::EVector;
use super::exclusive;
use super::pairs::Pairs;
use super::way::Scatter;
use super::zeroing::{Blocks, Zeroing};
use crate::backend::gpu::Gpu;
use crate::engine::gpu::arguments::ZeroingArgs;
use crate::engine::recipe::{Recipe, Run};
use crate::{Precision, Result};

/// A [`Scatter`] with its memory. It has a [`Zeroing`] where that pays for the size of the output.
pub(in crate::engine::gpu) enum Sums {
    Exclusive { covers_output: bool },
    Atomic(Option<Zeroing>),
    Pairs(Pairs, Option<Zeroing>),
    EVector(EVector),
}

/// What one launch adds to.
#[derive(Clone, Copy, Default)]
pub(in crate::engine::gpu) struct Target {
    pub address: u64,
    /// Whether a term that is the only one of its entry takes the place of what is there.
    pub is_overwritten: bool,
    pub zeroing: ZeroingArgs,
    /// The blocks that the launch needs beside those with elements.
    pub zeroing_blocks: usize,
}

impl Sums {
    /// If the way has `pairs`, the form is the one that came with them.
    pub fn new(gpu: &Gpu, recipe: Recipe, scatter: Scatter, blocks: Blocks, pairs: Option<Pairs>) -> Result<Self> {
        let (form, precision) = (recipe.form, recipe.device.precision());
        let zeroing = |output, extras| match scatter.zeroes_in_launch() {
            true => Zeroing::new(gpu, precision, output, extras, blocks, form.has_input()),
            false => Ok(None),
        };
        let output = form.with_role(Role::Output).find_map(|(_, field)| field.restriction.as_ref());
        Ok(match (scatter, pairs) {
            (Scatter::Exclusive, _) => Self::Exclusive { covers_output: exclusive::covers_output(form) },
            (Scatter::EVector, _) => Self::EVector(EVector::new(gpu, precision, form, blocks.threads)?),
            (_, Some(pairs)) => {
                let (output, extras) = pairs.to_zero();
                let zeroing = zeroing(output, Some(extras))?;
                Self::Pairs(pairs, zeroing)
            }
            (_, None) => Self::Atomic(output.map_or(Ok(None), |output| zeroing(output, None))?),
        })
    }

    pub fn are_zeroed_in_launch(&self) -> bool {
        matches!(self, Self::Atomic(Some(_)) | Self::Pairs(_, Some(_)))
    }

    /// Zeroes what must be zero before the launch, and says what the launch adds to.
    ///
    /// # Safety
    /// As for [`crate::engine::Plan::run`].
    pub unsafe fn begin(&mut self, gpu: &Gpu, run: Run, precision: Precision) -> Result<Target> {
        assert!(matches!(self, Self::Exclusive { .. } | Self::Atomic(_)) || run.elements().len() == run.form.num_elem);
        let (output, overwrites) = (run.shared_vector(Role::Output), self.overwrites(run));
        if run.pass.overwrites() && !overwrites {
            // SAFETY: the caller's promise.
            gpu.zero(&unsafe { gpu.borrow(output, run.form.result_len() * precision.bytes()) })?;
        }
        let (address, zeroing) = match self {
            Self::Exclusive { .. } => (output, None),
            Self::Atomic(zeroing) => (output, zeroing.as_ref().filter(|_| overwrites)),
            Self::Pairs(pairs, zeroing) => {
                let firsts = pairs.firsts(gpu, overwrites.then_some(output));
                if zeroing.is_none() {
                    // SAFETY: the output is offered only if the pairs fit it.
                    unsafe { pairs.zero(gpu, firsts)? };
                }
                (firsts, zeroing.as_ref())
            }
            Self::EVector(e_vector) => (e_vector.zeroed(gpu)?, None),
        };
        let target = Target { address, is_overwritten: run.pass.overwrites(), ..Target::default() };
        Ok(match zeroing {
            Some(zeroing) => Target { zeroing: zeroing.start(gpu, address)?, zeroing_blocks: zeroing.blocks, ..target },
            None => target,
        })
    }

    /// The second launch, for the ways that have one.
    ///
    /// # Safety
    /// As for `begin`, which must have given `target` for this run.
    pub unsafe fn finish(&mut self, gpu: &Gpu, run: Run, target: Target) -> Result<()> {
        let (output, adds) = (run.shared_vector(Role::Output), !self.overwrites(run));
        // SAFETY: the caller's promise.
        unsafe {
            match self {
                Self::Exclusive { .. } | Self::Atomic(_) => Ok(()),
                Self::Pairs(pairs, zeroing) => pairs.finish(gpu, target.address, output, adds, zeroing.is_none()),
                Self::EVector(e_vector) => e_vector.finish(gpu, output),
            }
        }
    }

    /// Whether the launches themselves overwrite the output, so that it need not be zeroed before them.
    fn overwrites(&self, run: Run) -> bool {
        run.pass.overwrites()
            && match self {
                Self::Exclusive { covers_output } => *covers_output,
                Self::Atomic(zeroing) => zeroing.is_some(),
                Self::Pairs(pairs, _) => pairs.fit_output,
                Self::EVector(_) => false,
            }
    }
}
