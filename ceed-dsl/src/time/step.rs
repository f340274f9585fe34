//! Tries ever shorter steps until one succeeds, with all ranks deciding alike.

use super::control::{Estimate, refuse};
use super::problem::{Attempt, Interval};
use super::stepper::{Method, TimeStep, TimeStepper};
use crate::backend::faults;
use crate::operator::check_vector;
use crate::solver::AmongStages;
use crate::{DeviceError, Error, OperatorError, RanksError, Result, SolverError, Vector};

/// Why an attempt was rejected, with its estimate if that is why.
struct Rejection(Option<Estimate>, String);

impl TimeStepper<'_> {
    /// Takes one step from `u` toward the time `until`, and lands on that exactly once it is within reach. Collective.
    ///
    /// The step is tried again with a smaller size if a solve fails, if the function has a fault, if a result is not
    /// finite, or if it misses the tolerances. Once it has succeeded, the [states](crate::State) of `F` are committed.
    /// `u` comes back with its ghosts filled in.
    ///
    /// # Errors
    /// [`TimeError::StepTooShort`](crate::TimeError::StepTooShort) if the least size fails too. After any error, `u`, the
    /// states and the time are as they were.
    pub fn step(&mut self, u: &mut Vector, until: f64) -> Result<TimeStep> {
        let mut spares = std::mem::take(&mut self.spares);
        let step = spares.lend(|| self.step_with_spares(u, until));
        self.spares = spares;
        step
    }

    fn step_with_spares(&mut self, u: &mut Vector, until: f64) -> Result<TimeStep> {
        let ranks = self.problem.halo.ranks().clone();
        let mut trial = ranks.agree(self.check(u).and_then(|()| self.control.begin(self.time, until)))?;
        let Interval { start, end } = self.control.interval(&trial);
        if ranks.max([start, end])? != ranks.max([-start, -end])?.map(|least| -least) {
            return refuse("the ranks have different times or step sizes; take a size from `Ranks::max`, for one");
        }
        // The application's memory cannot be traded for ours.
        let copy = ranks.agree(u.is_pinned().then(|| u.duplicate()).transpose())?;
        let mut counts = [0; 2];
        let (interval, estimate) = loop {
            let interval = self.control.interval(&trial);
            match self.attempt(interval, u, &mut counts)? {
                Ok(estimate) => break (interval, estimate),
                Err(Rejection(estimate, cause)) => self.control.shorten(&mut trial, estimate, cause)?,
            }
        };

        let start = match copy {
            Some(copy) => u.copy_from(&self.result).map(|()| copy)?,
            None => std::mem::replace(u, self.result.clone()),
        };
        let (unused, max_growth) = match &mut self.method {
            Method::Explicit(_) => (Some(start), f64::INFINITY),
            Method::Implicit(method) => (method.remember(start, interval.size()), method.max_growth()),
        };
        if let Some(unused) = unused {
            self.result = unused;
        }
        self.control.accept(&trial, estimate, max_growth);
        (self.time, self.steps, self.is_starting) = (interval.end, self.steps + 1, false);
        let ([newton_steps, linear_iterations], error) = (counts, estimate.map(|estimate| estimate.error));
        Ok(TimeStep { size: interval.size(), rejected: trial.rejected, error, newton_steps, linear_iterations })
    }

    fn check(&self, u: &mut Vector) -> Result<()> {
        check_vector(|| "the solution".into(), u, self.result.device(), self.result.len())?;
        // A fault of the user's own earlier work then ends the step on all ranks.
        u.device().synchronize()?;
        if u.is_pinned() {
            // Once the states are committed, it is too late to find that it cannot be written.
            u.storage_mut()?;
        } else if u.storage().is_borrowed() {
            *u = u.duplicate()?;
        }
        match &self.method {
            Method::Explicit(method) if method.scheme.error_order.is_none() && self.control.tolerances.is_some() => {
                refuse(format!("{:?} has no error estimate, so give it a `step_size` and no `tolerances`", self.scheme))
            }
            Method::Implicit(_) if self.problem.limiter.is_some() => refuse("only an explicit scheme takes a limiter"),
            Method::Implicit(method) if method.newton.has_conditions() => {
                refuse("Dirichlet conditions go to the stepper, and not to its `Newton`")
            }
            _ => Ok(()),
        }
    }

    /// Leaves the solution in `self.result`, and commits the states, unless the step is rejected.
    fn attempt(
        &mut self,
        interval: Interval,
        u: &Vector,
        counts: &mut [usize; 2],
    ) -> Result<Result<Option<Estimate>, Rejection>> {
        let shared = AmongStages::default();
        let (outcome, fault) = faults::held_back(u.device(), || match self.integrate(interval, u, counts, &shared) {
            // The solvers give these up on all ranks together.
            Err(Error::Solver(error)) if is_numerical(&error) => Ok(Err(error.to_string())),
            outcome => outcome,
        })?;
        // Newton's method may have found its way around a fault in a residual.
        let fault = fault.or(shared.fault.take().filter(|_| outcome.is_err()));
        let estimate = match (self.failure(fault.map_or(Ok(()), |fault| Err(fault.into())))?, outcome) {
            (Some(fault), Err(cause)) => return Ok(Err(Rejection(None, format!("{fault}, and {cause}")))),
            (Some(cause), _) | (None, Err(cause)) => return Ok(Err(Rejection(None, cause))),
            (None, Ok(estimate)) => estimate,
        };
        if let Some(Estimate { error, .. }) = estimate.filter(|estimate| estimate.error > 1.0) {
            return Ok(Err(Rejection(estimate, format!("its error is {error:.2e} times the tolerance"))));
        } else if self.problem.has_states {
            let committed = self.problem.forces(interval.end, u)?.commit(&self.result);
            if let Some(cause) = self.failure(committed)? {
                return Ok(Err(Rejection(None, cause)));
            }
        }
        Ok(Ok(estimate))
    }

    /// The inner error is why the result is of no use.
    fn integrate(
        &mut self,
        interval: Interval,
        u: &Vector,
        counts: &mut [usize; 2],
        shared: &AmongStages,
    ) -> Result<Result<Option<Estimate>, String>> {
        let Self { method, problem, control, result, uncounted: (uncounted, count), .. } = self;
        let mut error = control.tolerances.map(|_| Vector::unset(u.device(), u.len())).transpose()?;
        let attempt = Attempt { interval, u, result, error: error.as_mut(), counts };
        let order = match method {
            Method::Explicit(method) => {
                method.attempt(problem, attempt, self.is_starting).map(|()| method.scheme.error_order.unwrap_or(0))?
            }
            Method::Implicit(method) => method.attempt(problem, attempt, shared)?,
        };
        problem.halo.update_ghosts(result)?;
        let mut squares = 0.0;
        if let Some((error, tolerances)) = error.as_mut().zip(control.tolerances) {
            error.fill_at(uncounted, 0.0)?;
            squares = error.weighted_squares([u, result], tolerances)?;
        }
        let [size, squares] = problem.halo.ranks().sum([result.norm()?, squares])?;
        if !size.is_finite() || squares.is_nan() {
            return Ok(Err("its result holds NaN or an infinity".to_owned()));
        }
        Ok(Ok(error.map(|_| Estimate { error: (squares / count.max(1.0)).sqrt(), order })))
    }

    /// The cause, if any rank has had a fault or a state that is not finite. Any other error ends the step on all.
    fn failure(&self, own: Result<()>) -> Result<Option<String>> {
        let ranks = self.problem.halo.ranks();
        let own = match own {
            Err(
                Error::Device(DeviceError::Fault { .. })
                | Error::Operator(OperatorError::StateNotFinite { .. })
                | Error::Ranks(RanksError::Elsewhere { .. }),
            ) => Ok(own),
            _ => own.map(Ok),
        };
        Ok(ranks.agree(ranks.agree(own)?).err().map(|error| error.to_string()))
    }
}

/// Whether a shorter step might not have it.
fn is_numerical(error: &SolverError) -> bool {
    use SolverError::{Breakdown, Cholesky, Lu, Newton, NotConverged, NotFinite, Other};
    matches!(
        error,
        Newton { .. }
            | NotConverged { .. }
            | NotFinite { .. }
            | Breakdown { .. }
            | Lu { .. }
            | Cholesky { .. }
            | Other(_)
    )
}
