//! GMRES, Newton's method, and the programs that use derived Jacobians.

#[path = "../../../examples/elasticity.rs"]
#[expect(dead_code, reason = "the tests call `run`, not `main`")]
pub mod elasticity;
#[path = "../../../examples/inverse.rs"]
#[expect(dead_code, reason = "the tests call `run`, not `main`")]
mod inverse;

use ceed_dsl::prelude::*;
use ceed_dsl::{Error, NewtonHistory, SolverError};
use ceed_dsl_tests::devices;
use clap::Parser;

/// `-(k(u) u')' + wind u'`, whose conductivity is `1 + steepness u`.
#[operator(
    input(u, restriction = dofs, basis = shape),
    output(v, restriction = dofs, basis = shape),
    store(seen),
    geometry(x, restriction = nodes, basis = map),
)]
fn transport(
    #[interp(u)] u: f64,
    #[grad(u)] du: f64,
    #[param] steepness: f64,
    #[param] wind: f64,
    #[value(seen)] seen: &mut f64,
    #[interp(v)] v: &mut f64,
    #[grad(v)] dv: &mut f64,
) {
    *seen = u;
    *v = wind * du;
    *dv = (1.0 + steepness * u) * du;
}

/// On `[0, 1]`, from `u = 0` to `u = 1`.
fn rod(device: &Device, steepness: f64, wind: f64) -> (Space, Operator<Transport>, Dirichlet) {
    let mesh = Mesh::unit_box(Topology::Line, &[6]).unwrap();
    let space = Space::new(&mesh, 5, 1).unwrap();
    let Elements { dofs, shape, nodes, map, .. } = space.cells().unwrap();
    let x = Vector::from_slice(device, mesh.coordinates()).unwrap();
    let operator = Transport { dofs, shape, nodes, map, x, steepness, wind, seen: Store::new() }.build(device).unwrap();
    let ends = ["x0", "x1"].map(|end| space.dofs_on(&mesh.boundary_group(end).unwrap()).unwrap()[0]);
    let ends = Dirichlet::new(device, space.num_dofs(), &ends, &[0.0, 1.0]).unwrap();
    (space, operator, ends)
}

#[test]
fn gmres_solves_advection_with_and_without_restarts() {
    for device in devices() {
        let (space, operator, ends) = rod(&device, 0.0, 3.0);
        let zero = Vector::zeros(&device, space.num_dofs()).unwrap();
        let jacobian = operator.linearize(&zero).unwrap();
        let jacobi = Jacobi::new(jacobian.diagonal().unwrap()).unwrap();
        let gmres = Gmres::new(&jacobian).dirichlet(&ends);
        for (gmres, most) in [(gmres.clone(), 29), (gmres.clone().preconditioner(&jacobi).restart(20), 1000)] {
            let mut u = zero.clone();
            let done = gmres.solve(&zero, &mut u).unwrap();
            assert!(done.residual <= 1e-10 && done.iterations <= most, "{done:?}");
            let error =
                space.l2_error(&u.to_vec().unwrap(), |[x, ..]| [(3.0 * x).exp_m1() / 3.0_f64.exp_m1()]).unwrap();
            assert!(error < 1e-7, "{error}");
        }
        let mut nan = zero.clone();
        nan.fill(f64::NAN).unwrap();
        let spoilt = Jacobi::new(nan.clone()).unwrap();
        for (gmres, rhs, start) in
            [(&gmres, &nan, &zero), (&gmres, &zero, &nan), (&gmres.clone().preconditioner(&spoilt), &zero, &zero)]
        {
            let outcome = gmres.solve(rhs, &mut start.clone());
            assert!(matches!(outcome, Err(Error::Solver(SolverError::NotFinite { .. }))), "{outcome:?}");
        }
        let stopped = gmres.max_iterations(3).solve(&zero, &mut zero.clone());
        assert!(matches!(stopped, Err(Error::Solver(SolverError::NotConverged { iterations: 3, .. }))));
        assert!(Gmres::new(&operator).solve(&zero, &mut zero.clone()).unwrap_err().to_string().contains("not linear"));
    }
}

#[test]
fn newton_converges_quadratically_and_leaves_the_stores_at_its_solution() {
    for device in devices() {
        let (space, operator, ends) = rod(&device, 3.0, 0.0);
        let mut u = Vector::from_slice(&device, &space.interpolate(|[x, ..]| [x]).unwrap()).unwrap();
        let residuals = Newton::new(&operator).dirichlet(&ends).tolerance(1e-12).solve(&mut u).unwrap().residuals;
        let relative: Vec<_> = residuals.iter().map(|residual| residual / residuals[0]).collect();
        assert!((4..=7).contains(&relative.len()), "{relative:?}");
        assert!(relative.windows(2).all(|pair| pair[1] <= (2.0 * pair[0] * pair[0]).max(1e-12)), "{relative:?}");
        let error = space.l2_error(&u.to_vec().unwrap(), |[x, ..]| [((1.0 + 15.0 * x).sqrt() - 1.0) / 3.0]).unwrap();
        assert!(error < 1e-5, "{error}");
        let seen = || operator.bindings().seen.get().unwrap().to_vec().unwrap();
        let left = seen();
        operator.applied_to(&u).unwrap();
        assert_eq!(left, seen());
    }
}

