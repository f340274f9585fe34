//! Solids, other fields of several components, and joined fields.

use ceed_dsl::Topology::{Hex, Quad, Tet, Triangle};
use ceed_dsl::prelude::*;
use ceed_dsl::{Amg, Result};

use super::problems::{brick, conduction_on, iterations, iterations_with, levels, nothing_fixed, solid_on, zero_on};

const AGGREGATION: &str = "smoothed aggregation";
const CLASSICAL: &str = "classical coarsening";

/// A Saint Venant-Kirchhoff solid.
#[operator(input(u, space = s), output(v, space = s))]
fn finite_strain(#[grad(u)] du: SMatrix<2, 2>, #[grad(v)] dv: &mut SMatrix<2, 2>) {
    let deformation = du + SMatrix::<2, 2>::identity();
    *dv = deformation * (deformation.transpose() * deformation - SMatrix::<2, 2>::identity());
}

#[operator(input(u, space = s), output(v, space = s))]
fn plane_strain(#[grad(u)] du: SMatrix<2, 2>, #[grad(v)] dv: &mut SMatrix<2, 2>) {
    *dv = du + du.transpose() + du.trace() * SMatrix::<2, 2>::identity();
}

/// Elasticity in reference space, which is right on square cells.
#[operator(input(u, restriction = dofs, basis = shape), output(v, restriction = dofs, basis = shape))]
fn on_squares(#[grad(u)] du: SMatrix<2, 2>, #[weight] w: f64, #[grad(v)] dv: &mut SMatrix<2, 2>) {
    *dv = w * (du + du.transpose());
}

/// The method of the finest level, and the iterations.
fn solve(operator: &Composite, conditions: &Dirichlet) -> Result<(String, usize)> {
    let amg = Amg::new(operator, conditions)?;
    Ok((levels(&amg)?.swap_remove(0).0, iterations_with(&amg, operator, conditions)?))
}

fn strip(degree: usize, across: usize) -> Result<Space> {
    Space::new(&brick(Quad, &[20 * across, across], [20.0, 1.0, 1.0])?, degree, 2)
}

#[test]
fn slender_solids_are_solved_whether_clamped_or_loose() -> Result<()> {
    let device = Device::cpu();
    for (mesh, most) in [
        (brick(Hex, &[60, 3, 3], [20.0, 1.0, 1.0])?, 18),
        (brick(Tet, &[60, 3, 3], [20.0, 1.0, 1.0])?, 34),
        (brick(Hex, &[10, 10, 4], [1.0, 1.0, 0.04])?, 22),
        (brick(Triangle, &[160, 8], [20.0, 1.0, 1.0])?.mapped(1, |[x, y, z]| [x + 1e4, y - 1e4, z])?, 20),
    ] {
        let space = Space::new(&mesh, 1, mesh.dim())?;
        let operator = solid_on(&space, &device, 1.0)?;
        for conditions in [zero_on(&space, "x0", &device)?, nothing_fixed(&space, &device)?] {
            let (method, count) = solve(&operator, &conditions)?;
            assert!(method == AGGREGATION && count <= most, "{mesh:?}: {count} by {method}");
        }
    }
    Ok(())
}

/// Rounding this beam's matrix to single precision makes its bending many times as stiff.
#[test]
fn two_cycles_stay_definite_on_a_very_slender_beam() -> Result<()> {
    let (device, space) = (Device::cpu(), Space::new(&brick(Quad, &[100, 1], [200.0, 1.0, 1.0])?, 4, 2)?);
    let operator = PlaneStrain { s: space.clone() }.on(&space.mesh().cells(), &device)?;
    let clamp = zero_on(&space, "x0", &device)?;
    let mut load = Vector::from_slice(&device, &space.interpolate(|_| [0.0, 1.0])?)?;
    clamp.impose(&mut load)?;
    let mut x = Vector::zeros(&device, load.len())?;
    Cg::new(&operator).dirichlet(&clamp).preconditioner(&Multigrid::new(&operator, &clamp)?).solve(&load, &mut x)?;
    // By beam theory the work is `F² L³ / (20 E I)`, where `E` is 8 / 3 and `I` is 1 / 12.
    let ratio = load.dot(&x)? / (0.225 * load.sum()?.powi(2) * 8e6);
    assert!((ratio - 1.0).abs() < 0.02, "{ratio}");
    Ok(())
}

