//! The steps of a Chebyshev iteration, on an operator that the caller keeps.

use std::sync::Mutex;

use super::dirichlet::Dirichlet;
use super::free_dofs::FreeDofs;
use super::jacobi::Jacobi;
use super::{spectrum, zero_diagonal};
use crate::backend::gpu::lock;
use crate::{LinearOperator, Result, Vector};

/// The estimate of the largest eigenvalue is too low, and one above the bound would be amplified.
const SAFETY: f64 = 1.1;

/// Jacobi steps with the weights of a Chebyshev polynomial of the fourth kind. Each method must be given the operator
/// that it was made for.
#[derive(Debug)]
pub(super) struct Smoother {
    /// Its weights are zero at the fixed unknowns and the ghosts.
    jacobi: Jacobi,
    conditions: Option<Dirichlet>,
    /// An estimate of that of the preconditioned operator.
    pub largest_eigenvalue: f64,
    /// The number of steps.
    pub degree: usize,
    work: Mutex<Work>,
}

#[derive(Debug)]
struct Work {
    step: Vector,
    applied: Vector,
    /// With blocks or constraints, room for the preconditioned residual. Otherwise a step is one pass.
    scaled: Option<Vector>,
}

impl Smoother {
    /// Collective.
    pub fn new(
        operator: &dyn LinearOperator,
        jacobi: Jacobi,
        conditions: Option<&Dirichlet>,
        degree: usize,
        lanczos_steps: usize,
    ) -> Result<Self> {
        let (free, zeros) =
            (FreeDofs::new(operator, conditions), || Vector::zeros(operator.device(), operator.input_len()));
        let (jacobi, largest_eigenvalue) = with_largest_eigenvalue(operator, jacobi, free, lanczos_steps)?;
        let is_fused = jacobi.weights().is_some() && free.ties().is_none();
        let work = Work { step: zeros()?, applied: zeros()?, scaled: (!is_fused).then(zeros).transpose()? };
        Ok(Self { jacobi, conditions: conditions.cloned(), largest_eigenvalue, degree, work: work.into() })
    }

    /// Turns to another operator on the same vectors, with a `jacobi` of the same kind. Collective.
    pub fn refresh(&mut self, operator: &dyn LinearOperator, jacobi: Jacobi, lanczos_steps: usize) -> Result<()> {
        let free = FreeDofs::new(operator, self.conditions.as_ref());
        (self.jacobi, self.largest_eigenvalue) = with_largest_eigenvalue(operator, jacobi, free, lanczos_steps)?;
        Ok(())
    }

    pub fn jacobi(&self) -> &Jacobi {
        &self.jacobi
    }

    /// Overwrites `x` with the result of the steps from zero, of which the first needs no apply.
    pub fn start(&self, operator: &dyn LinearOperator, rhs: &Vector, x: &mut Vector) -> Result<()> {
        self.iterate(operator, rhs, x, true)
    }

    /// Improves `x` as a solution for `rhs`.
    pub fn smooth(&self, operator: &dyn LinearOperator, rhs: &Vector, x: &mut Vector) -> Result<()> {
        self.iterate(operator, rhs, x, false)
    }

    /// The share of the last step that this one keeps, and its multiple of the preconditioned residual.
    fn factors(&self, round: usize) -> [f64; 2] {
        let (k, bound) = (round as f64, SAFETY * self.largest_eigenvalue);
        [(2.0 * k - 1.0).max(0.0) / (2.0 * k + 3.0), (8.0 * k + 4.0) / (2.0 * k + 3.0) / bound]
    }

    fn iterate(&self, operator: &dyn LinearOperator, rhs: &Vector, x: &mut Vector, starts_at_zero: bool) -> Result<()> {
        let Work { step, applied, scaled } = &mut *lock(&self.work);
        let free = FreeDofs::new(operator, self.conditions.as_ref());
        for round in 0..self.degree {
            let ([keep, take], is_zero) = (self.factors(round), starts_at_zero && round == 0);
            if !is_zero {
                operator.apply(x, applied)?;
            }
            let Some(scaled) = scaled else {
                let weights = self.jacobi.weights().expect("the steps are fused");
                match is_zero {
                    true => x.relax_from_zero(step, take, weights, rhs)?,
                    false => x.relax(step, [keep, take], weights, [rhs, applied], round + 1 == self.degree)?,
                }
                continue;
            };
            if round == 0 {
                // What the last call left may not be finite.
                step.fill(0.0)?;
            }
            if is_zero {
                x.fill(0.0)?;
                applied.fill(0.0)?;
            }
            applied.axpby(1.0, rhs, -1.0)?;
            free.constrain_result(applied)?;
            self.jacobi.apply(applied, scaled)?;
            free.constrain_step(scaled)?;
            step.axpby(take, scaled, keep)?;
            x.axpy(1.0, step)?;
        }
        Ok(())
    }
}

fn with_largest_eigenvalue(
    operator: &dyn LinearOperator,
    mut jacobi: Jacobi,
    free: FreeDofs,
    steps: usize,
) -> Result<(Jacobi, f64)> {
    jacobi.keep(free)?;
    let largest = spectrum::largest_eigenvalue(operator, &jacobi, free, steps)
        .map_err(|error| zero_diagonal::explain(error, operator, &jacobi, free, None))?;
    Ok((jacobi, if largest > 0.0 { largest } else { 1.0 }))
}
