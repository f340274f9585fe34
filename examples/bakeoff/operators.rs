//! The bake-off operators, as any user would write them.

use std::time::Instant;

use anyhow::Result;
use ceed_dsl::Precision;
use ceed_dsl::prelude::*;
use ceed_dsl_examples::tabulate;

use super::case::{Case, Numbering};
use super::problem::{LAME, Other, POINTS_IN_A_CELL, Problem};
use super::{on_spaces, penalty};

/// Where an operator's geometry comes from.
#[derive(Clone, Copy, clap::ValueEnum)]
pub enum Geometry {
    /// Worked out once, and read at each point
    Stored,
    /// Worked out from the cells' vertices in every apply
    Computed,
}

#[operator(input(x, restriction = vertices, basis = map), output(qdata))]
fn mass_setup(#[grad(x)] j: SMatrix<3, 3>, #[weight] w: f64, #[value(qdata)] q: &mut f64) {
    *q = w * j.det();
}

#[operator(
    input(u, restriction = dofs, basis = shape),
    output(v, restriction = dofs, basis = shape),
    data(qdata),
)]
fn stored_mass<const C: usize>(#[interp(u)] u: SVector<C>, #[value(qdata)] q: f64, #[interp(v)] v: &mut SVector<C>) {
    *v = q * u;
}

#[operator(input(x, restriction = vertices, basis = map), output(qdata))]
fn diffusion_setup(#[grad(x)] j: SMatrix<3, 3>, #[weight] w: f64, #[value(qdata)] q: &mut SymMatrix<3>) {
    let inverse = j.inverse();
    *q = (w * j.det() * (inverse * inverse.transpose())).sym();
}

#[operator(
    input(u, restriction = dofs, basis = shape),
    output(v, restriction = dofs, basis = shape),
    data(qdata),
)]
fn stored_diffusion<const C: usize>(
    #[grad(u)] du: SMatrix<C, 3>,
    #[value(qdata)] q: SymMatrix<3>,
    #[grad(v)] dv: &mut SMatrix<C, 3>,
) {
    *dv = du * q;
}

#[operator(
    input(u, restriction = dofs, basis = shape),
    output(v, restriction = dofs, basis = shape),
    geometry(x, restriction = vertices, basis = map),
)]
fn mass<const C: usize>(#[interp(u)] u: SVector<C>, #[interp(v)] v: &mut SVector<C>) {
    *v = u;
}

#[operator(
    input(u, restriction = dofs, basis = shape),
    output(v, restriction = dofs, basis = shape),
    geometry(x, restriction = vertices, basis = map),
)]
fn diffusion<const C: usize>(#[grad(u)] du: SMatrix<C, 3>, #[grad(v)] dv: &mut SMatrix<C, 3>) {
    *dv = du;
}

#[operator(
    input(u, restriction = dofs, basis = shape),
    output(v, restriction = dofs, basis = shape),
    geometry(x, restriction = vertices, basis = map),
)]
fn neo_hookean(#[grad(u)] du: SMatrix<3, 3>, #[param] lame: (f64, f64), #[grad(v)] stress: &mut SMatrix<3, 3>) {
    let ((lambda, mu), f) = (lame, SMatrix::identity() + du);
    let f_inv_t = f.inverse().transpose();
    *stress = mu * (f - f_inv_t) + lambda * f.det().ln() * f_inv_t;
}

/// What the product of two H(div) values, or of two curls, is weighted with. That of two H(curl) values has the
/// weight of two gradients.
#[operator(input(x, restriction = vertices, basis = map), output(qdata))]
fn flux_setup(#[grad(x)] j: SMatrix<3, 3>, #[weight] w: f64, #[value(qdata)] q: &mut SymMatrix<3>) {
    *q = (w / j.det() * (j.transpose() * j)).sym();
}

#[operator(input(x, restriction = vertices, basis = map), output(qdata))]
fn divergence_setup(#[grad(x)] j: SMatrix<3, 3>, #[weight] w: f64, #[value(qdata)] q: &mut f64) {
    *q = w / j.det();
}

#[operator(
    input(u, restriction = dofs, basis = shape),
    output(v, restriction = dofs, basis = shape),
    data(of_values),
    data(of_curls),
)]
fn stored_curl_curl(
    #[interp(u)] u: SVector<3>,
    #[curl(u)] curl_u: SVector<3>,
    #[value(of_values)] mass: SymMatrix<3>,
    #[value(of_curls)] stiffness: SymMatrix<3>,
    #[interp(v)] v: &mut SVector<3>,
    #[curl(v)] curl_v: &mut SVector<3>,
) {
    *v = mass * u;
    *curl_v = stiffness * curl_u;
}

#[operator(
    input(u, restriction = dofs, basis = shape),
    output(v, restriction = dofs, basis = shape),
    data(of_values),
    data(of_divergences),
)]
fn stored_div_div(
    #[interp(u)] u: SVector<3>,
    #[div(u)] div_u: f64,
    #[value(of_values)] mass: SymMatrix<3>,
    #[value(of_divergences)] stiffness: f64,
    #[interp(v)] v: &mut SVector<3>,
    #[div(v)] div_v: &mut f64,
) {
    *v = mass * u;
    *div_v = stiffness * div_u;
}

