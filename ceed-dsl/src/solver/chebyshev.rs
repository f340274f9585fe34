//! Chebyshev iteration, as a smoother or as a preconditioner.

use std::time::Duration;

use super::checks::{check_preconditioner, check_square};
use super::dirichlet::Dirichlet;
use super::jacobi::Jacobi;
use super::preconditioner::{Preconditioner, check_refresh};
use super::report::{Report, Stopwatch};
use super::smoother::Smoother;
use crate::{Composite, Device, Halo, LinearOperator, Result, Vector};

const LANCZOS_STEPS: usize = 15;

/// A few [`Jacobi`] steps with the weights of a Chebyshev polynomial, as an approximate inverse of
/// an operator that is symmetric and positive definite.
///
/// The polynomials are those of the fourth kind, which need only the top of the spectrum. Applying it
/// never waits for the device.
#[derive(Debug)]
pub struct Chebyshev<A> {
    operator: A,
    smoother: Smoother,
    setup: Duration,
}

impl<A: LinearOperator> Chebyshev<A> {
    /// Of degree 3, on the unknowns that `conditions` leave free. Finding the spectrum takes 15 applies.
    pub fn new<'a>(operator: A, jacobi: Jacobi, conditions: impl Into<Option<&'a Dirichlet>>) -> Result<Self> {
        let (smoother, setup) = prepare(&operator, jacobi, conditions.into())?;
        Ok(Self { operator, smoother, setup })
    }

    /// The number of Jacobi steps, at least one. All but the first apply the operator.
    pub fn degree(mut self, degree: usize) -> Self {
        self.smoother.degree = degree.max(1);
        self
    }

    /// The estimate of the largest eigenvalue of the Jacobi-preconditioned operator.
    pub fn largest_eigenvalue(&self) -> f64 {
        self.smoother.largest_eigenvalue
    }

    /// Improves `x` as a solution for `rhs`, with an apply for each step.
    pub fn smooth(&self, rhs: &Vector, x: &mut Vector) -> Result<()> {
        self.smoother.smooth(&self.operator, rhs, x)
    }
}

fn prepare(
    operator: &dyn LinearOperator,
    jacobi: Jacobi,
    conditions: Option<&Dirichlet>,
) -> Result<(Smoother, Duration)> {
    check_square(operator)?;
    check_preconditioner(operator, &jacobi)?;
    conditions.map_or(Ok(()), |conditions| conditions.check(operator))?;
    let watch = Stopwatch::start(operator.device())?;
    Ok((Smoother::new(operator, jacobi, conditions, 3, LANCZOS_STEPS)?, watch.elapsed()?))
}

impl Preconditioner for Chebyshev<Composite> {
    fn refresh(&mut self, operator: &Composite) -> Result<()> {
        check_refresh(self, operator)?;
        let (watch, mut jacobi) = (Stopwatch::start(operator.device())?, self.smoother.jacobi().clone());
        jacobi.refresh(operator)?;
        self.smoother.refresh(operator, jacobi, LANCZOS_STEPS)?;
        (self.operator, self.setup) = (operator.clone(), watch.elapsed()?);
        Ok(())
    }

    fn report(&self) -> Result<Report> {
        Report::of(format!("Chebyshev of degree {}", self.smoother.degree), self, self.setup)
    }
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
        self.smoother.start(&self.operator, input, output)
    }

    fn halo(&self) -> Option<&Halo> {
        self.operator.halo()
    }

    fn is_fixed_matrix(&self) -> bool {
        true
    }
}
