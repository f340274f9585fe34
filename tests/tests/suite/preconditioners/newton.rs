//! How Newton's method keeps and refreshes a preconditioner, and what it tells of its progress.

use std::cell::Cell;

use ceed_dsl::Topology::Quad;
use ceed_dsl::prelude::*;
use ceed_dsl::{Ilu, Krylov, NewtonHistory, NullSpace, Preconditioner, Report, Result, SolverError};

use super::flows::{Flow, assert_close, scalar, square};

/// Counts the refreshes, and fails the one of a given number.
struct Counted<'a> {
    inverse: Ilu,
    refreshes: &'a Cell<usize>,
    failing: usize,
}

impl LinearOperator for Counted<'_> {
    fn device(&self) -> &Device {
        self.inverse.device()
    }

    fn input_len(&self) -> usize {
        self.inverse.input_len()
    }

    fn output_len(&self) -> usize {
        self.inverse.output_len()
    }

    fn apply(&self, input: &Vector, output: &mut Vector) -> Result<()> {
        self.inverse.apply(input, output)
    }
}

impl Preconditioner for Counted<'_> {
    fn refresh(&mut self, operator: &Composite) -> Result<()> {
        self.refreshes.update(|count| count + 1);
        if self.refreshes.get() == self.failing {
            return Err(SolverError::Other("it is spent".into()).into());
        }
        self.inverse.refresh(operator)
    }

    fn report(&self) -> Result<Report> {
        self.inverse.report()
    }
}

fn flow() -> Result<Flow> {
    Flow::new(&square(Quad, 8)?, &Device::cpu())
}

/// Solves from zero, and checks the residual apart from the solver.
fn solve(flow: &Flow, newton: &Newton<'_>, conditions: &Dirichlet) -> Result<(Vector, NewtonHistory)> {
    let mut state = flow.zeros()?;
    let history = newton.solve(&mut state)?;
    let mut residual = flow.zeros()?;
    conditions.constrain(&flow.navier_stokes(0.0)?).apply(&state, &mut residual)?;
    assert!(residual.norm()? <= 1e-9 * history.residuals[0], "{history:?}");
    Ok((state, history))
}

#[test]
fn one_preconditioner_serves_all_steps_until_it_fails_or_other_unknowns_are_fixed() -> Result<()> {
    let (flow, made, refreshes) = (flow()?, Cell::new(0), Cell::new(0));
    let channel = flow.channel()?;
    let narrower = channel
        .union(&Dirichlet::on(&flow.velocity).fix_component("x1", 1, |[_, y, _]| y * (1.0 - y)).build(&flow.device)?)?;
    let failing = Cell::new(0);
    let newton = Newton::new(flow.navier_stokes(0.0)?).preconditioner(Krylov::Gmres, |jacobian, conditions| {
        made.update(|count| count + 1);
        Ok(Counted { inverse: Ilu::multigrid(jacobian, conditions)?, refreshes: &refreshes, failing: failing.get() })
    });
    let newton = newton.dirichlet(&channel);
    let steps = solve(&flow, &newton, &channel)?.1.step_lengths.len();
    assert!(steps >= 3);
    assert_eq!((made.get(), refreshes.get()), (1, steps - 1));
    solve(&flow, &newton, &channel)?;
    assert_eq!((made.get(), refreshes.get()), (1, 2 * steps - 1));

    failing.set(refreshes.get() + 2);
    solve(&flow, &newton.dirichlet(&narrower), &narrower)?;
    assert_eq!(made.get(), 3);
    Ok(())
}

