//! Poisson's equation on stretched cells, by CG with `Multigrid::new`.

use anyhow::Result;
use ceed_dsl::Topology::{Hex, Prism, Quad, Tet, Triangle};
use ceed_dsl::prelude::*;

use crate::elliptic::{Diffusion, unit_load};
use crate::frame::{Case, Frame};

#[rustfmt::skip]
pub const CASES: &[Case] = &[
    Case { name: "flat", about: "Poisson on hexahedra of 100:100:1, in wavy layers", run: |f| solid(f, Hex, layers) },
    Case { name: "flat-prism", about: "the same on prisms", run: |f| solid(f, Prism, layers) },
    Case { name: "flat-tet", about: "the same on tetrahedra", run: |f| solid(f, Tet, layers) },
    Case { name: "needle", about: "Poisson on distorted hexahedra of 100:1:1", run: |f| solid(f, Hex, needles) },
    Case { name: "flat-sheared", about: "the distorted box at a hundredth of its height, with angles of 2°", run: |f| solid(f, Hex, squeezed) },
    Case { name: "boundary-layer", about: "Poisson on distorted quadrilaterals that thin a thousandfold toward a wall", run: |f| boundary_layer(f, Quad) },
    Case { name: "boundary-layer-triangle", about: "the same on triangles", run: |f| boundary_layer(f, Triangle) },
];

type Point = [f64; 3];

/// The map of `Mesh::distorted_box`, which keeps the unit square and the unit cube.
fn distorted(x: Point) -> Point {
    use std::f64::consts::PI;
    let sum: f64 = x.iter().sum();
    x.map(|own| own + 0.08 * (PI * own).sin() * (PI * (sum - own)).cos())
}

/// A distorted grid in the plane, with layers of varying thickness above it.
fn layers([x, y, z]: Point) -> Point {
    let [in_plane, in_space] = [0.0, z].map(|z| distorted([x, y, z]));
    [in_plane[0], in_plane[1], 0.01 * in_space[2]]
}

/// A distorted cross-section, in slices that are tilted and of varying length.
fn needles([x, y, z]: Point) -> Point {
    let ([along, ..], [_, y, z]) = (distorted([x, 0.0, 0.0]), distorted([0.0, y, z]));
    [along + 0.002 * (y - z), 0.01 * y, 0.01 * z]
}

fn squeezed(point: Point) -> Point {
    let [x, y, z] = distorted(point);
    [x, y, 0.01 * z]
}

/// Only the ends are held, since conditions on the large faces of a thin body would make the problem easy.
fn solid(frame: &Frame<'_>, topology: Topology, map: fn(Point) -> Point) -> Result<()> {
    solve::<3>(frame, topology, map, &["x0", "x1"])
}

fn boundary_layer(frame: &Frame<'_>, topology: Topology) -> Result<()> {
    let graded = |[x, y, z]: Point| distorted([x, (7.0 * y).exp_m1() / 7f64.exp_m1(), z]);
    solve::<2>(frame, topology, graded, &["x0", "x1", "y0", "y1"])
}

fn solve<const D: usize>(frame: &Frame<'_>, topology: Topology, map: fn(Point) -> Point, held: &[&str]) -> Result<()> {
    let (degree, device) = (frame.degree_or(4), frame.device());
    let nodes = (frame.dofs_or(2_000_000) as f64).powf(1.0 / D as f64);
    let cells = ((nodes - 1.0) / degree.max(1) as f64).round().max(1.0) as usize;
    // Refining tetrahedra would cut some across the layers, into slivers.
    let mesh = Mesh::unit_box_on(&frame.job.ranks, topology, &[frame.halved(cells); D])?.mapped(1, map)?;
    let space = Space::new(&mesh, degree, 1)?;
    let stiffness = Diffusion::<D> { s: space.clone() }.on(&mesh.cells(), device)?;
    let walls = held.iter().fold(Dirichlet::on(&space), |walls, &side| walls.fix(side, |_| [0.0])).build(device)?;
    frame.time_multigrid(&stiffness.into(), &walls, &unit_load::<D>(&space, device)?)
}
