//! Poisson's equation at degree 1 with a coefficient that jumps by 1e6, by CG with `Amg::new`.

use std::f64::consts::PI;

use anyhow::Result;
use ceed_dsl::Amg;
use ceed_dsl::Topology::{Hex, Quad, Tet, Triangle};
use ceed_dsl::prelude::*;

use crate::elliptic::unit_load;
use crate::frame::{Case, Frame, System};

#[rustfmt::skip]
pub const CASES: &[Case] = &[
    Case { name: "jump-hex", about: "Poisson at degree 1 on a chequerboard of 1 and 1e6, on distorted hexahedra", run: |f| jump::<3>(f, Hex) },
    Case { name: "jump-tet", about: "the same on tetrahedra", run: |f| jump::<3>(f, Tet) },
    Case { name: "jump-quad", about: "the same on quadrilaterals", run: |f| jump::<2>(f, Quad) },
    Case { name: "jump-triangle", about: "the same on triangles", run: |f| jump::<2>(f, Triangle) },
];

/// The board has four squares along each side, and their edges cut through the cells.
#[operator(input(u, space = s), output(v, space = s))]
fn chequered<const D: usize>(#[position] x: SVector<D>, #[grad(u)] du: SVector<D>, #[grad(v)] dv: &mut SVector<D>) {
    let mut colour = 1.0;
    for axis in 0..D {
        colour *= (4.0 * PI * x[axis]).sin();
    }
    *dv = if colour > 0.0 { 1e6 * du } else { du };
}

/// `-div(k grad u) = 1`, with `u = 0` on the boundary.
fn jump<const D: usize>(frame: &Frame<'_>, topology: Topology) -> Result<()> {
    let (degree, device) = (frame.degree_or(1), frame.device());
    let mesh = frame.distorted_box(topology, degree, frame.dofs_or(1_000_000))?;
    let space = Space::new(&mesh, degree, 1)?;
    let operator = Composite::from(Chequered::<D> { s: space.clone() }.on(&mesh.cells(), device)?);
    let walls = Dirichlet::on(&space).fix(mesh.boundary(), |_| [0.0]).build(device)?;
    let system = System { operator: &operator, conditions: &walls, rhs: &unit_load::<D>(&space, device)? };
    frame.time_cg(system, || Ok(Amg::new(&operator, &walls)?))
}
