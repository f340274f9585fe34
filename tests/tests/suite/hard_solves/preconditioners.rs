//! Multigrid in GMRES and on singular operators, and Jacobi with zeros on the diagonal.

use std::f64::consts::PI;

use ceed_dsl::Result;
use ceed_dsl::prelude::*;
use ceed_dsl_tests::{Call, StandIn, devices, on_ranks, warnings_of};

use super::{SIDES, Square, assert_fails_with};

#[test]
fn gmres_with_multigrid_solves_among_stiff_inclusions() -> Result<()> {
    let square = Square::new(&Device::cpu(), 8, 3)?;
    let (a, (fixed, wall)) = (square.diffusion(1e6)?, square.fix(&["x0"], 0.0)?);
    let (b, mut u, multigrid) = (square.load(|x, y| 1.0 + x * y)?, square.zeros()?, Multigrid::new(&a, &wall)?);
    let gmres = Gmres::new(&a).dirichlet(&wall).preconditioner(&multigrid);
    gmres.tolerance(1e-5).restart(800).max_iterations(800).solve(&b, &mut u)?;
    assert!(square.true_residual(&a, &b, &u, &fixed)? <= 1e-5);
    Ok(())
}

#[test]
fn gmres_with_a_multigrid_of_the_diffusion_solves_advection_in_one_cycle() -> Result<()> {
    let square = Square::new(&Device::cpu(), 24, 3)?;
    let (a, (fixed, walls)) = (square.operator((1.0, 1.0), [30.0, 15.0], 0.0)?, square.fix(&SIDES, 0.0)?);
    let (b, mut u) = (square.load(|x, y| 1.0 + x * y)?, square.zeros()?);
    let multigrid = Multigrid::new(square.diffusion(1.0)?, &walls)?;
    Gmres::new(&a).dirichlet(&walls).preconditioner(&multigrid).tolerance(1e-8).max_iterations(50).solve(&b, &mut u)?;
    assert!(square.true_residual(&a, &b, &u, &fixed)? <= 1e-8);
    Ok(())
}

#[test]
fn gmres_keeps_no_second_basis_for_jacobi() -> Result<()> {
    let card = StandIn::new();
    let square = Square::new(&card.device(), 3, 2)?;
    let (a, b) = (square.operator((1.0, 1.0), [3.0, 1.0], 1.0)?, square.load(|x, y| x * y)?);
    let jacobi = Jacobi::new(a.diagonal()?)?;
    let allocations = |iterations| -> Result<_> {
        let before = card.count(Call::Allocation);
        let gmres = Gmres::new(&a).preconditioner(&jacobi).max_iterations(iterations);
        assert_fails_with(gmres.solve(&b, &mut square.zeros()?), "no convergence");
        Ok(card.count(Call::Allocation) - before)
    };
    allocations(1)?;
    assert_eq!(allocations(12)? - allocations(2)?, 10);
    Ok(())
}

/// The first load is an eigenvector at degree 1, so that only rounding is left after one iteration.
fn assert_solves_neumann(square: &Square, finish: fn(Multigrid) -> Result<Multigrid>, most: usize) -> Result<()> {
    let a = square.diffusion(1.0)?;
    let multigrid = finish(Multigrid::new(&a, None)?)?;
    let rough = a.applied_to(&square.field(|x, y| (40.0 * x * y + x).sin())?)?;
    for b in [square.load(|x, y| (PI * x).cos() * (PI * y).cos())?, rough] {
        let (mut by_cg, mut by_gmres) = (square.zeros()?, square.field(|x, _| 3.0 + x)?);
        Cg::new(&a).preconditioner(&multigrid).max_iterations(most).solve(&b, &mut by_cg)?;
        Gmres::new(&a).preconditioner(&multigrid).max_iterations(most).solve(&b, &mut by_gmres)?;
        for u in [by_cg, by_gmres] {
            assert!(square.true_residual(&a, &b, &u, &[])? <= 1e-10 && u.norm()? < 1e3, "{:?}", square.space);
        }
    }
    Ok(())
}

#[test]
fn multigrid_solves_pure_neumann_problems() -> Result<()> {
    for (cells, degree) in [1, 2, 4, 8, 16].into_iter().flat_map(|cells| (1..=4).map(move |degree| (cells, degree))) {
        assert_solves_neumann(&Square::new(&Device::cpu(), cells, degree)?, Ok, 25)?;
    }
    for device in devices() {
        assert_solves_neumann(&Square::new(&device, 2, 2)?, Ok, 25)?;
    }
    on_ranks(3, |ranks| assert_solves_neumann(&Square::on(&ranks, &Device::cpu(), 4, 2).unwrap(), Ok, 25).unwrap());
    Ok(())
}

#[operator(
    input(u, restriction = dofs, basis = shape),
    output(v, restriction = dofs, basis = shape),
    geometry(x, restriction = nodes, basis = map),
)]
fn plane_strain(#[grad(u)] du: SMatrix<2, 2>, #[grad(v)] dv: &mut SMatrix<2, 2>) {
    *dv = du + du.transpose() + du.trace() * SMatrix::<2, 2>::identity();
}

