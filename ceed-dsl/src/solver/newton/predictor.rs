//! Brings a start to its Dirichlet values.
//!
//! Setting only the fixed unknowns puts their whole change into one layer of cells, which may turn those
//! inside out. A step along the Jacobian at the start spreads the change over the domain.

use super::iterate::{Iterate, STEP_TOLERANCE, Step, shorter_lengths};
use crate::{Result, SolverError, Vector};

/// Sets the fixed unknowns of the iterate, and evaluates it. Returns the iterate from before, if it differed.
pub(super) fn impose(iterate: &mut Iterate) -> Result<Option<Vector>> {
    let (free, start) = (iterate.problem.free(), iterate.copy_of_u()?);
    free.impose(iterate.u)?;
    iterate.evaluate()?;
    let distance = free.solution_norm(&excess(iterate, &start)?)?;
    // A projection moves even a vector that satisfies the constraints, by rounding.
    let rounding = free
        .ties()
        .map_or(Ok(0.0), |_| free.solution_norm(&start).map(|norm| 64.0 * start.precision().epsilon() * norm))?;
    Ok((distance > rounding && distance.is_finite()).then_some(start))
}

/// Steps from `start` to the Dirichlet values, if that beats the iterate, which has them imposed and a
/// finite residual. Returns the length of the step.
pub(super) fn improve(iterate: &mut Iterate, start: &Vector) -> Result<Option<f64>> {
    let (imposed, imposed_norm) = (iterate.copy_of_u()?, iterate.norm);
    if let (_, Ok(step)) = predict(iterate, start)? {
        arrive(iterate, start, &step)?;
        if iterate.norm < imposed_norm {
            iterate.record_step(1.0, step.linear_iterations);
            return Ok(Some(iterate.problem.free().solution_norm(&step.vector)?));
        }
    }
    iterate.u.copy_from(&imposed)?;
    iterate.evaluate()?;
    Ok(None)
}

/// Steps from `start` to the Dirichlet values, where imposing them gives NaN. A step that gives NaN too is
/// halved, and the next one goes on from there. Returns the length of the last step.
pub(super) fn approach(iterate: &mut Iterate, mut start: Vector) -> Result<f64> {
    const CAUSE: &str = "the first residual holds NaN or an infinity, and steps towards the Dirichlet values";
    loop {
        if !iterate.has_steps_left() {
            return iterate.fail(format!("{CAUSE} ran out"));
        }
        let (predicted_norm, step) = predict(iterate, &start)?;
        if iterate.history.step_lengths.is_empty() {
            iterate.history.residuals[0] = predicted_norm;
        }
        let step = match step {
            Ok(step) => step,
            Err(error) => return iterate.fail(format!("{CAUSE} failed: {error}")),
        };
        arrive(iterate, &start, &step)?;
        if iterate.norm.is_finite() {
            iterate.record_step(1.0, step.linear_iterations);
            return iterate.problem.free().solution_norm(&step.vector);
        }
        let mut lengths = shorter_lengths();
        let length = loop {
            let Some(length) = lengths.next() else {
                iterate.u.copy_from(&start)?;
                iterate.evaluate()?;
                return iterate.fail(format!("{CAUSE} give NaN however short they are"));
            };
            iterate.move_to(&start, length, &step.vector)?;
            if iterate.norm.is_finite() {
                break length;
            }
        };
        iterate.record_step(length, step.linear_iterations);
        start.copy_from(iterate.u)?;
    }
}

/// What imposing the conditions takes away from `u`.
fn excess(iterate: &Iterate, u: &Vector) -> Result<Vector> {
    let mut excess = u.clone();
    iterate.problem.conditions.impose(&mut excess)?;
    excess.axpby(1.0, u, -1.0)?;
    Ok(excess)
}

/// The norm of the linearised residual at the Dirichlet values, and the step from `start` that cancels it.
fn predict(iterate: &Iterate, start: &Vector) -> Result<(f64, Result<Step, SolverError>)> {
    let (problem, excess) = (iterate.problem, excess(iterate, start)?);
    let (jacobian, mut residual) = (problem.residual.linearize(start)?, Vector::zeros(start.device(), start.len())?);
    problem.residual_of(start, &mut residual)?;
    // Where the residual has had a fault, so would the Jacobian.
    if problem.free().norm(&residual)?.is_finite() {
        residual.axpy(-1.0, &jacobian.applied_to(&excess)?)?;
    }
    problem.free().remove_reactions(&mut residual)?;
    let norm = problem.free().norm(&residual)?;
    if !norm.is_finite() {
        return Ok((norm, Err(SolverError::NotFinite { part: "the residual", iterations: 0, hint: None })));
    }
    let mut step = iterate.solve_step(&jacobian, &residual, problem.step_tolerance.unwrap_or(STEP_TOLERANCE))?;
    if let Ok(step) = &mut step {
        step.vector.axpy(1.0, &excess)?;
    }
    Ok((norm, step))
}

/// Takes a whole step, and lands on the Dirichlet values without rounding.
fn arrive(iterate: &mut Iterate, start: &Vector, step: &Step) -> Result<()> {
    iterate.u.copy_from(start)?;
    iterate.u.axpy(-1.0, &step.vector)?;
    iterate.problem.free().impose(iterate.u)?;
    iterate.evaluate()
}
