//! The bake-off operators, as any user would write them.

use ceed_dsl::prelude::*;
use ceed_dsl::{Components, LinearOperator, Result};

use crate::case::{Case, Numbering};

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
fn stored_mass<const C: usize>(
    #[interp(u)] u: SVector<C>,
    #[value(qdata)] q: f64,
    #[interp(v)] v: &mut SVector<C>,
) {
    *v = q * u;
}

#[operator(input(x, restriction = vertices, basis = map), output(qdata))]
fn diffusion_setup(
    #[grad(x)] j: SMatrix<3, 3>,
    #[weight] w: f64,
    #[value(qdata)] q: &mut SymMatrix<3>,
) {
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

/// The case's operator, with `shape` as its basis.
pub fn build(
    case: &Case,
    shape: Basis,
    geometry: Geometry,
    device: &Device,
) -> Result<Box<dyn LinearOperator>> {
    match case.problem.num_comp() {
        1 => build_for::<1>(case, shape, geometry, device),
        _ => build_for::<3>(case, shape, geometry, device),
    }
}

fn build_for<const C: usize>(
    case: &Case,
    shape: Basis,
    geometry: Geometry,
    device: &Device,
) -> Result<Box<dyn LinearOperator>> {
    let (dofs, vertices) = (
        restriction(&case.nodes, C)?,
        restriction(&case.vertices, 3)?,
    );
    let map = Basis::lagrange(1, shape.rule())?;
    let x = Vector::from_slice(device, &case.coordinates)?;
    let store = |setup: &dyn LinearOperator| -> Result<Vector> {
        let mut qdata = Vector::zeros(device, setup.output_len())?;
        setup.apply(&x, &mut qdata)?;
        Ok(qdata)
    };
    Ok(match (geometry, case.problem.is_mass()) {
        (Geometry::Stored, true) => {
            let qdata = store(&MassSetup { vertices, map }.build(device)?)?;
            Box::new(StoredMass::<C> { dofs, shape, qdata }.build(device)?)
        }
        (Geometry::Stored, false) => {
            let qdata = store(&DiffusionSetup { vertices, map }.build(device)?)?;
            Box::new(StoredDiffusion::<C> { dofs, shape, qdata }.build(device)?)
        }
        (Geometry::Computed, true) => Box::new(
            Mass::<C> {
                dofs,
                shape,
                vertices,
                map,
                x,
            }
            .build(device)?,
        ),
        (Geometry::Computed, false) => Box::new(
            Diffusion::<C> {
                dofs,
                shape,
                vertices,
                map,
                x,
            }
            .build(device)?,
        ),
    })
}

fn restriction(numbering: &Numbering, num_comp: usize) -> Result<Restriction> {
    let Numbering {
        elem_size,
        num_nodes,
        offsets,
    } = numbering;
    Restriction::from_offsets(
        *elem_size,
        num_comp,
        *num_nodes,
        Components::Blocked,
        offsets,
    )
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::case::Problem;

    fn apply(case: &Case, geometry: Geometry, device: &Device, input: &[f64]) -> Result<Vector> {
        let shape = case.problem.basis(case.degree).unwrap();
        let (u, mut v) = (
            Vector::from_slice(device, input)?,
            Vector::zeros(device, input.len())?,
        );
        build(case, shape, geometry, device)?.apply(&u, &mut v)?;
        Ok(v)
    }

    #[test]
    fn stored_and_computed_geometry_agree() -> Result<()> {
        for device in ceed_dsl_tests::devices() {
            for bp in 1..=6 {
                let case = Case::new(Problem(bp), 4, 1500).unwrap();
                let stored = apply(&case, Geometry::Stored, &device, &case.input)?;
                let mut error = apply(&case, Geometry::Computed, &device, &case.input)?;
                error.axpy(-1.0, &stored)?;
                assert!(error.norm()? < 1e-13 * stored.norm()?, "BP{bp} on {device}");
            }
        }
        Ok(())
    }

    /// On the unit cube `∫ x² = 1/3` and `∫ |∇x|² = 1`. At degree 1 the nodes are the vertices.
    #[test]
    fn energies_are_the_exact_integrals() -> Result<()> {
        let device = Device::cpu();
        for bp in 1..=6 {
            let mut case = Case::new(Problem(bp), 1, 200).unwrap();
            for axis in case.coordinates.chunks_mut(case.vertices.num_nodes) {
                straighten_sides(axis);
            }
            let x = &case.coordinates[..case.dofs()];
            let energy = apply(&case, Geometry::Stored, &device, x)?
                .dot(&Vector::from_slice(&device, x)?)?;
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
