//! `Pᵀ A P` around an operator that the library cannot look into.

use std::sync::Mutex;

use super::LinearOperator;
use crate::backend::gpu::lock;
use crate::error::OperatorError;
use crate::{Device, Halo, Result, Vector};

/// The sum over all ranks of each rank's own [`LinearOperator`]. Applying it is collective.
///
/// For operators that `#[operator]` built, [`Composite::distributed`](super::Composite::distributed)
/// does the same, and computes while the messages travel.
#[derive(Debug)]
pub struct Distributed<A> {
    local: A,
    halo: Halo,
    output_halo: Halo,
    /// The input with its ghosts.
    whole: Mutex<Vector>,
}

impl<A: LinearOperator> Distributed<A> {
    /// `local` must take and give vectors of the halo's length.
    pub fn new(local: A, halo: &Halo) -> Result<Self> {
        Self::between(local, halo, halo)
    }

    pub(super) fn between(local: A, input: &Halo, output: &Halo) -> Result<Self> {
        check_len(input, local.input_len())?;
        check_len(output, local.output_len())?;
        let whole = Mutex::new(Vector::zeros(local.device(), local.input_len())?);
        Ok(Self { whole, local, halo: input.clone(), output_halo: output.clone() })
    }

    #[cfg(feature = "checkpoint")]
    pub(super) fn ranks(&self) -> &crate::Ranks {
        self.halo.ranks()
    }

    /// An apply in which `add` adds more of this rank's terms before the ranks' results are summed.
    pub(super) fn apply_adding(
        &self,
        input: &Vector,
        output: &mut Vector,
        add: &dyn Fn(&mut Vector) -> Result<()>,
    ) -> Result<()> {
        let mut whole = lock(&self.whole);
        whole.copy_from(input)?;
        self.halo.update_ghosts(&mut whole)?;
        self.local.apply(&whole, output)?;
        add(output)?;
        self.output_halo.sum_to_owners(output)
    }
}

pub(super) fn check_len(halo: &Halo, len: usize) -> Result<(), OperatorError> {
    if halo.local_len() == len {
        return Ok(());
    }
    Err(OperatorError::VectorLength { what: "the halo".into(), len: halo.local_len(), expected: len })
}

impl<A: LinearOperator> LinearOperator for Distributed<A> {
    fn device(&self) -> &Device {
        self.local.device()
    }

    fn input_len(&self) -> usize {
        self.local.input_len()
    }

    fn output_len(&self) -> usize {
        self.local.output_len()
    }

    fn apply(&self, input: &Vector, output: &mut Vector) -> Result<()> {
        self.apply_adding(input, output, &|_| Ok(()))
    }

    fn check_linear(&self) -> Result<()> {
        self.local.check_linear()
    }

    fn halo(&self) -> Option<&Halo> {
        Some(&self.halo)
    }
}
