//! Iterative solvers, whose vectors stay on the device. They know an operator by its public methods alone.

mod cg;
mod chebyshev;
mod coarse;
mod dirichlet;
mod free;
mod gmres;
mod jacobi;
mod multigrid;
mod newton;
mod spectrum;

pub use cg::{Cg, Convergence};
pub use chebyshev::Chebyshev;
pub use dirichlet::{Constrained, Dirichlet};
pub use gmres::Gmres;
pub use jacobi::Jacobi;
pub use multigrid::Multigrid;
pub use newton::{Newton, NewtonStep};

/// Shows a solver by its stopping rule, since an operator need not be `Debug`.
macro_rules! debug_by_stopping_rule {
    ($solver:ident) => {
        impl std::fmt::Debug for $solver<'_> {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.debug_struct(stringify!($solver))
                    .field("tolerance", &self.tolerance)
                    .field("max_iterations", &self.max_iterations)
                    .finish_non_exhaustive()
            }
        }
    };
}
use debug_by_stopping_rule;

use crate::{Device, LinearOperator, Result, SolverError, Vector};

/// Fails unless `part`, of length `len` on `device`, goes with the vectors that `operator` takes.
fn check_part(operator: &dyn LinearOperator, part: &'static str, device: &Device, len: usize) -> Result<()> {
    if device != operator.device() {
        let (expected, found) = (operator.device().to_string(), device.to_string());
        return Err(SolverError::DeviceMismatch { part, expected, found }.into());
    }
    let (expected, found) = (operator.input_len(), len);
    if found != expected {
        return Err(SolverError::LengthMismatch { part, expected, found }.into());
    }
    Ok(())
}

/// Fails unless `operator` is linear and square.
fn check_square(operator: &dyn LinearOperator) -> Result<()> {
    operator.check_linear()?;
    check_part(operator, "the operator's output", operator.device(), operator.output_len())
}

/// Fails unless `operator` is linear and square, and `rhs` goes with it.
fn check_system(operator: &dyn LinearOperator, rhs: &Vector) -> Result<()> {
    check_square(operator)?;
    check_part(operator, "the right-hand side", rhs.device(), rhs.len())
}

/// `rhs - operator x`
fn residual(operator: &dyn LinearOperator, rhs: &Vector, x: &Vector) -> Result<Vector> {
    let mut residual = Vector::zeros(rhs.device(), rhs.len())?;
    operator.apply(x, &mut residual)?;
    residual.axpby(1.0, rhs, -1.0)?;
    Ok(residual)
}

fn check_tolerance(tolerance: f64) -> Result<()> {
    if (0.0..f64::INFINITY).contains(&tolerance) {
        return Ok(());
    }
    Err(SolverError::Tolerance { tolerance }.into())
}

fn check_preconditioner(operator: &dyn LinearOperator, inverse: &dyn LinearOperator) -> Result<()> {
    inverse.check_linear()?;
    check_part(operator, "the preconditioner", inverse.device(), inverse.input_len())?;
    check_part(operator, "the preconditioner", inverse.device(), inverse.output_len())
}

fn finite(part: &'static str, value: f64, iterations: usize) -> Result<f64> {
    if value.is_finite() {
        return Ok(value);
    }
    Err(SolverError::NotFinite { part, iterations }.into())
}

/// Checks `v · A v`, where `A` is `part` and `A v` is its `result`.
fn positive(part: &'static str, result: &'static str, product: f64, iterations: usize) -> Result<f64> {
    if finite(result, product, iterations)? > 0.0 {
        return Ok(product);
    }
    Err(SolverError::Breakdown { part, product, iterations }.into())
}
