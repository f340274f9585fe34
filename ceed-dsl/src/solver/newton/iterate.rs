//! The state of a Newton solve.

use std::cell::Cell;

use super::stage::Stage;
use super::step::{NewtonStep, StepSolver};
use crate::backend::faults;
use crate::solver::dirichlet::Dirichlet;
use crate::solver::free_dofs::FreeDofs;
use crate::solver::options::Options;
use crate::{Composite, Convergence, Error, NewtonHistory, NullSpace, Result, SolverError, Vector};

/// The loosest relative residual to which an ordinary step is solved by default.
pub(super) const STEP_TOLERANCE: f64 = 1e-4;

/// A stage that takes more steps than this has moved too far for the time step's preconditioner.
const STEPS_NEARBY: usize = 4;

/// The shares of a step that are tried once the whole has failed.
pub(super) fn shorter_lengths() -> impl Iterator<Item = f64> {
    const MAX_HALVINGS: i32 = 20;
    (1..=MAX_HALVINGS).map(|halvings| 0.5_f64.powi(halvings))
}

/// How far Newton's method has come.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct NewtonProgress {
    /// The steps that have been taken.
    pub steps: usize,
    /// `‖F(u)‖` after them, as in the [history](NewtonHistory::residuals).
    pub residual: f64,
    /// How far the solve for the next step has come. None before its preconditioner is ready, and for a
    /// [step solver](crate::Newton::step_solver) of your own.
    pub linear: Option<Convergence>,
}

pub(super) struct Problem<'a> {
    pub residual: &'a Composite,
    pub stage: Option<Stage<'a>>,
    pub conditions: Dirichlet,
    /// The same unknowns, fixed at zero.
    pub step_conditions: Dirichlet,
    /// Only the last residual has to be balanced.
    pub null_space: Option<NullSpace>,
    pub step_solver: &'a StepSolver<'a>,
    pub progress: &'a dyn Fn(NewtonProgress),
    pub step_tolerance: Option<f64>,
    pub options: Options<'a>,
    /// Whether the last residual was evaluated elsewhere than at the iterate.
    pub stores_are_stale: Cell<bool>,
}

/// What is to be subtracted from the iterate.
pub(super) struct Step {
    pub vector: Vector,
    pub linear_iterations: usize,
}

impl Problem<'_> {
    pub fn free(&self) -> FreeDofs<'_> {
        FreeDofs::new(self.residual, Some(&self.conditions)).without(self.null_space.as_ref())
    }

    pub fn residual_of(&self, u: &Vector, f: &mut Vector) -> Result<()> {
        self.stores_are_stale.set(true);
        let Some(stage) = self.stage else {
            self.residual.apply(u, f)?;
            return self.free().remove_reactions(f);
        };
        let ((), fault) = faults::held_back(u.device(), || self.residual.apply(u, f))?;
        f.axpy(-1.0, stage.load)?;
        self.free().remove_reactions(f)?;
        fault.map_or(Ok(()), |fault| {
            stage.shared.fault.set(Some(fault));
            f.fill(f64::NAN)
        })
    }
}

/// `f` is the residual at `u`, and `norm` is its norm.
pub(super) struct Iterate<'a> {
    pub problem: &'a Problem<'a>,
    pub u: &'a mut Vector,
    pub f: Vector,
    pub norm: f64,
    pub history: NewtonHistory,
}

impl<'a> Iterate<'a> {
    /// The residual is not yet evaluated.
    pub fn new(problem: &'a Problem<'a>, u: &'a mut Vector) -> Result<Self> {
        let f = Vector::zeros(u.device(), u.len())?;
        Ok(Self { problem, u, f, norm: f64::NAN, history: NewtonHistory::default() })
    }

    pub fn evaluate(&mut self) -> Result<()> {
        let free = self.problem.free();
        free.update_ghosts(self.u)?;
        self.problem.residual_of(self.u, &mut self.f)?;
        self.problem.stores_are_stale.set(false);
        self.norm = free.norm(&self.f)?;
        Ok(())
    }

    /// The inner error is the step solver's failure, which Newton's method may get around.
    pub fn solve_step(
        &self,
        jacobian: &Composite,
        residual: &Vector,
        tolerance: f64,
    ) -> Result<Result<Step, SolverError>> {
        let (problem, steps) = (self.problem, self.history.step_lengths.len());
        let (conditions, null_space) = (&problem.step_conditions, problem.null_space.as_ref());
        let keeps_preconditioner =
            problem.stage.is_some_and(|stage| stage.shared.has_refreshed.replace(true) && steps < STEPS_NEARBY);
        let shift = problem.stage.map_or(0.0, |stage| stage.shift);
        let system = NewtonStep { jacobian, conditions, null_space, residual, tolerance, shift, keeps_preconditioner };
        let norm = self.history.residuals.last().copied().unwrap_or(self.norm);
        let tell = |linear| (problem.progress)(NewtonProgress { steps, residual: norm, linear });
        tell(None);
        let mut vector = Vector::zeros(residual.device(), residual.len())?;
        match (problem.step_solver)(system, &mut vector, &mut |linear| tell(Some(linear))) {
            Ok(linear_iterations) => {
                problem.free().remove_null_space(&mut vector).map(|()| Ok(Step { vector, linear_iterations }))
            }
            Err(Error::Solver(error)) => Ok(Err(error)),
            Err(error) => Err(error),
        }
    }

    /// Goes to `from - length * step`.
    pub fn move_to(&mut self, from: &Vector, length: f64, step: &Vector) -> Result<()> {
        self.u.copy_from(from)?;
        self.u.axpy(-length, step)?;
        self.evaluate()
    }

    /// A clone would keep a `u` in the application's memory from being written.
    pub fn copy_of_u(&self) -> Result<Vector> {
        let mut copy = Vector::zeros(self.u.device(), self.u.len())?;
        copy.copy_from(self.u)?;
        Ok(copy)
    }

    pub fn has_steps_left(&self) -> bool {
        self.history.step_lengths.len() < self.problem.options.max_iterations
    }

    pub fn record_step(&mut self, length: f64, linear_iterations: usize) {
        self.history.residuals.push(self.norm);
        self.history.step_lengths.push(length);
        self.history.linear_iterations.push(linear_iterations);
    }

    /// Leaves the stores at `u`, and returns the history.
    pub fn finish(&mut self) -> Result<NewtonHistory> {
        if self.problem.stores_are_stale.get() {
            self.problem.residual_of(self.u, &mut self.f)?;
        }
        Ok(std::mem::take(&mut self.history))
    }

    pub fn fail<T>(&mut self, cause: impl Into<String>) -> Result<T> {
        Err(SolverError::Newton { cause: cause.into(), history: self.finish()? }.into())
    }
}