fn assert_solves_loose_solid(finish: fn(Multigrid) -> Result<Multigrid>) -> Result<()> {
    for (cells, degree) in [(1, 2), (4, 1), (5, 3)] {
        let square = Square::new(&Device::cpu(), cells, degree)?;
        let space = Space::new(square.space.mesh(), degree, 2)?;
        let Elements { dofs, shape, nodes, map, .. } = space.cells()?;
        let a =
            Composite::from(PlaneStrain { dofs, shape, nodes, map, x: square.coordinates()? }.build(&square.device)?);
        let b = a.applied_to(&Vector::from_slice(a.device(), &space.interpolate(|[x, y, _]| [x * y, x.exp()])?)?)?;
        let mut u = Vector::zeros(a.device(), b.len())?;
        Cg::new(&a).preconditioner(&finish(Multigrid::new(&a, None)?)?).max_iterations(30).solve(&b, &mut u)?;
        assert!(square.true_residual(&a, &b, &u, &[])? <= 1e-10 && u.norm()? < 1e3);
    }
    Ok(())
}

#[test]
fn multigrid_solves_for_a_solid_that_nothing_holds() -> Result<()> {
    assert_solves_loose_solid(Ok)
}

#[cfg(feature = "faer")]
#[test]
fn cholesky_solves_a_singular_last_level() -> Result<()> {
    for (cells, degree, most) in [(1, 1, 1), (4, 1, 1), (16, 1, 1), (5, 3, 20)] {
        assert_solves_neumann(&Square::new(&Device::cpu(), cells, degree)?, Multigrid::cholesky, most)?;
    }
    assert_solves_loose_solid(Multigrid::cholesky)
}

#[test]
fn multigrid_warns_of_an_unsymmetric_operator_only() -> Result<()> {
    let square = Square::new(&Device::cpu(), 4, 3)?;
    let (_, walls) = square.fix(&SIDES, 1.0)?;
    for (k, wind, count) in [((1.0, 1.0), 0.01, 1), ((1e-30, 1e-30), 1e-30, 1), ((1.0, 1e9), 0.0, 0)] {
        let a = square.operator(k, [wind, 0.0], 0.0)?;
        let (multigrid, warnings) = warnings_of(|| Multigrid::new(&a, &walls));
        multigrid?;
        assert_eq!(warnings.len(), count, "{warnings:?}");
        assert!(warnings.iter().all(|warning| warning.contains("not symmetric")));
    }
    Ok(())
}

#[operator(
    input(u, restriction = dofs, basis = shape),
    output(v, restriction = dofs, basis = shape),
    geometry(x, restriction = nodes, basis = map),
)]
fn saddle(#[interp(u)] u: SVector<2>, #[interp(v)] v: &mut SVector<2>) {
    *v = SVector::new([u[0] + u[1], u[0]]);
}

#[test]
fn a_failure_at_a_saddle_point_names_the_first_free_zero_on_the_diagonal() -> Result<()> {
    for device in devices() {
        let square = Square::new(&device, 2, 1)?;
        let space = Space::new(square.space.mesh(), 1, 2)?;
        let Elements { dofs, shape, nodes, map, .. } = space.cells()?;
        let a = Saddle { dofs, shape, nodes, map, x: square.coordinates()? }.build(&device)?;
        let b = a.applied_to(&Vector::from_slice(&device, &space.interpolate(|[x, y, _]| [1.0 + x, x - y])?)?)?;
        let (jacobi, first) = (Jacobi::new(a.diagonal()?)?, Dirichlet::zero(&device, b.len(), &[1])?);
        let zeros = Vector::zeros(&device, b.len())?;
        let gmres = Gmres::new(&a).preconditioner(&jacobi).max_iterations(20);
        assert_fails_with(gmres.solve(&b, &mut zeros.clone()), "is zero at the free unknown 1,");
        let cg = Cg::new(&a).jacobi(&jacobi).dirichlet(&first).max_iterations(20);
        assert_fails_with(cg.solve(&b, &mut zeros.clone()), "is zero at the free unknown 3,");
    }
    Ok(())
}

/// In pure advection the zeros are sums that cancel, so rounding may leave something in their place.
#[test]
fn a_zero_on_the_diagonal_is_named_on_all_ranks_and_ghosts_are_not() {
    for (size, cells) in [(1, 4), (1, 5), (3, 5)] {
        let messages = on_ranks(size, |ranks| {
            let square = Square::on(&ranks, &Device::cpu(), cells, 1).unwrap();
            let ((_, inflow), b) = (square.fix(&["x0"], 0.0).unwrap(), square.load(|x, y| 1.0 + x * y).unwrap());
            [(0.0, 100), (1.0, 2)].map(|(k, iterations)| {
                let a = square.operator((k, k), [1.0, 0.0], 0.0).unwrap();
                let jacobi = Jacobi::new(a.diagonal().unwrap()).unwrap();
                let gmres = Gmres::new(&a).dirichlet(&inflow).preconditioner(&jacobi).max_iterations(iterations);
                gmres.solve(&b, &mut square.zeros().unwrap()).unwrap_err().to_string()
            })
        });
        let [advection, diffusion] = &messages[0];
        assert!(advection.contains("diagonal") && !diffusion.contains("diagonal"), "{messages:?}");
        assert!(messages.iter().all(|own| *own == messages[0]) && advection.contains("of rank") == (size > 1));
    }
}
