//! Estimates the ends of the spectrum of a preconditioned operator, by the Lanczos method.

use super::checks::{finite, positive};
use super::free_dofs::FreeDofs;
use super::jacobi::Jacobi;
use crate::{LinearOperator, Result, Vector};

/// A Rayleigh quotient of a Jacobi-preconditioned operator that is this small is a zero, up to rounding.
pub(super) const NULL_EIGENVALUE: f64 = 1e-14;

/// Approaches that of `inverse operator` from below, in some `steps`: the largest eigenvalue is the first to settle. Zero
/// if no unknown is free.
pub(super) fn largest_eigenvalue(
    operator: &dyn LinearOperator,
    inverse: &Jacobi,
    free: FreeDofs,
    steps: usize,
) -> Result<f64> {
    // A mean of zero leaves the smooth modes out.
    let mut start = free.noise(operator.device(), operator.input_len())?;
    // Otherwise the modes of a stiff material would hardly be in the start.
    inverse.weights().map_or(Ok(()), |weights| start.divide_by_root(weights))?;
    free.project_residual(&mut start)?;
    Ok(ends(operator, &|r, z| inverse.apply(r, z), free, start, steps)?[1])
}

/// Approaches the smallest and the largest eigenvalue of `inverse operator` from inside, starting from the residual `r`.
pub(super) fn ends(
    operator: &dyn LinearOperator,
    inverse: &dyn Fn(&Vector, &mut Vector) -> Result<()>,
    free: FreeDofs,
    mut r: Vector,
    steps: usize,
) -> Result<[f64; 2]> {
    let zeros = || Vector::zeros(operator.device(), operator.input_len());
    let (mut z, mut p, mut q) = (zeros()?, zeros()?, zeros()?);
    // The coefficients of conjugate gradients give the rows of the tridiagonal matrix.
    let (mut rows, mut last_rz, mut last_alpha, mut first_rz) = (Vec::new(), f64::INFINITY, 1.0, 0.0);
    // `p · p` in the inner product of the matrix that `inverse` inverts.
    let mut p_square = 0.0;
    for step in 0..steps {
        inverse(&r, &mut z)?;
        free.constrain_step(&mut z)?;
        let rz = finite("the preconditioner's result", free.dot(&r, &z)?, step)?;
        first_rz = if step == 0 { rz } else { first_rz };
        if rz.abs() <= operator.device().precision().choose(1e-10, 1e-24) * first_rz {
            break;
        }
        let beta = positive("the preconditioner", "the preconditioner's result", rz, step)? / last_rz;
        p.axpby(1.0, &z, beta)?;
        operator.apply(&p, &mut q)?;
        free.constrain_result(&mut q)?;
        let pq = free.dot(&p, &q)?;
        p_square = rz + beta * beta * p_square;
        // Only the null space of a singular operator is left.
        if step > 0 && pq.abs() <= operator.device().precision().choose(5e-6, NULL_EIGENVALUE) * p_square {
            rows.push((beta / last_alpha, beta.sqrt() / last_alpha));
            break;
        }
        let alpha = rz / positive("the operator", "the operator's result", pq, step)?;
        r.axpy(-alpha, &q)?;
        rows.push((1.0 / alpha + beta / last_alpha, beta.sqrt() / last_alpha));
        (last_rz, last_alpha) = (rz, alpha);
    }
    let largest = largest_of_tridiagonal(&rows);
    rows.iter_mut().for_each(|(diagonal, _)| *diagonal = largest - *diagonal);
    Ok([largest - largest_of_tridiagonal(&rows), largest])
}

/// Each row is its diagonal entry and the one to the left. A shift lies above all eigenvalues
/// exactly if elimination gives the shifted matrix only negative pivots.
fn largest_of_tridiagonal(rows: &[(f64, f64)]) -> f64 {
    let is_above = |shift: f64| {
        let next = |pivot: f64, &(diagonal, left): &(f64, f64)| {
            Some(diagonal - shift - left * left / pivot).filter(|&pivot| pivot < 0.0)
        };
        rows.iter().try_fold(-1.0, next).is_some()
    };
    let (mut low, mut high) = (0.0, 2.0 * rows.iter().map(|(diagonal, _)| diagonal).sum::<f64>());
    for _ in 0..40 {
        let middle = 0.5 * (low + high);
        *if is_above(middle) { &mut high } else { &mut low } = middle;
    }
    high
}
