//! What the solvers refuse: parts that do not fit together, and numbers that they cannot go on with.

use crate::{Device, LinearOperator, Result, SolverError, Vector};

/// Fails unless `part`, of length `len` on `device`, goes with the vectors that `operator` takes.
pub(crate) fn check_part(operator: &dyn LinearOperator, part: &'static str, device: &Device, len: usize) -> Result<()> {
    if device.backend() != operator.device().backend() {
        let (expected, found) = (operator.device().to_string(), device.to_string());
        return Err(SolverError::DeviceMismatch { part, expected, found }.into());
    }
    operator.device().check_precision(&|| part.to_owned(), device)?;
    let (expected, found) = (operator.input_len(), len);
    if found != expected {
        return Err(SolverError::LengthMismatch { part, expected, found }.into());
    }
    Ok(())
}

/// Fails unless `operator` is linear and square.
pub(super) fn check_square(operator: &dyn LinearOperator) -> Result<()> {
    operator.check_linear()?;
    check_part(operator, "the operator's output", operator.device(), operator.output_len())
}

/// Fails unless `operator` is linear and square, and `rhs` goes with it.
pub(super) fn check_system(operator: &dyn LinearOperator, rhs: &Vector) -> Result<()> {
    check_square(operator)?;
    check_part(operator, "the right-hand side", rhs.device(), rhs.len())
}

pub(super) fn check_tolerance(tolerance: f64) -> Result<()> {
    if (0.0..f64::INFINITY).contains(&tolerance) {
        return Ok(());
    }
    Err(SolverError::Tolerance { tolerance }.into())
}

pub(super) fn check_preconditioner(operator: &dyn LinearOperator, inverse: &dyn LinearOperator) -> Result<()> {
    inverse.check_linear()?;
    check_part(operator, "the preconditioner", inverse.device(), inverse.input_len())?;
    check_part(operator, "the preconditioner", inverse.device(), inverse.output_len())
}

pub(super) fn finite(part: &'static str, value: f64, iterations: usize) -> Result<f64> {
    if value.is_finite() {
        return Ok(value);
    }
    Err(SolverError::NotFinite { part, iterations, hint: None }.into())
}

/// Checks `v · A v`, where `A` is `part` and `A v` is its `result`.
pub(super) fn positive(part: &'static str, result: &'static str, product: f64, iterations: usize) -> Result<f64> {
    if finite(result, product, iterations)? > 0.0 {
        return Ok(product);
    }
    Err(SolverError::Breakdown { part, product, iterations, hint: None }.into())
}
