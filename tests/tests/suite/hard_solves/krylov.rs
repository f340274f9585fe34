//! `Ok` from CG, MINRES or GMRES means a true residual at the tolerance, or at the floor that rounding sets.

use std::f64::consts::PI;

use ceed_dsl::prelude::*;
use ceed_dsl::{Convergence, Error, Minres, Result, SolverError};
use ceed_dsl_tests::{devices, on_ranks};

use super::{SIDES, Square, assert_fails_with};

#[derive(Clone, Copy, Debug)]
enum Method {
    Cg,
    JacobiCg,
    MultigridCg,
    JacobiMinres,
    JacobiGmres,
    MultigridGmres,
}

const METHODS: [Method; 6] = [
    Method::Cg,
    Method::JacobiCg,
    Method::MultigridCg,
    Method::JacobiMinres,
    Method::JacobiGmres,
    Method::MultigridGmres,
];

impl Method {
    fn solve(
        self,
        a: &Composite,
        fixed: &Dirichlet,
        b: &Vector,
        u: &mut Vector,
        tolerance: f64,
    ) -> Result<Convergence> {
        let cg = Cg::new(a).dirichlet(fixed).tolerance(tolerance);
        let gmres = Gmres::new(a).dirichlet(fixed).tolerance(tolerance).restart(200).max_iterations(600);
        match self {
            Self::Cg => cg.solve(b, u),
            Self::JacobiCg => cg.jacobi(&Jacobi::new(a.diagonal()?)?).solve(b, u),
            Self::MultigridCg => cg.max_iterations(100).preconditioner(&Multigrid::new(a, fixed)?).solve(b, u),
            Self::JacobiMinres => Minres::new(a)
                .dirichlet(fixed)
                .tolerance(tolerance)
                .preconditioner(&Jacobi::new(a.diagonal()?)?)
                .solve(b, u),
            Self::JacobiGmres => gmres.preconditioner(&Jacobi::new(a.diagonal()?)?).solve(b, u),
            Self::MultigridGmres => gmres.max_iterations(100).preconditioner(&Multigrid::new(a, fixed)?).solve(b, u),
        }
    }
}

#[test]
fn a_neumann_load_with_a_mean_is_an_error_however_small_the_mean_or_large_the_start() -> Result<()> {
    for (dofs, degree) in [(16, 1), (49, 3)] {
        let square = Square::of(&Mesh::distorted_box(Topology::Quad, degree, dofs)?, &Device::cpu(), degree)?;
        let (a, (_, none)) = (square.diffusion(1.0)?, square.fix(&[], 0.0)?);
        let balanced = a.applied_to(&square.field(|x, y| (PI * x).cos() + y * y)?)?;
        for (mean, start) in [(5.0, 0.0), (0.3, 0.0), (1e-2, 0.0), (1e-5, 0.0), (1e-7, 0.0), (1e-2, 1e12), (1.0, 1e20)]
        {
            let mut b = square.load(|_, _| mean)?;
            b.axpy(1.0, &balanced)?;
            for method in METHODS {
                let outcome = method.solve(&a, &none, &b, &mut square.field(|_, _| start)?, 1e-10);
                assert!(matches!(outcome, Err(Error::Solver(_))), "{method:?}, {degree}, {mean}, {start}: {outcome:?}");
            }
        }
    }
    Ok(())
}

#[test]
fn a_tiny_load_is_solved_from_a_large_start() -> Result<()> {
    for (device, cells) in devices().into_iter().zip([8, 2]) {
        let square = Square::new(&device, cells, 2)?;
        let (a, (fixed, walls)) = (square.diffusion(1.0)?, square.fix(&SIDES, 0.0)?);
        for (method, load) in METHODS.into_iter().flat_map(|method| [(method, 1e-12), (method, 1e-40)]) {
            let (b, mut u) = (square.load(|_, _| load)?, square.field(|x, y| 1e3 * (1.0 + x * y))?);
            let done = method.solve(&a, &walls, &b, &mut u, 1e-10)?;
            let residual = square.true_residual(&a, &b, &u, &fixed)?;
            assert!(
                residual <= 1e-10 && (done.residual - residual).abs() < 2e-13,
                "{method:?}: {residual:e}, {done:?}"
            );
        }
    }
    Ok(())
}

