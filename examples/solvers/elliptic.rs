//! Poisson's equation and linear elasticity under a constant load, by CG with `Multigrid::new`.

use anyhow::Result;
use ceed_dsl::Quadrature;
use ceed_dsl::Topology::{Hex, Quad, Tet, Triangle};
use ceed_dsl::prelude::*;
use ceed_dsl_examples::{InteriorPenalty, Wave};

use crate::frame::{Case, Frame};

#[rustfmt::skip]
pub const CASES: &[Case] = &[
    Case { name: "hex4", about: "Poisson on distorted hexahedra of degree 4", run: |f| poisson::<3>(f, Hex, 4, 10_000_000) },
    Case { name: "hex2", about: "the same at degree 2", run: |f| poisson::<3>(f, Hex, 2, 8_000_000) },
    Case { name: "hex1", about: "the same at degree 1", run: |f| poisson::<3>(f, Hex, 1, 8_000_000) },
    Case { name: "tet2", about: "Poisson on distorted tetrahedra of degree 2", run: |f| poisson::<3>(f, Tet, 2, 6_000_000) },
    Case { name: "tet1", about: "the same at degree 1", run: |f| poisson::<3>(f, Tet, 1, 3_400_000) },
    Case { name: "quad", about: "Poisson on distorted quadrilaterals", run: |f| poisson::<2>(f, Quad, 4, 4_000_000) },
    Case { name: "triangle", about: "Poisson on distorted triangles", run: |f| poisson::<2>(f, Triangle, 4, 4_000_000) },
    Case { name: "beam", about: "linear elasticity: a clamped 20:1:1 beam under its weight", run: beam },
    Case { name: "kershaw", about: "Poisson at degree 7 on Kershaw's mesh with ε = 0.3", run: |f| kershaw(f, 0.3, 20) },
    Case { name: "kershaw-hard", about: "the same with ε = 0.05", run: |f| kershaw(f, 0.05, 36) },
    Case { name: "dg-hex", about: "interior penalty Poisson on distorted hexahedra", run: |f| interior_penalty::<3>(f, Hex) },
    Case { name: "dg-tet", about: "the same on tetrahedra", run: |f| interior_penalty::<3>(f, Tet) },
    Case { name: "dg-quad", about: "the same on quadrilaterals", run: |f| interior_penalty::<2>(f, Quad) },
    Case { name: "dg-triangle", about: "the same on triangles", run: |f| interior_penalty::<2>(f, Triangle) },
];

#[operator(input(u, space = s), output(v, space = s))]
pub fn diffusion<const D: usize>(#[grad(u)] du: SVector<D>, #[grad(v)] dv: &mut SVector<D>) {
    *dv = du;
}

#[operator(input(u, space = s), output(v, space = s))]
pub fn elasticity(#[grad(u)] du: SMatrix<3, 3>, #[param] lame: (f64, f64), #[grad(v)] stress: &mut SMatrix<3, 3>) {
    let (lambda, mu) = lame;
    *stress = mu * (du + du.transpose()) + lambda * du.trace() * SMatrix::identity();
}

#[operator(output(v, space = s))]
fn weight(#[interp(v)] v: &mut SVector<3>) {
    *v = SVector::new([0.0, 0.0, -1.0]);
}

/// The vector of `∫ v`.
pub fn unit_load<const D: usize>(space: &Space, device: &Device) -> Result<Vector> {
    Wave::<D>::across(space.mesh())?.load(space, device, 1.0, 0.0)
}

/// Times `-Δu = 1`, with `u = 0` on the boundary.
pub fn poisson_on<const D: usize>(frame: &Frame<'_>, space: &Space) -> Result<()> {
    let (mesh, device) = (space.mesh(), frame.device());
    let stiffness = Diffusion::<D> { s: space.clone() }.on(&mesh.cells(), device)?;
    let walls = Dirichlet::on(space).fix(mesh.boundary(), |_| [0.0]).build(device)?;
    frame.time_multigrid(&stiffness.into(), &walls, &unit_load::<D>(space, device)?)
}

fn poisson<const D: usize>(frame: &Frame<'_>, topology: Topology, degree: usize, dofs: usize) -> Result<()> {
    let degree = frame.degree_or(degree);
    poisson_on::<D>(frame, &Space::new(&frame.distorted_box(topology, degree, frame.dofs_or(dofs))?, degree, 1)?)
}

