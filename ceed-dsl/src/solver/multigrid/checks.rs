//! What multigrid finds out about an operator by applying it to noise.

use crate::solver::free_dofs::FreeDofs;
use crate::{Composite, Result, Vector};

/// Compares `v · A u` with `u · A v`, for a random `u` and a `v` along `A u`. Collective.
pub(super) fn is_unsymmetric(operator: &Composite, free: FreeDofs) -> Result<bool> {
    /// Far above rounding, and far below any asymmetry that slows a solve.
    const NEGLIGIBLE: f64 = 1e-10;
    let mut u = free.noise(operator.device(), operator.input_len())?;
    free.project_step(&mut u)?;
    let mut v = operator.applied_to(&u)?;
    free.constrain_result(&mut v)?;
    let forth = free.norm(&v)?;
    v.scale(1.0 / forth.max(f64::MIN_POSITIVE))?;
    free.project_step(&mut v)?;
    let back = free.dot(&u, &operator.applied_to(&v)?)?;
    Ok((forth - back).abs() > NEGLIGIBLE * forth)
}

/// How far `operator`, which has this `diagonal`, is from the `exact` one: the largest difference in a free row, over
/// that row's diagonal entry, for entries up to 1/2. Collective.
pub(in crate::solver) fn distance(
    operator: &Composite,
    diagonal: &Vector,
    free: FreeDofs,
    exact: &dyn Fn(&Vector) -> Result<Vector>,
) -> Result<f64> {
    let u = free.noise(operator.device(), operator.input_len())?;
    let (mut difference, mut weights) = (exact(&u)?, diagonal.clone());
    // A row that one operator lacks must count.
    weights.replace_zeros(f64::MIN_POSITIVE)?;
    weights.reciprocal()?;
    difference.weigh_difference(&weights, &operator.applied_to(&u)?)?;
    free.keep(&mut difference)?;
    let (greatest, least) = (difference.max()?, difference.min()?);
    let own = [if greatest.is_nan() { f64::INFINITY } else { greatest.max(-least).max(0.0) }];
    Ok(free.halo.map_or(Ok(own), |halo| halo.ranks().max(own))?[0])
}
