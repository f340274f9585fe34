//! Singular systems whose null space is declared.

use std::f64::consts::PI;

use ceed_dsl::prelude::*;
use ceed_dsl::{BlockPreconditioner, Error, Minres, NullSpace, Result, SolverError};
use ceed_dsl_tests::on_ranks;

use super::flows::{Flow, assert_close, assert_refused, norm, scalar, square, true_residual, with_empty_rank};

/// The sum of the owned entries of a space, over all ranks.
fn total(space: &Space, x: &Vector) -> Result<f64> {
    let mut owned = x.clone();
    space.halo().clear_ghosts(&mut owned)?;
    Ok(space.halo().ranks().sum([owned.to_vec()?[space.range()].iter().sum()])?[0])
}

/// The load of `-Δu = f` for `u = cos πx cos πy`, plus `mean`. Interpolation leaves a small mean of its own.
fn neumann(mesh: &Mesh, mean: f64) -> Result<(Space, Composite, Vector, NullSpace)> {
    let (device, space) = (Device::cpu(), Space::new(mesh, 3, 1)?);
    let f = space.interpolate(|[x, y, _]| [2.0 * PI * PI * (PI * x).cos() * (PI * y).cos() + mean])?;
    let load = scalar(&space, [0.0, 0.0, 1.0], &device)?.applied_to(&Vector::from_slice(&device, &f)?)?;
    let (laplacian, constants) = (scalar(&space, [1.0, 0.0, 0.0], &device)?, NullSpace::constants(&space, &device)?);
    Ok((space, laplacian, load, constants))
}

#[test]
fn each_solver_finds_the_neumann_solution_that_sums_to_zero() -> Result<()> {
    let whole = square(Topology::Triangle, 6)?;
    let solve = |mesh: &Mesh| -> Result<()> {
        let (space, a, b, constants) = neumann(mesh, 0.0)?;
        let (constants, jacobi) = (constants.removed_from_load(), Jacobi::new(a.diagonal()?)?);
        let exact = |[x, y, _]: [f64; 3]| (PI * x).cos() * (PI * y).cos();
        let at_nodes = Vector::from_slice(a.device(), &space.interpolate(|x| [exact(x)])?)?;
        let (mean, multigrid) =
            (total(&space, &at_nodes)? / space.halo().global_len()? as f64, Multigrid::new(&a, None)?);
        for solver in 0..4 {
            let mut start = vec![5.0; b.len()];
            space.halo().ghosts().for_each(|ghost| start[ghost] = 1e9);
            let x = &mut Vector::from_slice(a.device(), &start)?;
            match solver {
                0 => Cg::new(&a).null_space(&constants).jacobi(&jacobi).solve(&b, x),
                1 => Cg::new(&a).null_space(&constants).preconditioner(&multigrid).max_iterations(20).solve(&b, x),
                2 => Minres::new(&a).null_space(&constants).preconditioner(&jacobi).solve(&b, x),
                _ => Gmres::new(&a).null_space(&constants).preconditioner(&multigrid).solve(&b, x),
            }?;
            assert!(total(&space, x)?.abs() < 1e-11);
            assert!(space.l2_error(&x.to_vec()?, |x| [exact(x) - mean])? < 5e-4);
        }
        Ok(())
    };
    solve(&whole)?;
    on_ranks(3, |ranks| solve(&with_empty_rank(&whole, &ranks)?)).into_iter().collect()
}

#[test]
fn a_net_source_is_refused_unless_it_is_to_be_removed() -> Result<()> {
    let (_, a, b, constants) = neumann(&square(Topology::Quad, 4)?, 3.0)?;
    let (zeros, mean) = (Vector::zeros(a.device(), b.len())?, b.sum()? / b.len() as f64);
    let (mut refused, mut x) = (zeros.clone(), zeros.clone());
    let Err(Error::Solver(SolverError::Unbalanced { share, .. })) =
        Cg::new(&a).null_space(&constants).solve(&b, &mut refused)
    else {
        panic!("the load has a mean");
    };
    assert!((share - mean * (b.len() as f64).sqrt() / b.norm()?).abs() < 1e-10);
    Cg::new(&a).null_space(&constants.clone().removed_from_load()).solve(&b, &mut x)?;
    assert_eq!(x.to_vec()?, refused.to_vec()?);
    let balanced: Vec<_> = b.to_vec()?.iter().map(|value| value - mean).collect();
    assert_close(&a.applied_to(&x)?.to_vec()?, &balanced, 1e-9);

    Minres::new(&a).null_space(&constants).solve(&Vector::from_slice(a.device(), &balanced)?, &mut zeros.clone())?;
    assert_refused(Gmres::new(&a).null_space(&constants).solve(&constants.vectors()[0], &mut x), "1.0e0 of its load");
    Cg::new(&a).null_space(&constants).solve(&zeros, &mut x)?;
    assert_eq!(x.norm()?, 0.0);
    Ok(())
}