#[operator(
    input(u, restriction = dofs, basis = shape),
    output(v, restriction = dofs, basis = shape),
    geometry(x, restriction = vertices, basis = map),
)]
fn curl_curl(
    #[interp(u)] u: SVector<3>,
    #[curl(u)] curl_u: SVector<3>,
    #[interp(v)] v: &mut SVector<3>,
    #[curl(v)] curl_v: &mut SVector<3>,
) {
    *v = u;
    *curl_v = curl_u;
}

#[operator(
    input(u, restriction = dofs, basis = shape),
    output(v, restriction = dofs, basis = shape),
    geometry(x, restriction = vertices, basis = map),
)]
fn div_div(
    #[interp(u)] u: SVector<3>,
    #[div(u)] div_u: f64,
    #[interp(v)] v: &mut SVector<3>,
    #[div(v)] div_v: &mut f64,
) {
    *v = u;
    *div_v = div_u;
}

/// The case's operator, and when its own `build` began, after that of the stored geometry.
pub fn build(case: &Case, geometry: Geometry, device: &Device) -> Result<(Composite, Instant)> {
    if let Some(space) = case.space.as_ref().filter(|_| !case.problem.has_vector_elements()) {
        let on = if case.problem.is_discontinuous() { penalty::laplacian } else { on_spaces::stiffness };
        let start = Instant::now();
        return Ok((on(space, device)?, start));
    }
    let (operator, start) = match case.problem.num_comp() {
        1 => build_for::<1>(case, geometry, device)?,
        _ => build_for::<3>(case, geometry, device)?,
    };
    Ok((operator.into(), start))
}

#[expect(unused_assignments, reason = "only the last `build` is timed")]
fn build_for<const C: usize>(case: &Case, geometry: Geometry, device: &Device) -> Result<(Operator, Instant)> {
    let (dofs, shape) = match &case.elements {
        Some(elements) => (elements.dofs.clone(), elements.shape.clone()),
        None => (restriction(&case.nodes, C)?, case.shape.clone()),
    };
    let (vertices, map) = (restriction(&case.vertices, 3)?, Basis::lagrange(1, shape.rule())?);
    // Coordinates are in `f64` for either precision, and so is the work that stores the geometry.
    let double = &device.with_precision(Precision::F64);
    let (x, points) = (Vector::from_slice(double, &case.coordinates)?, points(case)?);
    let mut start;
    macro_rules! build {
        ($bindings:expr) => {
            build!($bindings, device)
        };
        ($bindings:expr, $device:expr) => {{
            let bindings = $bindings;
            device.synchronize()?;
            start = Instant::now();
            match &points {
                None => bindings.build($device)?,
                Some(points) => bindings.build_at($device, points)?,
            }
        }};
    }
    macro_rules! stored {
        ($setup:ident) => {
            build!($setup { vertices: vertices.clone(), map: map.clone() }, double)
                .applied_to(&x)?
                .to_precision(device.precision())?
        };
    }
    let operator = match (geometry, case.problem) {
        (_, Problem::Other(Other::NeoHookean)) => {
            let state = Vector::from_slice(device, &case.state)?;
            build!(NeoHookean { dofs, shape, vertices, map, x, lame: LAME }).linearize(&state)
        }
        (Geometry::Stored, Problem::Other(Other::CurlCurl)) => {
            let (of_values, of_curls) = (stored!(DiffusionSetup), stored!(FluxSetup));
            build!(StoredCurlCurl { dofs, shape, of_values, of_curls }).snapshot()
        }
        (Geometry::Stored, Problem::Other(Other::DivDiv)) => {
            let (of_values, of_divergences) = (stored!(FluxSetup), stored!(DivergenceSetup));
            build!(StoredDivDiv { dofs, shape, of_values, of_divergences }).snapshot()
        }
        (Geometry::Stored, problem) if problem.is_mass() => {
            build!(StoredMass::<C> { dofs, shape, qdata: stored!(MassSetup) }).snapshot()
        }
        (Geometry::Stored, _) => {
            build!(StoredDiffusion::<C> { dofs, shape, qdata: stored!(DiffusionSetup) }).snapshot()
        }
        (Geometry::Computed, Problem::Other(Other::CurlCurl)) => {
            build!(CurlCurl { dofs, shape, vertices, map, x }).snapshot()
        }
        (Geometry::Computed, Problem::Other(Other::DivDiv)) => {
            build!(DivDiv { dofs, shape, vertices, map, x }).snapshot()
        }
        (Geometry::Computed, problem) if problem.is_mass() => {
            build!(Mass::<C> { dofs, shape, vertices, map, x }).snapshot()
        }
        (Geometry::Computed, _) => build!(Diffusion::<C> { dofs, shape, vertices, map, x }).snapshot(),
    };
    Ok((operator?, start))
}

/// With weights of one, as in libCEED.
fn points(case: &Case) -> Result<Option<Points>> {
    if !case.problem.is_at_points() {
        return Ok(None);
    }
    let elements = tabulate(case.points.len() / 3, |point| (point / POINTS_IN_A_CELL) as u32)?;
    let points = Points::new(3, case.num_elem, &elements, &case.points)?;
    Ok(Some(points.with_weights(&tabulate(elements.len(), |_| 1.0)?)?))
}

fn restriction(numbering: &Numbering, num_comp: usize) -> ceed_dsl::Result<Restriction> {
    let Numbering { elem_size, num_nodes, offsets } = numbering;
    Restriction::from_offsets(*elem_size, num_comp, *num_nodes, Components::Blocked, offsets)
}
