//! The minimal residual method.

use std::mem::swap;

use super::checks::{finite, positive};
use super::krylov::{self, Convergence, KrylovMethod, Run, SINGULAR_HINT, System};
use super::options::{Options, option_methods};
use crate::{LinearOperator, Result, Vector};

/// MINRES, for a symmetric operator that need not be definite, such as that of a saddle point.
///
/// Unlike GMRES it keeps a few vectors only, and never restarts. `Ok` means that the true residual meets
/// the tolerance, or has reached the floor that rounding sets.
///
/// ```
/// # use ceed_dsl::{Device, Jacobi, Minres, Vector};
/// # let device = Device::cpu();
/// # let operator = Jacobi::new(Vector::from_slice(&device, &[1.0, -0.5, 0.25])?)?;
/// let rhs = Vector::from_slice(&device, &[1.0, 2.0, 4.0])?;
/// let mut x = Vector::zeros(&device, 3)?;
/// assert!(Minres::new(&operator).solve(&rhs, &mut x)?.residual <= 1e-10);
/// # Ok::<(), ceed_dsl::Error>(())
/// ```
#[derive(Clone)]
#[must_use = "nothing is solved until `solve` is called"]
pub struct Minres<'a> {
    operator: &'a dyn LinearOperator,
    preconditioner: Option<&'a dyn LinearOperator>,
    options: Options<'a>,
}

option_methods!(Minres, relative to "the [right-hand side](Convergence::residual)");

impl<'a> Minres<'a> {
    /// With no preconditioner, a tolerance of 1e-10 and at most 10,000 iterations.
    pub fn new(operator: &'a dyn LinearOperator) -> Self {
        Self { operator, preconditioner: None, options: Options::new(10_000) }
    }

    /// Preconditions by one fixed matrix that is symmetric and positive definite, though the operator is not.
    pub fn preconditioner(self, inverse: &'a dyn LinearOperator) -> Self {
        Self { preconditioner: Some(inverse), ..self }
    }

    /// Solves `A x = rhs`, starting from `x`.
    ///
    /// After [`SolverError::NotConverged`](crate::SolverError::NotConverged), `x` holds the last iterate.
    pub fn solve(&self, rhs: &Vector, x: &mut Vector) -> Result<Convergence> {
        self.solve_with_progress(rhs, x, |_| ())
    }

    /// Like [`solve`](Self::solve), and calls `progress` at the start and after each iteration.
    pub fn solve_with_progress(
        &self,
        rhs: &Vector,
        x: &mut Vector,
        mut progress: impl FnMut(Convergence),
    ) -> Result<Convergence> {
        krylov::solve(self, rhs, x, &mut progress)
    }

    /// Preconditions `v` into `z`, and scales both so that their product is 1. Returns the length that `v` had.
    fn normalise(&self, v: &mut Vector, z: &mut Vector, iterations: usize) -> Result<f64> {
        let free = self.system().free();
        free.project_residual(v)?;
        match self.preconditioner {
            Some(inverse) => inverse.apply(v, z)?,
            None => z.copy_from(v)?,
        }
        free.constrain_step(z)?;
        free.clear_ghosts(z)?;
        let [product, square] = free.sum(v.dot_and_square(z)?)?;
        if finite("the operator's result", square, iterations)? == 0.0 {
            return Ok(0.0);
        }
        positive("the preconditioner", "the preconditioner's result", product, iterations)?;
        v.scale(product.sqrt().recip())?;
        z.scale(product.sqrt().recip())?;
        Ok(product.sqrt())
    }
}

impl KrylovMethod for Minres<'_> {
    fn system(&self) -> System<'_> {
        System { operator: self.operator, preconditioner: self.preconditioner, options: self.options }
    }

    /// Lanczos' method makes the operator tridiagonal, and plane rotations make that triangular.
    fn iterate(&self, run: &mut Run, x: &mut Vector, r: &mut Vector) -> Result<()> {
        let (system, free) = (self.system(), self.system().free());
        let (mut v, mut last_v, mut z, mut applied) = (r.clone(), system.zeros()?, system.zeros()?, system.zeros()?);
        let (mut direction, mut last_direction) = (system.zeros()?, system.zeros()?);
        // The residual's norm in the preconditioner's inner product, with a sign.
        let mut left = self.normalise(&mut v, &mut z, run.iterations)?;
        let (mut beta, mut rotations, mut matrix_norm) = (0.0, [(1.0, 0.0); 2], 0.0_f64);
        let (mut step_length, mut residual) = (0.0, 1.0);
        while run.goes_on(step_length, residual)? {
            self.operator.apply(&z, &mut applied)?;
            free.constrain_result(&mut applied)?;
            last_v.axpby(1.0, &applied, -beta)?;
            let alpha = finite("the operator's result", free.dot(&z, &last_v)?, run.iterations)?;
            last_v.axpy(-alpha, &v)?;
            swap(&mut v, &mut last_v);

            let [(older_cos, older_sin), (cos, sin)] = rotations;
            let (above, pivot) = (cos * older_cos * beta + sin * alpha, cos * alpha - sin * older_cos * beta);
            last_direction.axpby(1.0, &z, -older_sin * beta)?;
            last_direction.axpy(-above, &direction)?;
            swap(&mut direction, &mut last_direction);

            beta = self.normalise(&mut v, &mut z, run.iterations)?;
            matrix_norm = matrix_norm.max(alpha.hypot(beta));
            let diagonal = pivot.hypot(beta);
            if diagonal <= f64::EPSILON * matrix_norm {
                (run.has_stalled, run.hint) = (true, Some(SINGULAR_HINT.to_owned()));
                return Ok(());
            }
            let (cos, sin) = (pivot / diagonal, beta / diagonal);
            rotations = [rotations[1], (cos, sin)];
            direction.scale(1.0 / diagonal)?;
            x.axpy(cos * left * run.unit, &direction)?;
            // The tolerance is for the plain norm, so the residual itself is followed too.
            r.axpby(-sin * cos * left, &v, sin * sin)?;
            let [moved, rest] = free.sum([direction.dot(&direction)?, r.dot(r)?])?.map(f64::sqrt);
            (step_length, residual, left) = ((cos * left).abs() * moved, rest, -sin * left);
            run.iterations += 1;
        }
        Ok(())
    }
}