#[test]
fn the_range_of_an_unsymmetric_operator_is_not_that_of_its_transpose() -> Result<()> {
    let (space, _, _, constants) = neumann(&square(Topology::Quad, 3)?, 0.0)?;
    let (device, mut exact) = (Device::cpu(), space.interpolate(|[x, y, _]| [x * x + y.sin()])?);
    let mean = exact.iter().sum::<f64>() / exact.len() as f64;
    exact.iter_mut().for_each(|value| *value -= mean);
    let a = scalar(&space, [1.0, 4.0, 0.0], &device)?;
    let (mut b, mut x) = (a.applied_to(&Vector::from_slice(&device, &exact)?)?, Vector::zeros(&device, exact.len())?);
    assert!(b.sum()? > 1.0);
    let gmres = Gmres::new(&a).null_space(&constants).restart(200);
    gmres.solve(&b, &mut x)?;
    assert_close(&x.to_vec()?, &exact, 1e-8);
    b.axpy(-b.dot(&constants.vectors()[0])?, &constants.vectors()[0])?;
    assert_refused(gmres.solve(&b, &mut x), "has no solution");
    Ok(())
}

#[test]
fn an_enclosed_flow_has_a_pressure_that_sums_to_zero() -> Result<()> {
    let whole = square(Topology::Quad, 6)?;
    let solve = |mesh: &Mesh| -> Result<()> {
        let flow = Flow::new(mesh, &Device::cpu())?;
        let (stokes, b) = (flow.stokes(1.0, 0.0, 1.0)?, flow.zeros()?);
        let constants = NullSpace::constants(&flow.pressure, &flow.device)?;
        let sliding = || Dirichlet::on(&flow.velocity).slip("x0").slip("x1").slip("y0");
        let lid = |inflow: f64| {
            sliding().fix("y1", move |[x, ..]| [x * (1.0 - x), -inflow * x * (1.0 - x)]).build(&flow.device)
        };
        for (walls, leaks) in [(flow.cavity()?, false), (lid(0.0)?, false), (lid(1e-3)?, true)] {
            let (blocks, mut x) = (flow.finish(BlockPreconditioner::triangular(&stokes, &walls), 0.5)?, flow.wave()?);
            let done =
                Gmres::new(&stokes).dirichlet(&walls).null_space(&constants).preconditioner(&blocks).solve(&b, &mut x);
            if leaks {
                assert_refused(done, "has no solution");
                continue;
            }
            assert!(done?.iterations < 100 && true_residual(&stokes, &walls, &b, &x)? < 1.1e-10);
            assert!(total(&flow.pressure, &x)?.abs() < 1e-11);
        }
        Ok(())
    };
    solve(&whole)?;
    on_ranks(3, |ranks| solve(&with_empty_rank(&whole, &ranks)?)).into_iter().collect()
}

