//! The operators and meshes of the tests, and a solve that checks its own residual.

use std::f64::consts::PI;

use ceed_dsl::prelude::*;
use ceed_dsl::{Amg, Preconditioner, Result};

/// The conductivity is `inside` in boxes of side 1/5 that lie 1/5 apart, and `outside` around them.
#[operator(input(u, space = s), output(v, space = s))]
pub fn conduction<const D: usize>(
    #[position] x: SVector<D>,
    #[interp(u)] u: f64,
    #[grad(u)] du: SVector<D>,
    #[param] inside: f64,
    #[param] outside: f64,
    #[param] mass: f64,
    #[interp(v)] v: &mut f64,
    #[grad(v)] dv: &mut SVector<D>,
) {
    let mut least: f64 = 1.0;
    for axis in 0..D {
        least = least.min((5.0 * PI * x[axis]).sin());
    }
    *dv = if least > 0.0 { inside * du } else { outside * du };
    *v = mass * u;
}

/// With a `coupling` of 1 it is elasticity at a Poisson's ratio of 0.3, and with 0 a Laplacian for each component.
#[operator(input(u, space = s), output(v, space = s))]
pub fn solid<const D: usize>(#[grad(u)] du: SMatrix<D, D>, #[param] coupling: f64, #[grad(v)] dv: &mut SMatrix<D, D>) {
    *dv = du + coupling * (du.transpose() + 1.5 * du.trace() * SMatrix::<D, D>::identity());
}

/// With an infinite `jump`, only the boxes conduct.
pub fn conduction_on(space: &Space, device: &Device, jump: f64, mass: f64) -> Result<Composite> {
    let (inside, outside) = if jump.is_infinite() { (1.0, 0.0) } else { (jump, 1.0) };
    let (s, cells) = (space.clone(), space.mesh().cells());
    Ok(match space.mesh().dim() {
        2 => Conduction::<2> { s, inside, outside, mass }.on(&cells, device)?.into(),
        _ => Conduction::<3> { s, inside, outside, mass }.on(&cells, device)?.into(),
    })
}

pub fn solid_on(space: &Space, device: &Device, coupling: f64) -> Result<Composite> {
    let (s, cells) = (space.clone(), space.mesh().cells());
    Ok(match space.mesh().dim() {
        2 => Solid::<2> { s, coupling }.on(&cells, device)?.into(),
        _ => Solid::<3> { s, coupling }.on(&cells, device)?.into(),
    })
}

/// A box with these `sides`, and these counts of cells along them.
pub fn brick(topology: Topology, counts: &[usize], sides: [f64; 3]) -> Result<Mesh> {
    Mesh::unit_box(topology, counts)?.mapped(1, |x| [0, 1, 2].map(|axis| sides[axis] * x[axis]))
}

/// On the boundary group of this `name`, or with no name on all of the boundary.
pub fn zero_on(space: &Space, name: &str, device: &Device) -> Result<Dirichlet> {
    let place = if name.is_empty() { space.mesh().boundary() } else { space.mesh().boundary_group(name)? };
    Dirichlet::zero(device, space.num_dofs(), &space.dofs_on(&place)?)
}

pub fn nothing_fixed(space: &Space, device: &Device) -> Result<Dirichlet> {
    Dirichlet::zero(device, space.num_dofs(), &[])
}

pub fn noise(device: &Device, len: usize, seed: u64) -> Result<Vector> {
    let mut rng = fastrand::Rng::with_seed(seed);
    Vector::from_slice(device, &(0..len).map(|_| rng.f64() - 0.5).collect::<Vec<_>>())
}

/// The iterations of CG to 1e-8, for a load that has a solution.
pub fn iterations_with(inverse: &dyn LinearOperator, operator: &Composite, conditions: &Dirichlet) -> Result<usize> {
    let (device, len) = (operator.device(), operator.input_len());
    // The preconditioner makes noise smooth, so that the coarse levels matter.
    let mut exact = Vector::zeros(device, len)?;
    inverse.apply(&noise(device, len, 1)?, &mut exact)?;
    let mut rough = noise(device, len, 2)?;
    rough.scale(1e-3 * exact.norm()? / rough.norm()?)?;
    exact.axpy(1.0, &rough)?;
    conditions.impose(&mut exact)?;
    let (rhs, mut x) = (operator.applied_to(&exact)?, Vector::zeros(device, len)?);
    let cg = Cg::new(operator).dirichlet(conditions).preconditioner(inverse).tolerance(1e-8).max_iterations(200);
    let iterations = cg.solve(&rhs, &mut x)?.iterations;
    x.axpy(-1.0, &exact)?;
    let mut residual = rhs.clone();
    conditions.constrain(operator).apply(&x, &mut residual)?;
    assert!(residual.norm()? <= 2e-8 * conditions.lift(operator, &rhs)?.norm()?);
    Ok(iterations)
}

pub fn iterations(operator: &Composite, conditions: &Dirichlet) -> Result<usize> {
    iterations_with(&Amg::new(operator, conditions)?, operator, conditions)
}

/// The name, the unknowns and the entries of each level.
pub fn levels(amg: &Amg) -> Result<Vec<(String, usize, usize)>> {
    let report = amg.report()?;
    let levels = std::iter::successors(report.parts.first(), |level| level.parts.first());
    Ok(levels.map(|level| (level.name.clone(), level.unknowns, level.entries.unwrap_or(0))).collect())
}
