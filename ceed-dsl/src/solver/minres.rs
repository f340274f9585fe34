//! The minimal residual method.

use std::mem::swap;

use super::checks::finite;
use super::krylov::{KrylovMethod, Run, SINGULAR_HINT, System, Workspace, solve_methods};
use super::options::{Options, option_methods};
use crate::{LinearOperator, Result, SolverError, Vector};

const PRECONDITIONER_HINT: &str = "MINRES needs a preconditioner that is one fixed, symmetric and positive definite \
    matrix; solve with `Gmres` if it is block-triangular or has an iterative solve inside";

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

option_methods!(Minres, relative to "the [right-hand side](crate::Convergence::residual)");
solve_methods!(Minres);

impl<'a> Minres<'a> {
    /// With no preconditioner, a tolerance of 1e-10 and at most 10,000 iterations.
    pub fn new(operator: &'a dyn LinearOperator) -> Self {
        Self { operator, preconditioner: None, options: Options::new(10_000) }
    }

    /// Preconditions by one fixed matrix that is symmetric and positive definite, though the operator is not.
    ///
    /// A solve warns through `log` if it turns out to vary from one apply to the next, or not to be symmetric.
    pub fn preconditioner(self, inverse: &'a dyn LinearOperator) -> Self {
        Self { preconditioner: Some(inverse), ..self }
    }

    pub(super) fn of(System { operator, preconditioner, options }: System<'a>) -> Self {
        Self { operator, preconditioner, options }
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
        if finite("the preconditioner's result", product, iterations)? <= 0.0 {
            let hint = Some(PRECONDITIONER_HINT.to_owned());
            return Err(SolverError::Breakdown { part: "the preconditioner", product, iterations, hint }.into());
        }
        v.scale(product.sqrt().recip())?;
        z.scale(product.sqrt().recip())?;
        Ok(product.sqrt())
    }

    /// Compares `n · M v` with `v · M n` for the preconditioner `M` and a random `n`. `z` is `M v`, and `v · z` is 1.
    ///
    /// A preconditioner of the user's may well be fixed without saying so.
    fn is_one_symmetric_matrix(&self, [v, z]: [&Vector; 2]) -> Result<bool> {
        let (Some(inverse), free) = (self.preconditioner, self.system().free()) else {
            return Ok(true);
        };
        let (mut noise, mut result) = (free.noise(v.device(), v.len())?, self.system().zeros()?);
        free.project_residual(&mut noise)?;
        inverse.apply(&noise, &mut result)?;
        free.keep(&mut result)?;
        let [forth, back, square] = free.sum([noise.dot(z)?, v.dot(&result)?, noise.dot(&result)?])?;
        Ok((forth - back).abs()
            <= 1e-5 * (forth.abs() + back.abs()) + v.precision().choose(1e-5, 1e-10) * square.abs().sqrt())
    }
}

impl KrylovMethod for Minres<'_> {
    fn system(&self) -> System<'_> {
        System { operator: self.operator, preconditioner: self.preconditioner, options: self.options }
    }

    /// Lanczos' method makes the operator tridiagonal, and plane rotations make that triangular.
    fn iterate(&self, run: &mut Run, x: &mut Vector, r: &mut Vector, work: &mut Workspace) -> Result<()> {
        let (system, free) = (self.system(), self.system().free());
        let [v, last_v, z, applied, direction, last_direction] = system.cleared(&mut work.vectors)?;
        v.copy_from(r)?;
        // The residual's norm in the preconditioner's inner product, with a sign.
        let mut left = self.normalise(v, z, run.iterations)?;
        if run.iterations == 0 && !run.is_rough && !self.is_one_symmetric_matrix([v, z])? {
            let hint = format!("the preconditioner varies or is not symmetric; {PRECONDITIONER_HINT}");
            log::warn!("{hint}");
            run.hint = Some(hint);
        }
        let (mut beta, mut rotations, mut matrix_norm) = (0.0, [(1.0, 0.0); 2], 0.0_f64);
        let (mut step_length, mut residual) = (0.0, 1.0);
        while run.goes_on(step_length, residual)? {
            self.operator.apply(z, applied)?;
            free.constrain_result(applied)?;
            last_v.axpby(1.0, applied, -beta)?;
            let alpha = finite("the operator's result", free.dot(z, last_v)?, run.iterations)?;
            last_v.axpy(-alpha, v)?;
            swap(v, last_v);

            let [(older_cos, older_sin), (cos, sin)] = rotations;
            let (above, pivot) = (cos * older_cos * beta + sin * alpha, cos * alpha - sin * older_cos * beta);
            last_direction.axpby(1.0, z, -older_sin * beta)?;
            last_direction.axpy(-above, direction)?;
            swap(direction, last_direction);

            beta = self.normalise(v, z, run.iterations)?;
            matrix_norm = matrix_norm.max(alpha.hypot(beta));
            let diagonal = pivot.hypot(beta);
            if diagonal <= x.precision().epsilon() * matrix_norm {
                (run.has_stalled, run.hint) = (true, Some(SINGULAR_HINT.to_owned()));
                return Ok(());
            }
            let (cos, sin) = (pivot / diagonal, beta / diagonal);
            rotations = [rotations[1], (cos, sin)];
            direction.scale(1.0 / diagonal)?;
            x.axpy(cos * left * run.unit, direction)?;
            // The tolerance is for the plain norm, so the residual itself is followed too.
            r.axpby(-sin * cos * left, v, sin * sin)?;
            let [moved, rest] = free.sum([direction.dot(direction)?, r.dot(r)?])?.map(f64::sqrt);
            (step_length, residual, left) = ((cos * left).abs() * moved, rest, -sin * left);
            run.iterations += 1;
        }
        Ok(())
    }
}
