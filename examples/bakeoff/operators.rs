//! The bake-off operators, as any user would write them.

use std::time::Instant;

use anyhow::Result;
use ceed_dsl::prelude::*;
use ceed_dsl_examples::tabulate;

use crate::case::{Case, Numbering};
use crate::problem::{LAME, Other, POINTS_IN_A_CELL, Problem};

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

/// The case's operator, and when its own `build` began, after that of the stored geometry.
pub fn build(case: &Case, geometry: Geometry, device: &Device) -> Result<(Operator, Instant)> {
    match case.problem.num_comp() {
        1 => build_for::<1>(case, geometry, device),
        _ => build_for::<3>(case, geometry, device),
    }
}

#[expect(unused_assignments, reason = "only the last `build` is timed")]
fn build_for<const C: usize>(case: &Case, geometry: Geometry, device: &Device) -> Result<(Operator, Instant)> {
    let (dofs, vertices) = (restriction(&case.nodes, C)?, restriction(&case.vertices, 3)?);
    let (shape, map) = (case.shape.clone(), Basis::lagrange(1, case.shape.rule())?);
    let (x, points) = (Vector::from_slice(device, &case.coordinates)?, points(case)?);
    let mut start;
    macro_rules! build {
        ($bindings:expr) => {{
            let bindings = $bindings;
            device.synchronize()?;
            start = Instant::now();
            match &points {
                None => bindings.build(device)?,
                Some(points) => bindings.build_at(device, points)?,
            }
        }};
    }
    let operator = match (geometry, case.problem.is_mass()) {
        _ if case.problem == Problem::Other(Other::NeoHookean) => {
            let state = Vector::from_slice(device, &case.state)?;
            build!(NeoHookean { dofs, shape, vertices, map, x, lame: LAME }).linearize(&state)
        }
        (Geometry::Stored, true) => {
            let qdata = build!(MassSetup { vertices, map }).applied_to(&x)?;
            build!(StoredMass::<C> { dofs, shape, qdata }).snapshot()
        }
        (Geometry::Stored, false) => {
            let qdata = build!(DiffusionSetup { vertices, map }).applied_to(&x)?;
            build!(StoredDiffusion::<C> { dofs, shape, qdata }).snapshot()
        }
        (Geometry::Computed, true) => build!(Mass::<C> { dofs, shape, vertices, map, x }).snapshot(),
        (Geometry::Computed, false) => build!(Diffusion::<C> { dofs, shape, vertices, map, x }).snapshot(),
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

#[cfg(test)]
mod tests {
    use super::*;

    fn apply(case: &Case, geometry: Geometry, device: &Device, input: &[f64]) -> Result<Vector> {
        Ok(build(case, geometry, device)?.0.applied_to(&Vector::from_slice(device, input)?)?)
    }

    #[test]
    fn stored_and_computed_geometry_agree() -> Result<()> {
        for device in ceed_dsl_tests::devices() {
            let others = [Other::Tets, Other::PointsMass, Other::PointsPoisson].map(|other| (Problem::Other(other), 2));
            for (problem, degree) in (1..=6).map(|bp| (Problem::Bp(bp), 4)).chain(others) {
                let case = Case::new(problem, degree, 1500).unwrap();
                let stored = apply(&case, Geometry::Stored, &device, &case.input)?;
                let mut error = apply(&case, Geometry::Computed, &device, &case.input)?;
                error.axpy(-1.0, &stored)?;
                assert!(error.norm()? < 1e-13 * stored.norm()?, "{problem} on {device}");
            }
        }
        Ok(())
    }

    /// On the unit cube `∫ x² = 1/3` and `∫ |∇x|² = 1`. At degree 1 the nodes are the vertices.
    #[test]
    fn energies_are_the_exact_integrals() -> Result<()> {
        let device = Device::cpu();
        for bp in 1..=6 {
            let mut case = Case::new(Problem::Bp(bp), 1, 200).unwrap();
            for axis in case.coordinates.chunks_mut(case.vertices.num_nodes) {
                straighten_sides(axis);
            }
            let x = &case.coordinates[..case.dofs()];
            let energy = apply(&case, Geometry::Stored, &device, x)?.dot(&Vector::from_slice(&device, x)?)?;
            let each = energy / case.problem.num_comp() as f64;
            let (exact, tolerance) = match bp {
                1 | 2 => (1.0 / 3.0, 1e-13),
                3 | 4 => (1.0, 1e-13),
                // Two Lobatto points are too few for a distorted cell's volume.
                _ => (1.0, 1e-2),
            };
            assert!((each - exact).abs() < tolerance, "BP{bp}: {each}");
        }
        Ok(())
    }

    /// Puts the vertices that were moved off a side of the unit cube back on it.
    fn straighten_sides(axis: &mut [f64]) {
        for x in axis.iter_mut().filter(|x| (**x - x.round()).abs() < 0.1) {
            *x = x.round();
        }
    }
}