#[test]
fn a_tolerance_below_rounding_ends_at_the_floor() -> Result<()> {
    for (device, cells) in devices().into_iter().zip([6, 2]) {
        let square = Square::new(&device, cells, 2)?;
        let (a, (fixed, walls)) = (square.diffusion(1.0)?, square.fix(&SIDES, 0.0)?);
        for (method, tolerance) in METHODS.into_iter().flat_map(|method| [(method, 1e-18), (method, 0.0)]) {
            for scale in [1.0, 1e-120] {
                let (b, mut u) = (square.load(|x, y| scale * (1.0 + x * y))?, square.zeros()?);
                let done = method.solve(&a, &walls, &b, &mut u, tolerance);
                let done = done
                    .unwrap_or_else(|error| panic!("{method:?} to {tolerance:e} at {scale:e} on {device}: {error}"));
                let residual = square.true_residual(&a, &b, &u, &fixed)?;
                assert!(residual < 1e-13 && done.residual > 0.2 * residual, "{method:?}: {residual:e}, {done:?}");
            }
        }
    }
    Ok(())
}

#[operator(
    input(u, restriction = dofs, basis = shape),
    output(v, restriction = dofs, basis = shape),
    geometry(x, restriction = nodes, basis = map),
)]
fn stiff_half(#[grad(u)] du: SVector<2>, #[interp(x)] x: SVector<2>, #[param] k: f64, #[grad(v)] dv: &mut SVector<2>) {
    *dv = if x[0] > 0.5 { k * du } else { du };
}

/// The stiff half touches no wall, and so raises the floor in proportion to its stiffness.
fn floating(square: &Square, k: f64) -> Result<Composite> {
    let Elements { dofs, shape, nodes, map, .. } = square.space.cells()?;
    let local = StiffHalf { dofs, shape, nodes, map, x: square.coordinates()?, k }.build(&square.device)?;
    Composite::from(local).distributed(square.space.halo())
}

#[test]
fn a_high_contrast_ends_at_its_floor_until_that_nears_the_load() -> Result<()> {
    let square = Square::new(&Device::cpu(), 4, 2)?;
    let ((fixed, wall), b) = (square.fix(&["x0"], 0.0)?, square.load(|x, y| 1.0 + x * y)?);
    for method in [Method::JacobiCg, Method::MultigridCg, Method::JacobiGmres, Method::MultigridGmres] {
        for contrast in [1e5, 1e7, 1e9] {
            let (a, mut u) = (floating(&square, contrast)?, square.zeros()?);
            // The second solve starts at the floor.
            for _ in 0..2 {
                let done = method.solve(&a, &wall, &b, &mut u, 1e-10);
                let residual = square.true_residual(&a, &b, &u, &fixed)?;
                let is_honest = done.as_ref().is_ok_and(|done| (done.residual / residual - 1.0).abs() < 0.5);
                assert!(residual < 1e-13 * contrast && is_honest, "{method:?}, {contrast:e}: {residual:e}, {done:?}");
            }
        }
        assert!(method.solve(&floating(&square, 1e14)?, &wall, &b, &mut square.zeros()?, 1e-10).is_err());
    }
    Ok(())
}

/// Here the leap along the null space is short, and the floor after it is only just above the tolerance.
#[test]
fn a_mean_just_above_the_tolerance_does_not_pass_as_rounding() -> Result<()> {
    let square = Square::of(&Mesh::distorted_box(Topology::Quad, 1, 9)?, &Device::cpu(), 1)?;
    let (a, (_, none)) = (square.diffusion(1.0)?, square.fix(&[], 0.0)?);
    let (balanced, unit) = (a.applied_to(&square.field(|x, y| (3.0 * x).cos() + y * y)?)?, square.load(|_, _| 1.0)?);
    for (method, step) in METHODS.into_iter().flat_map(|method| (0..8).map(move |step| (method, step))) {
        let mut b = balanced.clone();
        b.axpy(2e-9 * 1.5_f64.powi(step), &unit)?;
        let outcome = method.solve(&a, &none, &b, &mut square.zeros()?, 1e-10);
        assert!(!outcome.as_ref().is_ok_and(|done| done.residual > 1e-10), "{method:?}, {step}: {outcome:?}");
    }
    Ok(())
}

#[test]
fn a_load_that_the_fixed_values_balance_is_solved() -> Result<()> {
    let square = Square::new(&Device::cpu(), 4, 2)?;
    let (a, (_, wall), mut exact) = (square.diffusion(1.0)?, square.fix(&["x0"], 0.7)?, square.zeros()?);
    wall.impose(&mut exact)?;
    // What is left of the load after lifting is rounding alone.
    let mut b = square.zeros()?;
    a.assemble()?.apply(&exact, &mut b)?;
    for method in METHODS {
        let mut u = square.zeros()?;
        method.solve(&a, &wall, &b, &mut u, 1e-10)?;
        u.axpy(-1.0, &exact)?;
        assert!(u.norm()? < 1e-13, "{method:?}");
    }
    Ok(())
}

