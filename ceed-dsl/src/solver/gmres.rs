//! Restarted, flexible GMRES.

use super::checks::finite;
use super::krylov::{KrylovMethod, Run, SINGULAR_HINT, System, Workspace, solve_methods};
use super::options::{Options, option_methods};
use crate::{LinearOperator, Result, Vector};

/// A cycle that takes less than this share off the residual leaves the next one the same start.
const LEAST_GAIN: f64 = 1e-12;
/// A cycle that has left less than this share of the residual may end early, if rounding holds it up.
const AMPLE_GAIN: f64 = 1e-8;

/// Restarted, flexible GMRES, for any square operator.
///
/// The preconditioner acts from the right. `Ok` means that the true residual meets the tolerance, or has
/// reached the floor that rounding sets.
///
/// ```
/// # use ceed_dsl::prelude::*;
/// # fn solve(advection: &Composite, inflow: &Dirichlet, rhs: &Vector, x: &mut Vector) -> ceed_dsl::Result<()> {
/// let jacobi = Jacobi::new(advection.diagonal()?)?;
/// Gmres::new(advection).dirichlet(inflow).preconditioner(&jacobi).restart(100).solve(rhs, x)?;
/// # Ok(())
/// # }
/// ```
#[derive(Clone)]
#[must_use = "nothing is solved until `solve` is called"]
pub struct Gmres<'a> {
    operator: &'a dyn LinearOperator,
    preconditioner: Option<&'a dyn LinearOperator>,
    restart: usize,
    options: Options<'a>,
}

option_methods!(Gmres, relative to "the [right-hand side](crate::Convergence::residual)");
solve_methods!(Gmres);

impl<'a> Gmres<'a> {
    /// With no preconditioner, a tolerance of 1e-10, at most 10,000 iterations, and a restart
    /// after every 50.
    pub fn new(operator: &'a dyn LinearOperator) -> Self {
        Self { operator, preconditioner: None, restart: 50, options: Options::new(10_000) }
    }

    /// Preconditions by an approximate inverse such as a [`Jacobi`](crate::Jacobi). It may have an iterative
    /// solve inside, as [`Multigrid`](crate::Multigrid) has.
    pub fn preconditioner(mut self, inverse: &'a dyn LinearOperator) -> Self {
        self.preconditioner = Some(inverse);
        self
    }

    /// The iterations between restarts, at least one. Each keeps a vector, and a second one unless the
    /// preconditioner [is a fixed matrix](LinearOperator::is_fixed_matrix).
    pub fn restart(mut self, iterations: usize) -> Self {
        self.restart = iterations.max(1);
        self
    }

    pub(super) fn of(System { operator, preconditioner, options }: System<'a>) -> Self {
        Self { preconditioner, options, ..Self::new(operator) }
    }

    /// A step for `residual` that keeps to the conditions.
    fn precondition(&self, residual: &Vector, step: &mut Vector) -> Result<()> {
        match self.preconditioner {
            Some(inverse) => inverse.apply(residual, step)?,
            None => step.copy_from(residual)?,
        }
        let free = self.system().free();
        free.constrain_step(step)?;
        free.clear_ghosts(step)
    }

    /// Leaves the best step for the residual `r / norm` within one restart as the first of the vectors of `work`.
    /// Returns the share of the residual that it leaves.
    fn cycle(&self, run: &mut Run, r: &Vector, norm: f64, work: &mut Workspace) -> Result<f64> {
        // Of a fixed matrix's results, only the last one is kept.
        let (system, [orthonormal, preconditioned]) = (self.system(), &mut work.bases);
        let free = system.free();
        let is_flexible = self.preconditioner.is_some_and(|inverse| !inverse.is_fixed_matrix());
        let changes_directions = self.preconditioner.is_some() || free.ties().is_some();
        system.grow(orthonormal, 1)?;
        orthonormal[0].copy_from(r)?;
        orthonormal[0].scale(1.0 / norm)?;

        let ample_gain = r.precision().choose(AMPLE_GAIN.sqrt(), AMPLE_GAIN);
        let (mut fit, mut left, mut matrix_norm) = (LeastSquares::new(), 1.0, 0.0_f64);
        // The share of the residual that is left and the length of the coefficients, each time that it has halved.
        let mut path = vec![[1.0, 0.0]];
        for k in 0..self.restart.min(run.max_iterations - run.iterations) {
            system.grow(orthonormal, k + 2)?;
            let (known, rest) = orthonormal.split_at_mut(k + 1);
            let (next, mut direction) = (&mut rest[0], &known[k]);
            if changes_directions {
                let place = if is_flexible { k } else { 0 };
                system.grow(preconditioned, place + 1)?;
                self.precondition(direction, &mut preconditioned[place])?;
                direction = &preconditioned[place];
            }
            self.operator.apply(direction, next)?;
            free.constrain_result(next)?;
            let mut column = Vec::with_capacity(k + 2);
            for earlier in &*known {
                column.push(free.dot(next, earlier)?);
                next.axpy(-column[column.len() - 1], earlier)?;
            }
            let length = finite("the operator's result", free.norm(next)?, run.iterations)?;
            run.iterations += 1;
            matrix_norm = matrix_norm.hypot(length_of(&column)).hypot(length);
            left = fit.add(column, length);
            if left < 0.5 * path[path.len() - 1][0] {
                path.push([left, length_of(&fit.solve())]);
            }
            // The basis has lost its orthogonality, and only a restart gets further.
            let is_spent =
                left <= ample_gain.min(4.0 * r.precision().epsilon() * matrix_norm * path[path.len() - 1][1]);
            if left * norm <= run.goal || is_spent || length < f64::MIN_POSITIVE {
                break;
            }
            run.tell(left * norm);
            next.scale(1.0 / length)?;
        }

        run.has_stalled = left > 1.0 - LEAST_GAIN && run.iterations < run.max_iterations;

        let (coefficients, [step]) = (fit.solve(), system.cleared(&mut work.vectors)?);
        let directions = if is_flexible { &*preconditioned } else { &*orthonormal };
        for (&coefficient, direction) in coefficients.iter().zip(directions) {
            step.axpy(coefficient, direction)?;
        }
        if changes_directions && !is_flexible {
            std::mem::swap(step, &mut preconditioned[0]);
            self.precondition(&preconditioned[0], step)?;
        }
        // The steps on the way were never formed, so the coefficients stand in for their lengths.
        path.push([left, length_of(&coefficients)]);
        let scale = norm * free.norm(step)? / length_of(&coefficients).max(f64::MIN_POSITIVE);
        path.windows(2).for_each(|pair| run.note(scale * (pair[1][1] - pair[0][1]).abs(), norm * pair[1][0]));
        Ok(left)
    }
}

