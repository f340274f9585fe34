//! Poisson and linear elasticity on Lagrange spaces, as any user would write them.

use anyhow::Result;
use ceed_dsl::prelude::*;

use super::problem::LAME;

#[operator(input(u, space = s), output(v, space = s))]
fn poisson(#[grad(u)] du: SVector<3>, #[grad(v)] dv: &mut SVector<3>) {
    *dv = du;
}

#[operator(input(u, space = s), output(v, space = s))]
fn elasticity(#[grad(u)] du: SMatrix<3, 3>, #[param] lame: (f64, f64), #[grad(v)] stress: &mut SMatrix<3, 3>) {
    let (lambda, mu) = lame;
    *stress = mu * (du + du.transpose()) + lambda * du.trace() * SMatrix::identity();
}

/// Poisson on a scalar space, and otherwise elasticity.
pub fn stiffness(space: &Space, device: &Device) -> Result<Composite> {
    let (s, cells) = (space.clone(), space.mesh().cells());
    Ok(match space.num_comp() {
        1 => Poisson { s }.on(&cells, device)?.into(),
        _ => Elasticity { s, lame: LAME }.on(&cells, device)?.into(),
    })
}
