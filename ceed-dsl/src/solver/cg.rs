//! Conjugate gradients.

use super::free::Free;
use super::{Dirichlet, Jacobi, check_part, check_preconditioner, check_system, check_tolerance, finite, positive};
use crate::{LinearOperator, Result, SolverError, Vector};

/// Conjugate gradients, for an operator that is symmetric and positive definite.
///
/// An iteration applies the operator once, allocates nothing, and waits for the device twice.
///
/// ```
/// # use ceed_dsl::{Cg, Device, Dirichlet, Jacobi, Vector};
/// # let device = Device::cpu();
/// # let operator = Jacobi::new(Vector::from_slice(&device, &[1.0, 0.5, 0.25])?)?;
/// let ends = Dirichlet::new(&device, 3, &[0, 2], &[7.0, 9.0])?;
/// let rhs = Vector::from_slice(&device, &[0.0, 16.0, 0.0])?;
/// let mut x = Vector::zeros(&device, 3)?;
/// let done = Cg::new(&operator).dirichlet(&ends).solve(&rhs, &mut x)?;
/// assert!(done.residual <= 1e-10);
/// # assert_eq!(x.to_vec()?, [7.0, 8.0, 9.0]);
/// # Ok::<(), ceed_dsl::Error>(())
/// ```
#[derive(Clone)]
#[must_use = "nothing is solved until `solve` is called"]
pub struct Cg<'a> {
    operator: &'a dyn LinearOperator,
    preconditioner: Preconditioner<'a>,
    dirichlet: Option<&'a Dirichlet>,
    tolerance: f64,
    max_iterations: usize,
}

#[derive(Clone, Copy)]
enum Preconditioner<'a> {
    /// It is applied within the vector updates. None is the identity.
    Diagonal(Option<&'a Vector>),
    General(&'a dyn LinearOperator),
}

/// How far a solve has come.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Convergence {
    /// The iterations done.
    pub iterations: usize,
    /// `‖b - A x‖ / ‖b‖` over the free unknowns, as the iteration tracks it. With Dirichlet
    /// conditions `b` is the [lifted](Dirichlet::lift) right-hand side.
    pub residual: f64,
}

super::debug_by_stopping_rule!(Cg);

impl<'a> Cg<'a> {
    /// With no preconditioner, a tolerance of 1e-10 and at most 10,000 iterations.
    pub fn new(operator: &'a dyn LinearOperator) -> Self {
        Self {
            operator,
            preconditioner: Preconditioner::Diagonal(None),
            dirichlet: None,
            tolerance: 1e-10,
            max_iterations: 10_000,
        }
    }

    /// Preconditions by the diagonal, within the passes over memory that CG makes anyway.
    pub fn jacobi(mut self, jacobi: &'a Jacobi) -> Self {
        self.preconditioner = match jacobi.weights() {
            Some(weights) => Preconditioner::Diagonal(Some(weights)),
            None => Preconditioner::General(jacobi),
        };
        self
    }

    /// Preconditions by an approximate inverse that is positive definite.
    ///
    /// The iteration is then flexible CG, so the inverse need not be quite symmetric or quite one
    /// linear map. It may have an iterative solve inside, as [`Multigrid`](super::Multigrid) has.
    pub fn preconditioner(mut self, inverse: &'a dyn LinearOperator) -> Self {
        self.preconditioner = Preconditioner::General(inverse);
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

    /// Solves `A x = rhs`, starting from `x`.
    ///
    /// After [`SolverError::NotConverged`], `x` holds the last iterate.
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
        self.check(rhs, x)?;
        let free = Free::new(self.operator, self.dirichlet);
        let rhs_norm = free.start(self.operator, rhs, x)?;
        let mut r = free.residual(self.operator, rhs, x)?;
        let r_norm = finite("the residual", free.norm(&r)?, 0)?;

        // The iteration sees a residual of length 1, so no choice of units overflows its squares.
        let unit = r_norm.max(f64::MIN_POSITIVE);
        r.scale(1.0 / unit)?;
        let relative_unit = if rhs_norm > 0.0 { unit / rhs_norm } else { 0.0 };
        self.iterate(x, r, unit, relative_unit, &mut progress)
    }

    fn check(&self, rhs: &Vector, x: &Vector) -> Result<()> {
        let operator = self.operator;
        check_tolerance(self.tolerance)?;
        check_system(operator, rhs)?;
        check_part(operator, "the solution", x.device(), x.len())?;
        match self.preconditioner {
            Preconditioner::Diagonal(None) => Ok(()),
            Preconditioner::Diagonal(Some(diagonal)) => {
                check_part(operator, "the preconditioner", diagonal.device(), diagonal.len())
            }
            Preconditioner::General(inverse) => check_preconditioner(operator, inverse),
        }
    }

    /// Runs from the residual `unit * r`, whose relative size is `relative_unit * ‖r‖`.
    ///
    /// Each step of `x` waits for the next turn of `p`, so that the two share a pass.
    fn iterate(
        &self,
        x: &mut Vector,
        mut r: Vector,
        unit: f64,
        relative_unit: f64,
        progress: &mut dyn FnMut(Convergence),
    ) -> Result<Convergence> {
        let free = Free::new(self.operator, self.dirichlet);
        let zeros = || Vector::zeros(self.operator.device(), self.operator.input_len());
        let (mut p, mut q) = (zeros()?, zeros()?);
        let (weights, mut general) = match self.preconditioner {
            Preconditioner::Diagonal(weights) => (weights, None),
            Preconditioner::General(inverse) => (None, Some((inverse, zeros()?))),
        };
        // With these, the first round takes no step and starts from `p = z`.
        let (mut alpha, mut last_rz) = (0.0, f64::INFINITY);
        let mut iterations = 0;
        loop {
            let own_sums = match &mut general {
                None => r.axpy_and_squares(-alpha, &q, weights).map(|[rr, rz]| [rr, rz, 0.0])?,
                Some((inverse, z)) => {
                    r.axpy(-alpha, &q)?;
                    inverse.apply(&r, z)?;
                    free.keep(z)?;
                    r.three_dots(z, &q)?
                }
            };
            let [rr, rz, zq] = free.sum(own_sums)?;
            let residual = finite("the residual", rr, iterations)?.sqrt() * relative_unit;
            let state = Convergence { iterations, residual };
            progress(state);
            if residual <= self.tolerance || iterations == self.max_iterations {
                x.axpy(alpha * unit, &p)?;
                free.update_ghosts(x)?;
                return self.verdict(state);
            }
            positive("the preconditioner", "the preconditioner's result", rz, iterations)?;

            let beta = match self.preconditioner {
                // z · (r - the last r), which keeps `p` conjugate to the last one whatever `z` is.
                Preconditioner::General(_) => -alpha * zq / last_rz,
                _ => rz / last_rz,
            };
            let z = general.as_ref().map_or(&r, |(_, z)| z);
            x.step_and_turn(alpha * unit, &mut p, beta, z, weights)?;

            self.operator.apply(&p, &mut q)?;
            free.clear_fixed(&mut q)?;
            let pq = positive("the operator", "the operator's result", free.dot(&p, &q)?, iterations)?;
            (alpha, last_rz) = (rz / pq, rz);
            iterations += 1;
        }
    }

    fn verdict(&self, state: Convergence) -> Result<Convergence> {
        let (Convergence { iterations, residual }, tolerance) = (state, self.tolerance);
        if residual <= tolerance {
            return Ok(state);
        }
        Err(SolverError::NotConverged { iterations, residual, tolerance }.into())
    }
}