/// The cells along each side of a cube that has about `nodes` nodes.
fn cells_along_side(nodes: usize, degree: usize) -> usize {
    (((nodes as f64).cbrt() - 1.0) / degree.max(1) as f64).round().max(1.0) as usize
}

fn beam(frame: &Frame<'_>) -> Result<()> {
    const LENGTH: usize = 20;
    /// For Young's modulus 1 and Poisson's ratio 0.3.
    const LAME: (f64, f64) = (0.3 / (1.3 * 0.4), 0.5 / 1.3);
    let (degree, device) = (frame.degree_or(2), frame.device());
    let across = cells_along_side(frame.dofs_or(4_040_000) / (3 * LENGTH), degree);
    let cube = Mesh::unit_box_on(&frame.job.ranks, Hex, &[LENGTH * across, across, across])?;
    let mesh = frame.refined(cube.mapped(1, |[x, y, z]| [LENGTH as f64 * x, y, z])?)?;
    let space = Space::new(&mesh, degree, 3)?;
    let stiffness = Elasticity { s: space.clone(), lame: LAME }.on(&mesh.cells(), device)?;
    let clamp = Dirichlet::on(&space).fix("x0", |_| [0.0; 3]).build(device)?;
    let load = Weight { s: space.clone() }.on(&mesh.cells(), device)?.evaluate()?;
    frame.time_multigrid(&stiffness.into(), &clamp, &load)
}

/// The mesh of the CEED project's solver benchmarks, whose cells are the more sheared and squeezed the smaller
/// `epsilon` is.
fn kershaw(frame: &Frame<'_>, epsilon: f64, cells: usize) -> Result<()> {
    const DEGREE: usize = 7;
    /// The share of `right` at each sixth of `x`.
    const SHARES: [f64; 7] = [0.0, 0.0, 1.0, 0.5, 0.0, 1.0, 1.0];
    let right = |t: f64| if t <= 0.5 { (2.0 - epsilon) * t } else { 1.0 + epsilon * (t - 1.0) };
    let map = |[x, y, z]: [f64; 3]| {
        let layer = ((6.0 * x) as usize).min(5);
        let share = SHARES[layer] + (6.0 * x - layer as f64) * (SHARES[layer + 1] - SHARES[layer]);
        let [y, z] = [y, z].map(|t| (1.0 - share) * (1.0 - right(1.0 - t)) + share * right(t));
        [x, y, z]
    };
    let degree = frame.degree_or(DEGREE);
    let cells = cells_along_side(frame.dofs_or((DEGREE * cells + 1).pow(3)), degree);
    let mesh = frame.refined(Mesh::unit_box_on(&frame.job.ranks, Hex, &[cells; 3])?.mapped(1, map)?)?;
    poisson_on::<3>(frame, &Space::new(&mesh, degree, 1)?.with_quadrature(Quadrature::Lobatto(degree + 1))?)
}

/// `-Δu = 1` on a discontinuous space, with `u = 0` on the boundary by Nitsche's terms.
fn interior_penalty<const D: usize>(frame: &Frame<'_>, topology: Topology) -> Result<()> {
    let (degree, device) = (frame.degree_or(3), frame.device());
    let in_cube: f64 =
        (0..D).map(|k| degree as f64 + 1.0 + if topology.is_tensor() { 0.0 } else { k as f64 }).product();
    let cubes = (frame.dofs_or(2_000_000) as f64 / in_cube).powf(1.0 / D as f64).round();
    let mesh = frame.distorted_box(topology, 1, (cubes + 1.0).powi(D as i32) as usize)?;
    let space = Space::discontinuous(&mesh, degree, 1)?;
    let penalty = InteriorPenalty::<D> { space: &space, device };
    let facets = penalty.between_cells()?.with(penalty.on_wall(&mesh.boundary())?)?;
    let stiffness = Diffusion::<D> { s: space.clone() }.on(&mesh.cells(), device)?.with(facets)?;
    let none = Dirichlet::zero(device, space.num_dofs(), &[])?;
    frame.time_multigrid(&stiffness, &none, &unit_load::<D>(&space, device)?)
}