#[test]
fn a_step_solver_gets_the_chosen_tolerance_and_can_fail_in_its_own_words() {
    let (space, operator, ends) = rod(&Device::cpu(), 3.0, 0.0);
    let newton = || Newton::new(&operator).dirichlet(&ends);
    let mut u = Vector::zeros(&Device::cpu(), space.num_dofs()).unwrap();
    let outcome = newton()
        .step_tolerance(0.25)
        .step_solver(|system, _| Err(SolverError::Other(format!("no way to {}", system.tolerance).into()).into()))
        .solve(&mut u);
    assert!(
        matches!(&outcome, Err(Error::Solver(SolverError::Newton { cause, .. })) if cause.ends_with("no way to 0.25")),
        "{outcome:?}"
    );
    let outcome = newton().step_tolerance(-1.0).solve(&mut u);
    assert!(matches!(outcome, Err(Error::Solver(SolverError::Tolerance { .. }))));
}

/// Undamped, Newton's method for `atan u = target` diverges from afar.
#[operator(input(u), output(v), data(target), store(seen))]
fn angle(#[value(u)] u: f64, #[value(target)] target: f64, #[value(seen)] seen: &mut f64, #[value(v)] v: &mut f64) {
    *seen = u;
    *v = u.atan() - target;
}

/// The result, the solution and what was stored.
fn solve_angle(
    device: &Device,
    target: f64,
    start: f64,
    max_iterations: usize,
) -> (ceed_dsl::Result<NewtonHistory>, f64, f64) {
    let [target, mut u] = [target, start].map(|value| Vector::from_slice(device, &[value]).unwrap());
    let angle = Angle { target, seen: Store::new() }.build(device).unwrap();
    let newton = Newton::new(&angle).max_iterations(max_iterations);
    let newton = newton.step_solver(|system, step| {
        Ok(Gmres::new(system.jacobian).max_iterations(2).solve(system.residual, step)?.iterations)
    });
    (newton.solve(&mut u), u.sum().unwrap(), angle.bindings().seen.get().unwrap().sum().unwrap())
}

#[test]
fn the_line_search_reaches_a_distant_root() {
    for device in devices() {
        let (history, u, _) = solve_angle(&device, 0.0, 10.0, 50);
        assert!(history.unwrap().step_lengths.iter().any(|&length| length < 1.0) && u.abs() < 1e-9, "{u}");
    }
}

#[test]
fn failures_carry_the_history_and_keep_the_stores_with_the_iterate() {
    for device in devices() {
        for (target, start, steps, expected) in
            [(0.0, 10.0, 1, "ran out"), (2.0, 0.0, 500, "no share of the step"), (0.0, f64::NAN, 50, "NaN")]
        {
            let (result, u, seen) = solve_angle(&device, target, start, steps);
            let Err(Error::Solver(SolverError::Newton { cause, history, .. })) = result else { panic!("{result:?}") };
            assert!(cause.contains(expected), "{cause}");
            assert_eq!(history.residuals.len(), history.step_lengths.len() + 1);
            assert_eq!(u.total_cmp(&seen), std::cmp::Ordering::Equal);
        }
    }
}

#[test]
fn a_lightly_loaded_beam_bends_as_timoshenko_s() {
    let options =
        elasticity::Options::parse_from("elasticity --cells 1 --traction 1e-5 --preconditioner jacobi".split(' '));
    // 4 t L³ from bending, and 3.12 t L from shear.
    let expected = -1e-5 * (500.0 + 15.6);
    for device in devices() {
        let summary = elasticity::run(&options, &(&device).into()).unwrap();
        assert!((summary.deflection / expected - 1.0).abs() < 0.06, "{} on {device}", summary.deflection);
    }
}

#[test]
fn a_heavily_loaded_beam_bends_less_than_a_linear_one() {
    let summary = elasticity::run(
        &Parser::parse_from("elasticity --cells 1 --traction 0.003".split(' ')),
        &(&Device::cpu()).into(),
    )
    .unwrap();
    assert!((-1.5..-1.2).contains(&summary.deflection), "{}", summary.deflection);
}

#[test]
fn adjoint_gradients_recover_the_coefficient() {
    let run = |line: &str, device: &Device| inverse::run(&Parser::parse_from(line.split(' ')), device).unwrap();
    let summary = run("inverse --cells 5 --steps 80", &Device::cpu());
    assert!(summary.misfit < 1e-6 && summary.error < 0.02, "{} and {}", summary.misfit, summary.error);
    let expected = run("inverse --cells 2 --steps 3", &Device::cpu_simd_levels(1).unwrap().pop().unwrap()).misfit;
    for device in devices() {
        let misfit = run("inverse --cells 2 --steps 3", &device).misfit;
        assert!((misfit / expected - 1.0).abs() < 1e-6, "{misfit} on {device}");
    }
}