#[test]
fn derived_operators_know_where_their_nodes_lie() -> Result<()> {
    let (device, space) = (Device::cpu(), strip(2, 6)?);
    let (operator, free) = (solid_on(&space, &device, 1.0)?, None);
    let jacobian = operator.linearize(&Vector::zeros(&device, space.num_dofs())?)?;
    for (name, fine) in [("itself", operator.clone()), ("Jacobian", jacobian), ("precomputed", operator.precompute()?)]
    {
        assert_eq!(levels(&Amg::new(&fine, free)?)?[0].0, AGGREGATION, "{name}");
        let (coarse, _) = fine.coarsen()?.expect("the degree is 2");
        let (method, count) = solve(&coarse, &Dirichlet::zero(&device, coarse.input_len(), &[])?)?;
        assert!(method == AGGREGATION && count <= 16, "{name}: {count} by {method}");
    }
    Ok(())
}

#[test]
fn a_solid_that_has_turned_rotates_where_it_now_is() -> Result<()> {
    let (device, space) = (Device::cpu(), strip(1, 8)?);
    let residual = Composite::from(FiniteStrain { s: space.clone() }.on(&space.mesh().cells(), &device)?);
    let quarter_turn = Vector::from_slice(&device, &space.interpolate(|[x, y, _]| [-y - x, x - y])?)?;
    let (method, count) = solve(&residual.linearize(&quarter_turn)?, &zero_on(&space, "x0", &device)?)?;
    assert!(method == AGGREGATION && count <= 18, "{count} by {method}");
    Ok(())
}

#[test]
fn components_that_are_no_displacement_are_coarsened_apart() -> Result<()> {
    let (device, space) = (Device::cpu(), Space::new(&Mesh::distorted_box(Quad, 1, 2500)?, 1, 2)?);
    let rollers = Dirichlet::on(&space).fix_component("x0", 0, |_| 0.0).fix_component("y0", 1, |_| 0.0);
    let rollers = rollers.build(&device)?;
    for (coupling, expected, most) in [(0.0, CLASSICAL, 10), (1.0, AGGREGATION, 16)] {
        let (method, count) = solve(&solid_on(&space, &device, coupling)?, &rollers)?;
        assert!(method == expected && count <= most, "{count} by {method}");
    }
    Ok(())
}

#[test]
fn slanted_slip_walls_alone_can_hold_a_body() -> Result<()> {
    let mesh = Mesh::distorted_box(Quad, 1, 2500)?.mapped(1, |[x, y, z]| [0.8 * x - 0.6 * y, 0.6 * x + 0.8 * y, z])?;
    let (device, space) = (Device::cpu(), Space::new(&mesh, 1, 2)?);
    let walls = Dirichlet::on(&space).slip("x0").slip("y0").slip("y1").build(&device)?;
    for coupling in [0.0, 1.0] {
        let count = iterations(&solid_on(&space, &device, coupling)?, &walls)?;
        assert!(count <= 18, "{count}");
    }
    Ok(())
}

#[test]
fn joined_fields_of_unlike_sizes_share_the_levels() -> Result<()> {
    let (device, mesh) = (Device::cpu(), Mesh::distorted_box(Quad, 1, 2500)?);
    let [heat, motion] = Space::joined([Space::new(&mesh, 1, 1)?, Space::new(&mesh, 1, 2)?])?;
    let walls = Dirichlet::on(&heat).fix("y1", |_| [0.0]).on(&motion).fix("x0", |_| [0.0; 2]).build(&device)?;
    for (coupling, expected) in [(0.0, CLASSICAL), (1.0, AGGREGATION)] {
        let both = conduction_on(&heat, &device, 1.0, 0.0)?.with(solid_on(&motion, &device, coupling)?)?;
        let (method, count) = solve(&both, &walls)?;
        assert!(method == expected && count <= 16, "{count} by {method}");
    }
    Ok(())
}

#[test]
fn a_solid_with_no_geometry_takes_its_rotation_from_the_user() -> Result<()> {
    let (device, space) = (Device::cpu(), strip(1, 8)?);
    let Elements { dofs, shape, .. } = space.elements(&space.mesh().cells())?.remove(0);
    let (operator, clamp) =
        (Composite::from(OnSquares { dofs, shape }.build(&device)?), zero_on(&space, "x0", &device)?);
    let rotation = Vector::from_slice(&device, &space.interpolate(|[x, y, _]| [-y, x])?)?;
    // A vector that repeats another is dropped.
    let amg = Amg::with_near_null_space(&operator, &clamp, &[rotation.clone(), rotation])?;
    let (with, (method, without)) = (iterations_with(&amg, &operator, &clamp)?, solve(&operator, &clamp)?);
    assert!(method == CLASSICAL && with <= 14 && with < without, "{with} with it, and {without} by {method}");
    Ok(())
}
