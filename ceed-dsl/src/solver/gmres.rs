//! Restarted, flexible GMRES.

use num_complex::Complex64;

use super::checks::finite;
use super::complex::ComplexAlgebra;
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
    is_complex: bool,
    options: Options<'a>,
}

option_methods!(Gmres, relative to "the [right-hand side](crate::Convergence::residual)");
solve_methods!(Gmres);

impl<'a> Gmres<'a> {
    /// With no preconditioner, a tolerance of 1e-10, at most 10,000 iterations, and a restart
    /// after every 50.
    pub fn new(operator: &'a dyn LinearOperator) -> Self {
        Self { operator, preconditioner: None, restart: 50, is_complex: false, options: Options::new(10_000) }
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

    /// Works in complex arithmetic, on vectors that have real and imaginary parts in turn, as those of a
    /// [complex space](crate::Space::complex) do. Without this the solution is the same, but takes more iterations.
    ///
    /// `solve` fails unless `A(i x) = i A(x)` on the unknowns that the conditions leave free. The preconditioner may be
    /// any, and each iteration keeps a second vector for it.
    pub fn complex(self) -> Self {
        Self { is_complex: true, ..self }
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
    fn cycle(
        &self,
        run: &mut Run,
        r: &Vector,
        norm: f64,
        work: &mut Workspace,
        mut complex: Option<&mut ComplexAlgebra>,
    ) -> Result<f64> {
        // Of a fixed matrix's results, only the last one is kept.
        let (system, [orthonormal, preconditioned]) = (self.system(), &mut work.bases);
        let free = system.free();
        // A fixed real matrix need not commute with `i`.
        let is_flexible = self.preconditioner.is_some_and(|inverse| self.is_complex || !inverse.is_fixed_matrix());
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
            if let Some(complex) = &mut complex {
                column = complex.orthogonalize(next, known)?;
            } else {
                for earlier in &*known {
                    column.push(free.dot(next, earlier)?.into());
                    next.axpy(-column[column.len() - 1].re, earlier)?;
                }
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
        if let Some(complex) = complex {
            complex.add(step, 1.0, &coefficients, directions)?;
            free.constrain_step(step)?;
        } else {
            coefficients.iter().zip(directions).try_for_each(|(factor, direction)| step.axpy(factor.re, direction))?;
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
        let mut complex = self.is_complex.then(|| ComplexAlgebra::new(self.operator, free)).transpose()?;
        let mut norm = 1.0;
        while run.goes_on(0.0, norm)? {
            let left = self.cycle(run, r, norm, work, complex.as_mut())?;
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

fn length_of(coefficients: &[Complex64]) -> f64 {
    coefficients.iter().fold(0.0, |length, &coefficient| f64::hypot(length, coefficient.norm()))
}

/// `min ‖e₁ - H y‖` for a Hessenberg `H` that grows by columns, kept triangular by plane rotations.
struct LeastSquares {
    /// Their last entries are real, as the sines are.
    columns: Vec<Vec<Complex64>>,
    rotations: Vec<(Complex64, f64)>,
    target: Vec<Complex64>,
}

impl LeastSquares {
    fn new() -> Self {
        Self { columns: Vec::new(), rotations: Vec::new(), target: vec![Complex64::ONE] }
    }

    /// Adds a column with the entry `below` its diagonal, and returns the minimum.
    fn add(&mut self, mut column: Vec<Complex64>, below: f64) -> f64 {
        for (i, &(cos, sin)) in self.rotations.iter().enumerate() {
            let (upper, lower) = (column[i], column[i + 1]);
            (column[i], column[i + 1]) = (cos.conj() * upper + sin * lower, cos * lower - sin * upper);
        }
        let last = self.columns.len();
        let (diagonal, rest) = (column[last].norm().hypot(below), self.target[last]);
        // A singular operator adds nothing that could lower the minimum.
        if diagonal == 0.0 {
            return rest.norm();
        }
        let (cos, sin) = (column[last] / diagonal, below / diagonal);
        column[last] = diagonal.into();
        self.target[last] = cos.conj() * rest;
        self.target.push(-sin * rest);
        self.columns.push(column);
        self.rotations.push((cos, sin));
        (sin * rest).norm()
    }

    fn solve(&self) -> Vec<Complex64> {
        let mut y = self.target[..self.columns.len()].to_vec();
        for (k, column) in self.columns.iter().enumerate().rev() {
            let found = y[k] / column[k].re;
            y[k] = found;
            for i in 0..k {
                y[i] -= column[i] * found;
            }
        }
        y
    }
}