#[test]
fn no_load_gives_zero_and_an_absolute_tolerance_stops_early() -> Result<()> {
    let square = Square::new(&Device::cpu(), 4, 2)?;
    let (a, (fixed, walls)) = (square.diffusion(1.0)?, square.fix(&SIDES, 0.0)?);
    for method in METHODS {
        let mut u = square.field(|x, _| 1e9 * x)?;
        let done = method.solve(&a, &walls, &square.zeros()?, &mut u, 1e-10)?;
        assert_eq!((done.iterations, done.residual, u.norm()?), (0, 0.0, 0.0));
    }
    let (b, mut u) = (square.load(|x, y| 1.0 + x * y)?, square.zeros()?);
    Cg::new(&a).dirichlet(&walls).absolute_tolerance(1e-3 * super::free_norm(&b, &fixed)?).solve(&b, &mut u)?;
    assert!((1e-6..1e-3).contains(&square.true_residual(&a, &b, &u, &fixed)?));
    assert_fails_with(Gmres::new(&a).absolute_tolerance(-1.0).solve(&b, &mut u), "the tolerance must be");
    Ok(())
}

#[test]
fn all_ranks_reach_the_same_verdict() {
    let verdicts = on_ranks(3, |ranks| -> Result<_> {
        let square = Square::on(&ranks, &Device::cpu(), 4, 2)?;
        let ((fixed, wall), b) = (square.fix(&["x0"], 0.0)?, square.load(|x, y| 1.0 + x * y)?);
        let (a, mut verdicts) = (floating(&square, 1e6)?, Vec::new());
        for method in [Method::JacobiCg, Method::JacobiGmres] {
            let mut u = square.field(|x, y| 1e3 * (1.0 + x * y))?;
            verdicts.push(format!("{:?}", method.solve(&a, &wall, &b, &mut u, 1e-14)?));
            assert!(square.true_residual(&a, &b, &u, &fixed)? < 3e-7);
        }
        let (neumann, (_, none)) = (square.diffusion(1.0)?, square.fix(&[], 0.0)?);
        for method in [Method::JacobiCg, Method::MultigridCg] {
            verdicts.push(method.solve(&neumann, &none, &b, &mut square.zeros()?, 1e-10).unwrap_err().to_string());
        }
        Ok(verdicts)
    });
    let verdicts: Vec<_> = verdicts.into_iter().map(Result::unwrap).collect();
    assert!(verdicts.iter().all(|verdict| *verdict == verdicts[0]), "{verdicts:?}");
}

/// Moves each entry one place on. GMRES gains nothing on it until its last iteration.
#[operator(input(u, restriction = from), output(v, restriction = to))]
fn shift(#[value(u)] u: f64, #[value(v)] v: &mut f64) {
    *v = u;
}

#[test]
fn gmres_that_stalls_or_runs_out_mentions_restart() -> Result<()> {
    let device = Device::cpu();
    let ring = |offsets: [u32; 5]| Restriction::from_offsets(1, 1, 5, Components::Blocked, &offsets);
    let a = Shift { from: ring([0, 1, 2, 3, 4])?, to: ring([1, 2, 3, 4, 0])? }.build(&device)?;
    let (b, mut x) = (Vector::from_slice(&device, &[1.0, 0.0, 0.0, 0.0, 0.0])?, Vector::zeros(&device, 5)?);
    let stalled = Gmres::new(&a).restart(4).solve(&b, &mut x);
    assert!(matches!(stalled, Err(Error::Solver(SolverError::NotConverged { iterations: 4, .. }))), "{stalled:?}");
    assert_fails_with(stalled, "a larger `restart`");
    assert_eq!(Gmres::new(&a).restart(5).solve(&b, &mut x)?.iterations, 5);
    assert_eq!(x.to_vec()?, [0.0, 0.0, 0.0, 0.0, 1.0]);

    let square = Square::new(&device, 4, 2)?;
    let (a, (_, wall)) = (square.diffusion(1e6)?, square.fix(&["x0"], 0.0)?);
    let gmres = Gmres::new(&a).dirichlet(&wall).restart(3).max_iterations(90);
    assert_fails_with(gmres.solve(&square.load(|_, _| 1.0)?, &mut square.zeros()?), "a larger `restart`");
    Ok(())
}
