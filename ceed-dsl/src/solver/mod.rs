//! Iterative solvers, whose vectors stay on the device. They use only the public API.

mod cg;
mod dirichlet;
mod jacobi;

pub use cg::{Cg, Convergence};
pub use dirichlet::{Constrained, Dirichlet};
pub use jacobi::Jacobi;

use crate::{Device, LinearOperator, Result, SolverError, Vector};

/// Fails unless `part`, of length `len` on `device`, goes with the vectors that `operator` takes.
fn check_part(
    operator: &dyn LinearOperator,
    part: &'static str,
    device: &Device,
    len: usize,
) -> Result<()> {
    if device != operator.device() {
        let (expected, found) = (operator.device().to_string(), device.to_string());
        return Err(SolverError::DeviceMismatch {
            part,
            expected,
            found,
        }
        .into());
    }
    let (expected, found) = (operator.input_len(), len);
    if found != expected {
        return Err(SolverError::LengthMismatch {
            part,
            expected,
            found,
        }
        .into());
    }
    Ok(())
}

/// Fails unless `operator` is linear and square, and `rhs` goes with it.
fn check_system(operator: &dyn LinearOperator, rhs: &Vector) -> Result<()> {
    operator.check_linear()?;
    check_part(
        operator,
        "the operator's output",
        operator.device(),
        operator.output_len(),
    )?;
    check_part(operator, "the right-hand side", rhs.device(), rhs.len())
}

/// `rhs - operator x`
fn residual(operator: &dyn LinearOperator, rhs: &Vector, x: &Vector) -> Result<Vector> {
    let mut residual = Vector::zeros(rhs.device(), rhs.len())?;
    operator.apply(x, &mut residual)?;
    residual.axpby(1.0, rhs, -1.0)?;
    Ok(residual)
}
