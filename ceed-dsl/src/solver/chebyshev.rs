//! Chebyshev iteration, as a smoother or as a preconditioner.

use std::sync::{Mutex, PoisonError};

use super::checks::{check_preconditioner, check_square};
use super::dirichlet::Dirichlet;
use super::free_dofs::FreeDofs;
use super::jacobi::Jacobi;
use super::{spectrum, zero_diagonal};
use crate::{Device, Halo, LinearOperator, Result, Vector};

/// The estimate of the largest eigenvalue is too low, and one above the bound would be amplified.
const SAFETY: f64 = 1.1;

/// A few [`Jacobi`] steps with the weights of a Chebyshev polynomial, as an approximate inverse of
/// an operator that is symmetric and positive definite.
///
/// The polynomials are those of the fourth kind, which need only the top of the spectrum. Applying it
/// never waits for the device.
#[derive(Debug)]
pub struct Chebyshev<A> {
    pub(super) operator: A,
    jacobi: Jacobi,
    pub(super) conditions: Option<Dirichlet>,
    /// Above every eigenvalue of the preconditioned operator.
    bound: f64,
    degree: usize,
    work: Mutex<Work>,
}

#[derive(Debug)]
struct Work {
    step: Vector,
    applied: Vector,
    /// With point blocks or constraints, the preconditioned residual. Otherwise Jacobi's weights, zero where fixed.
    scaled: Vector,
}

impl<A: LinearOperator> Chebyshev<A> {
    /// Of degree 3, on the unknowns that `conditions` leave free. Finding the spectrum takes 15 applies.
    pub fn new<'a>(operator: A, jacobi: Jacobi, conditions: impl Into<Option<&'a Dirichlet>>) -> Result<Self> {
        let conditions = conditions.into();
        let (bound, work) = prepare(&operator, &jacobi, conditions)?;
        Ok(Self { operator, jacobi, conditions: conditions.cloned(), bound, degree: 3, work: Mutex::new(work) })
    }

    /// The number of Jacobi steps, at least one. All but the first apply the operator.
    pub fn degree(self, degree: usize) -> Self {
        Self { degree: degree.max(1), ..self }
    }

    /// The estimate of the largest eigenvalue of the Jacobi-preconditioned operator.
    pub fn largest_eigenvalue(&self) -> f64 {
        self.bound / SAFETY
    }

    /// Improves `x` as a solution for `rhs`, with an apply for each step.
    pub fn smooth(&self, rhs: &Vector, x: &mut Vector) -> Result<()> {
        self.iterate(rhs, x, false)
    }

    fn iterate(&self, rhs: &Vector, x: &mut Vector, starts_at_zero: bool) -> Result<()> {
        let mut work = self.work.lock().unwrap_or_else(PoisonError::into_inner);
        let Work { step, applied, scaled } = &mut *work;
        let free = FreeDofs::new(&self.operator, self.conditions.as_ref());
        let is_fused = self.jacobi.weights().is_some() && free.ties().is_none();
        for round in 0..self.degree {
            let k = round as f64;
            let keep = (2.0 * k - 1.0).max(0.0) / (2.0 * k + 3.0);
            let take = (8.0 * k + 4.0) / (2.0 * k + 3.0) / self.bound;
            let is_zero = starts_at_zero && round == 0;
            if is_zero && is_fused {
                step.set_product(scaled, rhs)?;
                step.scale(take)?;
                x.copy_from(step)?;
                continue;
            } else if round == 0 {
                // What the last call left may not be finite.
                step.fill(0.0)?;
            }
            if is_zero {
                x.fill(0.0)?;
                applied.fill(0.0)?;
            } else {
                self.operator.apply(x, applied)?;
            }
            if is_fused {
                x.relax(step, [keep, take], scaled, [rhs, applied])?;
            } else {
                applied.axpby(1.0, rhs, -1.0)?;
                free.constrain_result(applied)?;
                self.jacobi.apply(applied, scaled)?;
                free.constrain_step(scaled)?;
                step.axpby(take, scaled, keep)?;
                x.axpy(1.0, step)?;
            }
        }
        Ok(())
    }
}

fn prepare(operator: &dyn LinearOperator, jacobi: &Jacobi, conditions: Option<&Dirichlet>) -> Result<(f64, Work)> {
    check_square(operator)?;
    check_preconditioner(operator, jacobi)?;
    conditions.map_or(Ok(()), |conditions| conditions.check(operator))?;
    let free = FreeDofs::new(operator, conditions);
    let largest = spectrum::largest_eigenvalue(operator, jacobi, free)
        .map_err(|error| zero_diagonal::explain(error, operator, jacobi, free, None))?;
    let zeros = || Vector::zeros(operator.device(), operator.input_len());
    let mut scaled = jacobi.weights().cloned().map_or_else(zeros, Ok)?;
    free.keep(&mut scaled)?;
    let work = Work { step: zeros()?, applied: zeros()?, scaled };
    Ok((SAFETY * if largest > 0.0 { largest } else { 1.0 }, work))
}

impl<A: LinearOperator> LinearOperator for Chebyshev<A> {
    fn device(&self) -> &Device {
        self.operator.device()
    }

    fn input_len(&self) -> usize {
        self.operator.input_len()
    }

    fn output_len(&self) -> usize {
        self.operator.input_len()
    }

    fn apply(&self, input: &Vector, output: &mut Vector) -> Result<()> {
        self.iterate(input, output, true)
    }

    fn halo(&self) -> Option<&Halo> {
        self.operator.halo()
    }

    fn is_fixed_matrix(&self) -> bool {
        true
    }
}
