//! Finds out whether a solve failed because its preconditioner divides by a diagonal with a zero in it.
//!
//! It looks only at what the preconditioner does, and so sees a `Jacobi` inside another one too.

use super::free_dofs::FreeDofs;
use crate::{Error, LinearOperator, Result, SolverError, Vector};

/// A diagonal entry that is this many times smaller than its row is a zero that rounding has spoilt.
const SPOILT_ZERO: f64 = 1e13;

/// `error`, with a hint that names a free unknown whose diagonal is zero, if there is one. Collective.
pub(super) fn explain(
    mut error: Error,
    operator: &dyn LinearOperator,
    inverse: &dyn LinearOperator,
    free: FreeDofs,
    rhs: Option<&Vector>,
) -> Error {
    use SolverError::{Breakdown, NotConverged, NotFinite};
    if let Error::Solver(NotConverged { hint, .. } | Breakdown { hint, .. } | NotFinite { hint, .. }) = &mut error {
        match find(operator, inverse, free, rhs).and_then(|index| name(index, free)) {
            Ok(Some(unknown)) => {
                *hint = Some(format!(
                    "the diagonal that the preconditioner divides by is zero at the free unknown {unknown}, as at a \
                     saddle point or in pure advection; fix that unknown, or precondition with another diagonal or none"
                ));
            }
            Ok(None) | Err(Error::Solver(_)) => {}
            Err(graver) => return graver,
        }
    }
    error
}

/// This rank's first such unknown.
fn find(
    operator: &dyn LinearOperator,
    inverse: &dyn LinearOperator,
    free: FreeDofs,
    rhs: Option<&Vector>,
) -> Result<Option<usize>> {
    let (device, len) = (operator.device(), operator.input_len());
    let (noise, zeros) = (free.noise(device, len)?, || Vector::zeros(device, len));
    let (mut rows, mut weights, mut products) = (zeros()?, zeros()?, zeros()?);
    operator.apply(&noise, &mut rows)?;
    inverse.apply(&noise, &mut weights)?;
    products.set_product(&rows, &weights)?;

    // Most failures have another cause, and for those no vector needs to leave the device.
    let mut at_zeros = weights.clone();
    at_zeros.replace_zeros(1.0)?;
    at_zeros.axpy(-1.0, &weights)?;
    free.keep(&mut at_zeros)?;
    free.keep(&mut products)?;
    if at_zeros.sum()? == 0.0 && products.norm()? <= SPOILT_ZERO {
        return Ok(None);
    }
    let (at_zeros, products, rows) = (at_zeros.to_vec()?, products.to_vec()?, rows.to_vec()?);
    let rhs = rhs.map(Vector::to_vec).transpose()?;
    // An unknown of no element does no harm, unless it has a load.
    let has_equation = |index: usize| rows[index] != 0.0 || rhs.as_ref().is_some_and(|rhs| rhs[index] != 0.0);
    let is_spoilt = |index: usize| (SPOILT_ZERO..f64::INFINITY).contains(&products[index].abs());
    Ok((0..len).find(|&index| (at_zeros[index] == 1.0 && has_equation(index)) || is_spoilt(index)))
}

/// Names the unknown of the lowest rank that found one.
fn name(index: Option<usize>, free: FreeDofs) -> Result<Option<String>> {
    let Some(ranks) = free.halo.map(|halo| halo.ranks()) else {
        return Ok(index.map(|index| index.to_string()));
    };
    let own = -(ranks.rank() as f64);
    let [finder] = ranks.max([index.map_or(f64::NEG_INFINITY, |_| own)])?;
    let [index] = ranks.sum([index.filter(|_| finder == own).unwrap_or(0) as f64])?;
    Ok(finder.is_finite().then(|| format!("{index} of rank {}", finder.abs())))
}