#[test]
fn a_preconditioner_of_the_caller_s_is_refreshed_over_load_steps() -> Result<()> {
    let (flow, refreshes, mut steps) = (flow()?, Cell::new(0), 0);
    let (equations, mut state) = (flow.navier_stokes(0.0)?, flow.zeros()?);
    let inverse = Ilu::multigrid(equations.linearize(&state)?, &flow.channel()?)?;
    let mut counted = Counted { inverse, refreshes: &refreshes, failing: 0 };
    for speed in [0.5, 1.0] {
        let inflow = Dirichlet::on(&flow.velocity).fix("x0", |[_, y, _]| [speed * y * (1.0 - y), 0.0]);
        let conditions = flow.channel()?.union(&inflow.build(&flow.device)?)?;
        let newton = Newton::new(&equations).dirichlet(&conditions).refreshing(Krylov::Gmres, &mut counted);
        steps += newton.solve(&mut state)?.step_lengths.len();
    }
    assert_eq!(refreshes.get(), steps);
    let channel = flow.channel()?;
    let at_once = Newton::new(&equations).dirichlet(&channel).preconditioner(Krylov::Gmres, |a, c| Ilu::new(a, c));
    assert_close(&state.to_vec()?, &solve(&flow, &at_once, &channel)?.0.to_vec()?, 1e-7);
    Ok(())
}

#[test]
fn a_null_space_reaches_the_steps() -> Result<()> {
    let flow = flow()?;
    let (cavity, constants) =
        (flow.cavity()?, Vector::from_slice(&flow.device, &flow.pressure.interpolate(|_| [1.0])?)?);
    let null_space = NullSpace::new(std::slice::from_ref(&constants), None)?;
    let newton = Newton::new(flow.navier_stokes(0.0)?).dirichlet(&cavity).null_space(&null_space);
    let (state, history) = solve(&flow, &newton.preconditioner(Krylov::Gmres, |a, c| Ilu::multigrid(a, c)), &cavity)?;
    assert!(state.dot(&constants)?.abs() <= 1e-10 * state.norm()?);
    assert!(history.linear_iterations.iter().all(|&count| count <= 12), "{history:?}");
    Ok(())
}

#[test]
fn every_method_tells_each_linear_iteration() -> Result<()> {
    let (device, space) = (Device::cpu(), Space::new(&square(Quad, 4)?, 2, 1)?);
    let walls = Dirichlet::on(&space).fix("x0", |[_, y, _]| [y * y]).build(&device)?;
    let laplacian = scalar(&space, [1.0, 0.0, 1.0], &device)?;
    let new = || Newton::new(&laplacian).dirichlet(&walls);
    let by_minres = new().preconditioner(Krylov::Minres, |jacobian, _| Jacobi::new(jacobian.diagonal()?));
    for newton in [new(), new().symmetric(), new().multigrid(), by_minres] {
        let mut told = Vec::new();
        let history = newton.solve_with_progress(&mut Vector::zeros(&device, space.num_dofs())?, |state| {
            told.push((state.steps, state.residual, state.linear.map(|linear| linear.iterations)));
        })?;
        let of_step = |(step, &count): (usize, &usize)| {
            let residual = history.residuals[step];
            [None].into_iter().chain((0..=count).map(Some)).map(move |iterations| (step, residual, iterations))
        };
        assert_eq!(told, history.linear_iterations.iter().enumerate().flat_map(of_step).collect::<Vec<_>>());
    }
    Ok(())
}

#[cfg(feature = "faer")]
#[test]
fn faer_solves_each_step_at_once_with_constraints_too() -> Result<()> {
    let flow = flow()?;
    let conditions = Dirichlet::on(&flow.velocity).slip("y0").tie("x1", 1).fix("y1", |_| [0.0; 2]);
    let conditions = conditions.fix("x0", |[_, y, _]| [1.0 - y, 0.0]).build(&flow.device)?;
    let (equations, mut state) = (flow.navier_stokes(0.0)?, flow.zeros()?);
    let history = Newton::new(&equations).dirichlet(&conditions).direct().solve(&mut state)?;
    assert!(
        history.linear_iterations.len() >= 3 && history.linear_iterations.iter().all(|&count| count <= 2),
        "{history:?}"
    );
    let mut iterated = flow.zeros()?;
    let newton = Newton::new(&equations).dirichlet(&conditions);
    newton.preconditioner(Krylov::Gmres, |a, c| Ilu::multigrid(a, c)).solve(&mut iterated)?;
    assert_close(&state.to_vec()?, &iterated.to_vec()?, 1e-7);
    Ok(())
}
