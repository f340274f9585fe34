//! Restarted GMRES.

use super::free::Free;
use super::{Convergence, Dirichlet, check_part, check_preconditioner, check_system, check_tolerance, finite};
use crate::{LinearOperator, Result, SolverError, Vector};

/// Restarted GMRES, for any square operator.
///
/// The preconditioner acts from the right, so the residual that is tested is the true one.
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
    dirichlet: Option<&'a Dirichlet>,
    tolerance: f64,
    max_iterations: usize,
    restart: usize,
}

super::debug_by_stopping_rule!(Gmres);

impl<'a> Gmres<'a> {
    /// With no preconditioner, a tolerance of 1e-10, at most 10,000 iterations, and a restart
    /// after every 50.
    pub fn new(operator: &'a dyn LinearOperator) -> Self {
        Self { operator, preconditioner: None, dirichlet: None, tolerance: 1e-10, max_iterations: 10_000, restart: 50 }
    }

    /// Preconditions by an approximate inverse such as a [`Jacobi`](crate::Jacobi). One that is not quite a
    /// linear map, such as a [`Multigrid`](crate::Multigrid), costs a few more restarts.
    pub fn preconditioner(mut self, inverse: &'a dyn LinearOperator) -> Self {
        self.preconditioner = Some(inverse);
        self
    }

    /// Holds some unknowns at given values, and drops their equations.
    pub fn dirichlet(mut self, conditions: &'a Dirichlet) -> Self {
        self.dirichlet = Some(conditions);
        self
    }

    /// The [relative residual](Convergence::residual) at which to stop.
    pub fn tolerance(mut self, tolerance: f64) -> Self {
        self.tolerance = tolerance;
        self
    }

    /// The number of iterations after which to fail.
    pub fn max_iterations(mut self, max_iterations: usize) -> Self {
        self.max_iterations = max_iterations;
        self
    }

    /// The iterations between restarts, at least one. Each keeps a vector.
    pub fn restart(mut self, iterations: usize) -> Self {
        self.restart = iterations.max(1);
        self
    }

    /// Solves `A x = rhs`, starting from `x`.
    ///
    /// After [`SolverError::NotConverged`], `x` holds the last iterate.
    pub fn solve(&self, rhs: &Vector, x: &mut Vector) -> Result<Convergence> {
        let (operator, tolerance) = (self.operator, self.tolerance);
        check_tolerance(tolerance)?;
        check_system(operator, rhs)?;
        check_part(operator, "the solution", x.device(), x.len())?;
        self.preconditioner.map_or(Ok(()), |inverse| check_preconditioner(operator, inverse))?;
        let free = self.free();
        let rhs_norm = free.start(operator, rhs, x)?;

        let (mut basis, mut iterations) = (Vec::new(), 0);
        loop {
            free.update_ghosts(x)?;
            let mut r = free.residual(operator, rhs, x)?;
            let norm = finite("the residual", free.norm(&r)?, iterations)?;
            let residual = if rhs_norm > 0.0 { norm / rhs_norm } else { 0.0 };
            if residual <= tolerance {
                return Ok(Convergence { iterations, residual });
            } else if iterations >= self.max_iterations {
                return Err(SolverError::NotConverged { iterations, residual, tolerance }.into());
            }
            r.scale(1.0 / norm)?;
            let step = self.cycle(r, tolerance / residual, &mut basis, &mut iterations)?;
            x.axpy(norm, &step)?;
        }
    }

    /// The best step for a residual `r` of length one, within one restart. `basis` only lends its
    /// vectors' memory from one cycle to the next.
    fn cycle(&self, r: Vector, goal: f64, basis: &mut Vec<Vector>, iterations: &mut usize) -> Result<Vector> {
        let zeros = || Vector::zeros(self.operator.device(), self.operator.input_len());
        let (mut fit, mut work) = (LeastSquares::new(), zeros()?);
        match basis.first_mut() {
            Some(first) => *first = r,
            None => basis.push(r),
        }
        for k in 0..self.restart.min(self.max_iterations - *iterations) {
            if basis.len() == k + 1 {
                basis.push(zeros()?);
            }
            let (known, rest) = basis.split_at_mut(k + 1);
            let next = &mut rest[0];
            self.operator.apply(self.precondition(&known[k], &mut work)?, next)?;
            self.free().clear_fixed(next)?;
            let mut column = Vec::with_capacity(k + 2);
            for earlier in &*known {
                column.push(self.free().dot(next, earlier)?);
                next.axpy(-column[column.len() - 1], earlier)?;
            }
            let length = finite("the operator's result", self.free().norm(next)?, *iterations)?;
            *iterations += 1;
            if fit.add(column, length) <= goal || length < f64::MIN_POSITIVE {
                break;
            }
            next.scale(1.0 / length)?;
        }
        let mut step = zeros()?;
        for (coefficient, vector) in fit.solve().into_iter().zip(&*basis) {
            step.axpy(coefficient, vector)?;
        }
        self.precondition(&step, &mut work).cloned()
    }

    fn precondition<'v>(&self, vector: &'v Vector, result: &'v mut Vector) -> Result<&'v Vector> {
        let Some(inverse) = self.preconditioner else {
            return Ok(vector);
        };
        inverse.apply(vector, result)?;
        self.free().clear_fixed(result)?;
        Ok(result)
    }

    fn free(&self) -> Free<'a> {
        Free::new(self.operator, self.dirichlet)
    }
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

    fn solve(self) -> Vec<f64> {
        let mut y = self.target;
        y.pop();
        for (k, column) in self.columns.iter().enumerate().rev() {
            y[k] /= column[k];
            for i in 0..k {
                y[i] -= column[i] * y[k];
            }
        }
        y
    }
}
