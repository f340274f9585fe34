//! Preconditioning by the diagonal.

use crate::{Device, LinearOperator, Result, Vector};

/// Divides by an operator's diagonal. Where that is zero, so is the result.
#[derive(Clone, Debug)]
pub struct Jacobi {
    pub(super) inverse_diagonal: Vector,
}

impl Jacobi {
    /// The preconditioner for an operator with this diagonal.
    pub fn new(mut diagonal: Vector) -> Result<Self> {
        diagonal.reciprocal()?;
        Ok(Self {
            inverse_diagonal: diagonal,
        })
    }
}

impl LinearOperator for Jacobi {
    fn device(&self) -> &Device {
        self.inverse_diagonal.device()
    }

    fn input_len(&self) -> usize {
        self.inverse_diagonal.len()
    }

    fn output_len(&self) -> usize {
        self.inverse_diagonal.len()
    }

    fn apply(&self, input: &Vector, output: &mut Vector) -> Result<()> {
        output.set_product(&self.inverse_diagonal, input)
    }
}
