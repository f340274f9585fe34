//! Newton's steps, and the line search along them.

use super::iterate::{Iterate, STEP_TOLERANCE, shorter_lengths};
use super::predictor;
use crate::solver::convergence::{ConvergenceTest, Correction};
use crate::{NewtonHistory, Result, Vector};

/// The share of the decrease that a step promises which it must deliver.
const SUFFICIENT_DECREASE: f64 = 1e-4;
/// A whole step that bends a slender body stretches it too, and the residual rises until the next
/// steps undo that. Cutting each step short would crawl.
const MAX_UPHILL_STEPS: usize = 5;
/// For a step that only has to show whether the iterate still moves.
const CONFIRMING_TOLERANCE: f64 = 1e-2;

/// The best iterate so far, and the step that leads on from it.
struct Anchor {
    u: Vector,
    norm: f64,
    step: Vector,
    steps_since: usize,
}

/// Solves from an iterate that has the Dirichlet values. `start` is the one from before, if it lacked them.
pub(super) fn solve(mut iterate: Iterate, mut start: Option<Vector>) -> Result<NewtonHistory> {
    let (problem, free) = (iterate.problem, iterate.problem.free());
    let mut length = 0.0;
    iterate.history.residuals.push(iterate.norm);
    if !iterate.norm.is_finite() {
        length = match start.take() {
            Some(start) => predictor::approach(&mut iterate, start)?,
            None => return iterate.fail("the first residual holds NaN or an infinity"),
        };
    }
    let residual_of = |u: &Vector, f: &mut Vector| problem.residual_of(u, f);
    let mut test = ConvergenceTest::new(problem.options, free, &residual_of, iterate.history.residuals[0], iterate.u)?;
    let (mut floor, mut anchor) = (0.0, None::<Anchor>);
    let cause = loop {
        let earlier = iterate.history.residuals.iter().rev().skip(1);
        let contraction = iterate.norm / earlier.fold(f64::INFINITY, |least, &norm| least.min(norm));
        let mut accepts =
            |length| test.accepts(iterate.u, &iterate.f, iterate.norm, Correction::Newton { length, contraction });
        if accepts(length)? {
            return iterate.finish();
        }
        floor = test.floor().unwrap_or(floor);
        if !iterate.has_steps_left() && iterate.norm > test.goal() {
            break "the steps ran out".to_owned();
        } else if let Some(start) = start.take().filter(|_| iterate.has_steps_left())
            && let Some(predicted) = predictor::improve(&mut iterate, &start)?
        {
            length = predicted;
            continue;
        }

        let tolerance = step_tolerance(&iterate, test.goal(), floor);
        let step = match iterate.solve_step(&problem.residual.linearize(iterate.u)?, &iterate.f, tolerance)? {
            Ok(step) => Some(step),
            Err(_) if anchor.is_some() => None,
            Err(error) => break format!("the linear solve failed: {error}"),
        };
        length = step.as_ref().map_or(Ok(f64::INFINITY), |step| free.solution_norm(&step.vector))?;
        if !iterate.has_steps_left() {
            // The step is not taken, but it may still show that the iterate is right.
            if test.accepts(iterate.u, &iterate.f, iterate.norm, Correction::Newton { length, contraction })? {
                return iterate.finish();
            }
            break "the steps ran out".to_owned();
        }
        if let (None, Some(step)) = (&anchor, &step) {
            let (u, step) = (iterate.copy_of_u()?, step.vector.clone());
            anchor = Some(Anchor { u, norm: iterate.norm, step, steps_since: 0 });
        }
        let best = anchor.as_mut().expect("without an anchor there is a step");
        let Some(share) = advance(&mut iterate, best, step.as_ref().map(|step| &step.vector))? else {
            break "no share of the step lowers the residual".to_owned();
        };
        if share < 1.0 {
            length = free.solution_norm(&best.step)?;
        }
        anchor.take_if(|best| best.is_beaten_by(iterate.norm, share));
        iterate.record_step(share, step.map_or(0, |step| step.linear_iterations));
    };

    if let Some(best) = anchor {
        iterate.u.copy_from(&best.u)?;
        iterate.evaluate()?;
    }
    if iterate.norm <= test.goal() {
        return iterate.fail(format!(
            "{cause}; the residual is small beside the first one, but the steps are not small, so there may be no root \
             nearby; if this residual is small enough, set `absolute_tolerance`"
        ));
    }
    iterate.fail(cause)
}

/// The relative residual to which the next step is solved.
fn step_tolerance(iterate: &Iterate, goal: f64, floor: f64) -> f64 {
    let (residuals, norm) = (&iterate.history.residuals, iterate.norm);
    let adaptive = match residuals[..] {
        [.., before, _] if norm <= goal && before > goal => return CONFIRMING_TOLERANCE,
        _ if norm <= goal.max(floor) => STEP_TOLERANCE,
        // Solving to the share of the residual that is left keeps the convergence quadratic.
        _ => (norm / residuals[0]).min(STEP_TOLERANCE).max(0.1 * goal.max(floor) / norm).max(1e-12),
    };
    iterate.problem.step_tolerance.unwrap_or(adaptive)
}

/// Takes the whole `step` if that is or may yet prove a gain, and otherwise goes back to `best`
/// and halves its step. Returns the share that was taken.
fn advance(iterate: &mut Iterate, best: &mut Anchor, step: Option<&Vector>) -> Result<Option<f64>> {
    if let Some(step) = step {
        iterate.u.axpy(-1.0, step)?;
        iterate.evaluate()?;
        best.steps_since += 1;
        if best.is_beaten_by(iterate.norm, 1.0) || (iterate.norm.is_finite() && best.steps_since <= MAX_UPHILL_STEPS) {
            return Ok(Some(1.0));
        }
    }
    for length in shorter_lengths() {
        iterate.move_to(&best.u, length, &best.step)?;
        if best.is_beaten_by(iterate.norm, length) {
            return Ok(Some(length));
        }
    }
    Ok(None)
}

impl Anchor {
    /// NaN, as from an inverted element, beats nothing.
    fn is_beaten_by(&self, norm: f64, length: f64) -> bool {
        norm <= (1.0 - SUFFICIENT_DECREASE * length) * self.norm
    }
}
