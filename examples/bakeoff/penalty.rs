//! The symmetric interior penalty Laplacian, as any user would write it.

use anyhow::Result;
use ceed_dsl::prelude::*;

use super::problem::penalty;

#[operator(input(u, space = s), output(v, space = s))]
fn in_cells(#[grad(u)] du: SVector<3>, #[grad(v)] dv: &mut SVector<3>) {
    *dv = du;
}

#[operator(input(u, space = s), output(v, space = s))]
fn between_cells(
    #[interp(u)] u: f64,
    #[interp(u, outer)] u_outer: f64,
    #[grad(u)] du: SVector<3>,
    #[grad(u, outer)] du_outer: SVector<3>,
    #[normal] n: SVector<3>,
    #[size] h: f64,
    #[size(outer)] h_outer: f64,
    #[param] sigma: f64,
    #[interp(v)] v: &mut f64,
    #[grad(v)] dv: &mut SVector<3>,
) {
    let jump = u - u_outer;
    *v = sigma * 0.5 * (1.0 / h + 1.0 / h_outer) * jump - 0.5 * (du + du_outer).dot(n);
    *dv = -0.5 * jump * n;
}

#[operator(input(u, space = s), output(v, space = s))]
fn on_boundary(
    #[interp(u)] u: f64,
    #[grad(u)] du: SVector<3>,
    #[normal] n: SVector<3>,
    #[size] h: f64,
    #[param] sigma: f64,
    #[interp(v)] v: &mut f64,
    #[grad(v)] dv: &mut SVector<3>,
) {
    *v = sigma / h * u - du.dot(n);
    *dv = -u * n;
}

pub fn laplacian(space: &Space, device: &Device) -> Result<Composite> {
    let (mesh, sigma) = (space.mesh(), penalty(space.degree()));
    let cells = InCells { s: space.clone() }.on(&mesh.cells(), device)?;
    let jumps = BetweenCells { s: space.clone(), sigma }.on(&mesh.interior_facets(), device)?;
    let walls = OnBoundary { s: space.clone(), sigma }.on(&mesh.boundary(), device)?;
    Ok(Composite::from(cells).with(jumps)?.with(walls)?)
}
