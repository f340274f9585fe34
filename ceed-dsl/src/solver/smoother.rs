//! The steps of a Chebyshev iteration, on an operator that the caller keeps.

use std::f64::consts::PI;
use std::sync::Mutex;

use super::dirichlet::Dirichlet;
use super::free_dofs::FreeDofs;
use super::jacobi::Jacobi;
use super::{spectrum, zero_diagonal};
use crate::backend::gpu::lock;
use crate::{LinearOperator, Precision, Result, Vector, memory};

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
    /// Those of the polynomial that was last applied, as shares of the bound on the spectrum.
    roots: Vec<f64>,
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
        let work = Work { roots: roots(degree)?, applied: zeros()?, scaled: (!is_fused).then(zeros).transpose()? };
        Ok(Self { jacobi, conditions: conditions.cloned(), largest_eigenvalue, degree, work: work.into() })
    }

    /// Turns to another operator on the same vectors, with a `jacobi` of the same kind. Collective.
    pub fn refresh(&mut self, operator: &dyn LinearOperator, jacobi: Jacobi, lanczos_steps: usize) -> Result<()> {
        let free = FreeDofs::new(operator, self.conditions.as_ref());
        (self.jacobi, self.largest_eigenvalue) = with_largest_eigenvalue(operator, jacobi, free, lanczos_steps)?;
        Ok(())
    }

    /// The same steps for the operator in `precision`. It must have no blocks.
    pub fn to_precision(&self, precision: Precision) -> Result<Self> {
        let weights = self.jacobi.weights().expect("it has no blocks").to_precision(precision)?;
        let (own, zeros) = (lock(&self.work), || Vector::zeros(weights.device(), weights.len()));
        let scaled = own.scaled.as_ref().map(|_| zeros()).transpose()?;
        let work = Work { roots: own.roots.clone(), applied: zeros()?, scaled }.into();
        Ok(Self { jacobi: Jacobi::of_weights(weights), conditions: self.conditions.clone(), work, ..*self })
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

    /// Each step removes the error at one root of the polynomial. Unlike a recurrence, that keeps no earlier step.
    fn iterate(&self, operator: &dyn LinearOperator, rhs: &Vector, x: &mut Vector, starts_at_zero: bool) -> Result<()> {
        let Work { roots: known, applied, scaled } = &mut *lock(&self.work);
        if known.len() != self.degree {
            *known = roots(self.degree)?;
        }
        let free = FreeDofs::new(operator, self.conditions.as_ref());
        for (round, root) in known.iter().enumerate() {
            let (factor, is_zero) = (1.0 / (root * SAFETY * self.largest_eigenvalue), starts_at_zero && round == 0);
            if !is_zero {
                operator.apply(x, applied)?;
            }
            let Some(scaled) = scaled else {
                let weights = self.jacobi.weights().expect("the steps are fused");
                match is_zero {
                    true => x.relax_from_zero(factor, weights, rhs)?,
                    false => x.relax(factor, weights, [rhs, applied])?,
                }
                continue;
            };
            if is_zero {
                x.fill(0.0)?;
                applied.copy_from(rhs)?;
            } else {
                applied.axpby(1.0, rhs, -1.0)?;
            }
            free.constrain_result(applied)?;
            self.jacobi.apply(applied, scaled)?;
            free.constrain_step(scaled)?;
            x.axpy(factor, scaled)?;
        }
        Ok(())
    }
}

/// Those of the polynomial on `[0, 1]`, in Leja's order: each is as far as it can be from those before it, which keeps
/// the iterates and their rounding errors small.
fn roots(degree: usize) -> Result<Vec<f64>> {
    let root = |n: usize| (PI * n as f64 / (2.0 * degree as f64 + 1.0)).sin().powi(2);
    // Each with the logarithm of the product of its distances.
    let mut roots = memory::collect((1..=degree).rev().map(|n| (root(n), 0.0)))?;
    for next in 1..degree {
        let last = roots[next - 1].0;
        roots[next..].iter_mut().for_each(|(root, distance)| *distance += (*root - last).abs().ln());
        let farthest = (next..degree).max_by(|&a, &b| f64::total_cmp(&roots[a].1, &roots[b].1));
        roots.swap(next, farthest.unwrap_or(next));
    }
    memory::collect(roots.into_iter().map(|(root, _)| root))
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
