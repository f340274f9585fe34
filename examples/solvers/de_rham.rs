//! Curl-curl and grad-div with a mass term, by CG with `AuxiliarySpace::new`.

use anyhow::Result;
use ceed_dsl::AuxiliarySpace;
use ceed_dsl::Topology::{Hex, Prism, Quad, Tet, Triangle};
use ceed_dsl::prelude::*;

use crate::frame::{Case, Frame, System};

#[rustfmt::skip]
pub const CASES: &[Case] = &[
    Case { name: "maxwell-hex", about: "curl curl E + E on distorted hexahedra", run: |f| maxwell::<3, 3>(f, Hex, 1.0) },
    Case { name: "maxwell-tet", about: "the same on tetrahedra", run: |f| maxwell::<3, 3>(f, Tet, 1.0) },
    Case { name: "maxwell-prism", about: "the same on prisms", run: |f| maxwell::<3, 3>(f, Prism, 1.0) },
    Case { name: "maxwell-quad", about: "the same on quadrilaterals", run: |f| maxwell::<2, 1>(f, Quad, 1.0) },
    Case { name: "maxwell-triangle", about: "the same on triangles", run: |f| maxwell::<2, 1>(f, Triangle, 1.0) },
    Case { name: "eddy-currents", about: "the same on tetrahedra, with a mass only inside a ball", run: |f| maxwell::<3, 3>(f, Tet, 0.0) },
    Case { name: "grad-div-hex", about: "u - grad div u on distorted hexahedra", run: |f| grad_div_case::<3>(f, Hex) },
    Case { name: "grad-div-tet", about: "the same on tetrahedra", run: |f| grad_div_case::<3>(f, Tet) },
    Case { name: "grad-div-prism", about: "the same on prisms", run: |f| grad_div_case::<3>(f, Prism) },
    Case { name: "grad-div-quad", about: "the same on quadrilaterals", run: |f| grad_div_case::<2>(f, Quad) },
    Case { name: "grad-div-triangle", about: "the same on triangles", run: |f| grad_div_case::<2>(f, Triangle) },
];

#[operator(input(e, space = s), output(v, space = s), data(sigma, space = cells))]
fn curl_curl<const D: usize, const C: usize>(
    #[interp(e)] e: SVector<D>,
    #[curl(e)] curl_e: SVector<C>,
    #[interp(sigma)] sigma: f64,
    #[interp(v)] v: &mut SVector<D>,
    #[curl(v)] curl_v: &mut SVector<C>,
) {
    (*v, *curl_v) = (sigma * e, curl_e);
}

#[operator(input(u, space = s), output(v, space = s))]
fn grad_div<const D: usize>(
    #[interp(u)] u: SVector<D>,
    #[div(u)] div_u: f64,
    #[interp(v)] v: &mut SVector<D>,
    #[div(v)] div_v: &mut f64,
) {
    (*v, *div_v) = (u, div_u);
}

/// It has both a curl and a divergence, and is there only where `sigma` is, so that a solution exists.
#[operator(output(v, space = s), data(sigma, space = cells))]
fn source<const D: usize>(#[position] x: SVector<D>, #[interp(sigma)] sigma: f64, #[interp(v)] v: &mut SVector<D>) {
    for k in 0..D {
        v[k] = sigma * (1.0 + x[k] * x[(k + 1) % D]);
    }
}

/// The space of a `family` on the box that gives it about as many unknowns as were asked for.
fn distorted_space(
    frame: &Frame<'_>,
    topology: Topology,
    family: fn(&Mesh, usize) -> ceed_dsl::Result<Space>,
) -> Result<Space> {
    let (degree, dim) = (frame.degree_or(3), topology.dim());
    // A periodic box shares its unknowns among its cubes as a large one does.
    let sample = family(&Mesh::unit_box(topology, &vec![3; dim])?.periodic()?, degree)?;
    let along_side = 3.0 * (frame.dofs_or(4_000_000) as f64 / sample.num_dofs() as f64).powf(1.0 / dim as f64);
    let vertices = (along_side.round() + 1.0).powi(dim as i32) as usize;
    Ok(family(&frame.distorted_box(topology, 1, vertices)?, degree)?)
}

/// The mass is 1 in the cells around the box's centre, and `outside` elsewhere.
fn maxwell<const D: usize, const C: usize>(frame: &Frame<'_>, topology: Topology, outside: f64) -> Result<()> {
    let (s, device) = (distorted_space(frame, topology, Space::nedelec)?, frame.device());
    let (cells, sigma) = coefficient::<D>(&s, device, outside)?;
    let system = CurlCurl::<D, C> { s: s.clone(), cells, sigma }.on(&s.mesh().cells(), device)?;
    time::<D>(frame, &system.into(), &s, outside)
}

fn grad_div_case<const D: usize>(frame: &Frame<'_>, topology: Topology) -> Result<()> {
    let s = distorted_space(frame, topology, Space::raviart_thomas)?;
    time::<D>(frame, &GradDiv::<D> { s: s.clone() }.on(&s.mesh().cells(), frame.device())?.into(), &s, 1.0)
}

fn coefficient<const D: usize>(space: &Space, device: &Device, outside: f64) -> Result<(Space, Vector)> {
    let cells = Space::discontinuous(space.mesh(), 0, 1)?;
    let is_inside = |x: [f64; 3]| x[..D].iter().map(|x| (x - 0.5).powi(2)).sum::<f64>() < 0.1;
    let values = cells.interpolate(|x| [if is_inside(x) { 1.0 } else { outside }])?;
    Ok((cells, Vector::from_slice(device, &values)?))
}

/// With the tangential or normal part zero on the boundary.
fn time<const D: usize>(frame: &Frame<'_>, operator: &Composite, space: &Space, outside: f64) -> Result<()> {
    let (mesh, device) = (space.mesh(), frame.device());
    let (cells, sigma) = coefficient::<D>(space, device, outside)?;
    let rhs = &Source::<D> { s: space.clone(), cells, sigma }.on(&mesh.cells(), device)?.evaluate()?;
    let conditions = &Dirichlet::zero(device, space.num_dofs(), &space.dofs_on(&mesh.boundary())?)?;
    frame.time_cg(System { operator, conditions, rhs }, || Ok(AuxiliarySpace::new(operator, space, conditions)?))
}
