//! What the solvers ask of an operator.

use crate::{Device, Result, Vector};

/// A linear map between vectors on one device. Implement it to hand the solvers one of your own.
pub trait LinearOperator {
    /// Where its vectors are.
    fn device(&self) -> &Device;
    /// The length of the vectors that it takes.
    fn input_len(&self) -> usize;
    /// The length of the vectors that it gives.
    fn output_len(&self) -> usize;
    /// Overwrites `output` with the map of `input`.
    fn apply(&self, input: &Vector, output: &mut Vector) -> Result<()>;

    /// Fails if the map is not linear after all. Solvers ask before they start.
    fn check_linear(&self) -> Result<()> {
        Ok(())
    }
}