#[test]
fn newton_keeps_to_the_null_space_with_any_step_solver() -> Result<()> {
    let flow = Flow::new(&square(Topology::Quad, 4)?, &Device::cpu())?;
    let (walls, constants) = (flow.cavity()?, NullSpace::constants(&flow.pressure, &flow.device)?);
    let newton = |leak: f64, declares: bool| -> Result<_> {
        let flow = &flow;
        Ok(Newton::new(flow.navier_stokes(leak)?).dirichlet(&walls).null_space(&constants).step_solver(
            move |system, step| {
                let blocks = BlockPreconditioner::triangular(system.jacobian, system.conditions)
                    .block(flow.velocity.range(), |block, _| Jacobi::new(block.diagonal()?))
                    .block_of(flow.mass(0.5)?, flow.pressure.range(), |mass, _| Jacobi::new(mass.diagonal()?))
                    .build()?;
                let gmres = Gmres::new(system.jacobian).dirichlet(system.conditions).tolerance(system.tolerance);
                let gmres = gmres.null_space(system.null_space.filter(|_| declares)).preconditioner(&blocks);
                Ok(gmres.restart(200).solve(system.residual, step)?.iterations)
            },
        ))
    };
    let (equations, mut solutions) = (flow.navier_stokes(0.0)?, Vec::new());
    for declares in [true, false] {
        let mut u = flow.wave()?;
        assert!(newton(0.0, declares)?.solve(&mut u)?.step_lengths.len() <= 8);
        let residual = walls.lift(&flow.stokes(0.0, 0.0, 0.0)?, &equations.applied_to(&u)?)?;
        assert!(norm(&equations, residual)? < 1e-8 && total(&flow.pressure, &u)?.abs() < 1e-11);
        solutions.push(u.to_vec()?);
    }
    assert_close(&solutions[0], &solutions[1], 1e-6);
    assert_refused(newton(1e-3, true)?.solve(&mut flow.zeros()?), "has no solution");
    Ok(())
}

#[test]
fn a_free_solid_far_from_the_origin_neither_moves_nor_turns() -> Result<()> {
    let mesh = square(Topology::Quad, 3)?.mapped(1, |[x, y, _]| [x + 1e3, y - 2e3, 0.0])?;
    let flow = Flow::new(&mesh, &Device::cpu())?;
    let (solid, modes) = (flow.stokes(1.0, 0.1, 1.0)?, NullSpace::rigid_body_modes(&flow.velocity, &flow.device)?);
    let strained = flow.velocity.interpolate(|[x, y, _]| [(x - 1e3) * (y + 2e3), (y + 2e3).powi(2)])?;
    let (b, mut x) = (solid.applied_to(&Vector::from_slice(&flow.device, &strained)?)?, flow.zeros()?);
    Minres::new(&solid).null_space(&modes).solve(&b, &mut x)?;
    assert_close(&solid.applied_to(&x)?.to_vec()?, &b.to_vec()?, 1e-9);
    for mode in [|_| [1.0, 0.0], |_| [0.0, 1.0], |[x, y, _]: [f64; 3]| [-y - 2e3, x - 1e3]] {
        assert!(x.dot(&Vector::from_slice(&flow.device, &flow.velocity.interpolate(mode)?)?)?.abs() < 1e-10);
    }
    let cube = Space::new(&Mesh::unit_box(Topology::Tet, &[1, 1, 1])?, 1, 3)?;
    assert_eq!(NullSpace::rigid_body_modes(&cube, &flow.device)?.vectors().len(), 6);
    assert_refused(NullSpace::rigid_body_modes(&flow.pressure, &flow.device), "has 2 components, and the space 1");
    Ok(())
}

#[test]
fn vectors_that_are_no_null_space_are_refused() -> Result<()> {
    let (space, a, b, constants) = neumann(&square(Topology::Quad, 3)?, 1.0)?;
    let (device, x) = (a.device(), &mut b.clone());
    assert_refused(constants.union(&constants), "vector 1 is zero, or a combination");
    assert_refused(NullSpace::new(&[Vector::from_slice(device, &[f64::NAN])?], None), "NaN");
    let short = NullSpace::new(&[Vector::from_slice(device, &[1.0])?], None)?;
    assert_refused(Cg::new(&a).null_space(&short).solve(&b, x), "the null space has length 1");
    let walls = Dirichlet::on(&space).fix("x0", |_| [0.0]).build(device)?;
    assert_refused(Cg::new(&a).dirichlet(&walls).null_space(&constants).solve(&b, x), "moves a fixed unknown");
    let (regular, lenient) = (scalar(&space, [1.0, 0.0, 1e-2], device)?, constants.removed_from_load());
    assert_refused(Cg::new(&regular).null_space(&lenient).solve(&b, x), "does not take vector 0 to zero");
    Ok(())
}