impl KrylovMethod for Gmres<'_> {
    fn system(&self) -> System<'_> {
        System { operator: self.operator, preconditioner: self.preconditioner, options: self.options }
    }

    fn iterate(&self, run: &mut Run, x: &mut Vector, r: &mut Vector, work: &mut Workspace) -> Result<()> {
        let (free, first_iteration) = (self.system().free(), run.iterations);
        let mut norm = 1.0;
        while run.goes_on(0.0, norm)? {
            let left = self.cycle(run, r, norm, work)?;
            let (step, applied) = (&work.vectors[0], &mut work.bases[0][0]);
            x.axpy(norm * run.unit, step)?;
            if run.is_rough && (left * norm <= run.goal || run.iterations == run.max_iterations) {
                return Ok(());
            }
            self.operator.apply(step, applied)?;
            free.constrain_result(applied)?;
            r.axpy(-norm, applied)?;
            // Rounding lets in reactions that no step removes.
            free.project_residual(r)?;
            norm = free.norm(r)?;
        }
        if run.has_stalled || run.iterations - first_iteration > self.restart {
            let (restart, fate) = (self.restart, if run.has_stalled { "has stalled" } else { "can stall" });
            run.hint = Some(format!(
                "GMRES {fate} with a restart after every {restart} iterations, so try a larger `restart` or a better \
                 preconditioner; failing that, {SINGULAR_HINT}"
            ));
        }
        Ok(())
    }
}

fn length_of(coefficients: &[f64]) -> f64 {
    coefficients.iter().fold(0.0, |length, &coefficient| f64::hypot(length, coefficient))
}

/// `min ‖e₁ - H y‖` for a Hessenberg `H` that grows by columns, kept triangular by plane rotations.
struct LeastSquares {
    columns: Vec<Vec<f64>>,
    rotations: Vec<(f64, f64)>,
    target: Vec<f64>,
}

impl LeastSquares {
    fn new() -> Self {
        Self { columns: Vec::new(), rotations: Vec::new(), target: vec![1.0] }
    }

    /// Adds a column with the entry `below` its diagonal, and returns the minimum.
    fn add(&mut self, mut column: Vec<f64>, below: f64) -> f64 {
        for (i, &(cos, sin)) in self.rotations.iter().enumerate() {
            (column[i], column[i + 1]) = (cos * column[i] + sin * column[i + 1], cos * column[i + 1] - sin * column[i]);
        }
        let last = self.columns.len();
        let (diagonal, rest) = (column[last].hypot(below), self.target[last]);
        // A singular operator adds nothing that could lower the minimum.
        if diagonal == 0.0 {
            return rest.abs();
        }
        let (cos, sin) = (column[last] / diagonal, below / diagonal);
        column[last] = diagonal;
        self.target[last] = cos * rest;
        self.target.push(-sin * rest);
        self.columns.push(column);
        self.rotations.push((cos, sin));
        (sin * rest).abs()
    }

    fn solve(&self) -> Vec<f64> {
        let mut y = self.target[..self.columns.len()].to_vec();
        for (k, column) in self.columns.iter().enumerate().rev() {
            y[k] /= column[k];
            for i in 0..k {
                y[i] -= column[i] * y[k];
            }
        }
        y
    }
}
