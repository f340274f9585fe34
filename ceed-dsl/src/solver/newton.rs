//! Newton's method, with a backtracking line search.

use super::{Cg, Dirichlet, Gmres, Jacobi, check_tolerance};
use crate::{Composite, Error, NewtonHistory, Result, SolverError, Vector};

/// Solves the linear system of a Newton step: `(jacobian, conditions, rhs, step, tolerance)`.
type StepSolver<'a> =
    dyn Fn(&Composite, &Dirichlet, &Vector, &mut Vector, f64) -> Result<usize> + 'a;

/// Newton's method for `F(u) = 0`, where `F` is an operator and its Jacobian is derived from it.
///
/// The last residual is evaluated at the `u` that is returned, so `store` fields belong to it.
#[must_use = "nothing is solved until `solve` is called"]
pub struct Newton<'a> {
    residual: Composite,
    dirichlet: Option<&'a Dirichlet>,
    step_solver: Box<StepSolver<'a>>,
    tolerance: f64,
    absolute_tolerance: f64,
    max_iterations: usize,
}

/// The share of the decrease that a step promises which it must deliver.
const SUFFICIENT_DECREASE: f64 = 1e-4;
const MAX_HALVINGS: i32 = 20;

impl<'a> Newton<'a> {
    /// For an [`Operator`](crate::Operator) or a [`Composite`] as it is now, with Jacobi-preconditioned
    /// GMRES, a tolerance of 1e-10 and at most 50 steps.
    pub fn new(residual: impl Into<Composite>) -> Self {
        let gmres = |jacobian: &Composite,
                     conditions: &Dirichlet,
                     rhs: &Vector,
                     step: &mut Vector,
                     tolerance| {
            // Rows with nothing on the diagonal, such as a pressure's, stay unscaled.
            let mut diagonal = jacobian.diagonal()?;
            diagonal.replace_zeros(1.0)?;
            let jacobi = Jacobi::new(diagonal)?;
            let gmres = Gmres::new(jacobian)
                .dirichlet(conditions)
                .preconditioner(&jacobi);
            Ok(gmres.tolerance(tolerance).solve(rhs, step)?.iterations)
        };
        Self {
            residual: residual.into(),
            dirichlet: None,
            step_solver: Box::new(gmres),
            tolerance: 1e-10,
            absolute_tolerance: 0.0,
            max_iterations: 50,
        }
    }

    /// Solves the steps by Jacobi-preconditioned CG, for Jacobians that are symmetric and positive definite.
    pub fn symmetric(self) -> Self {
        self.step_solver(|jacobian, conditions, rhs, step, tolerance| {
            let jacobi = Jacobi::new(jacobian.diagonal()?)?;
            let cg = Cg::new(jacobian).dirichlet(conditions).jacobi(&jacobi);
            Ok(cg.tolerance(tolerance).solve(rhs, step)?.iterations)
        })
    }

    /// Solves the steps by `solver(jacobian, conditions, rhs, step, tolerance)`, which returns its
    /// number of iterations. The conditions are zero, and so is `step` at first.
    pub fn step_solver(
        mut self,
        solver: impl Fn(&Composite, &Dirichlet, &Vector, &mut Vector, f64) -> Result<usize> + 'a,
    ) -> Self {
        self.step_solver = Box::new(solver);
        self
    }

    /// Holds some unknowns at given values, and drops their equations.
    pub fn dirichlet(mut self, conditions: &'a Dirichlet) -> Self {
        self.dirichlet = Some(conditions);
        self
    }

    /// Stops once the residual is this share of the first one.
    pub fn tolerance(mut self, tolerance: f64) -> Self {
        self.tolerance = tolerance;
        self
    }

    /// Also stops once the residual is this small, as a start near the solution needs.
    pub fn absolute_tolerance(mut self, tolerance: f64) -> Self {
        self.absolute_tolerance = tolerance;
        self
    }

    /// The number of steps after which to fail.
    pub fn max_iterations(mut self, max_iterations: usize) -> Self {
        self.max_iterations = max_iterations;
        self
    }

    /// Solves from `u`. After [`SolverError::Newton`], `u` and the stores hold the best iterate.
    pub fn solve(&self, u: &mut Vector) -> Result<NewtonHistory> {
        check_tolerance(self.tolerance)?;
        check_tolerance(self.absolute_tolerance)?;
        super::check_part(&self.residual, "the solution", u.device(), u.len())?;
        super::check_part(
            &self.residual,
            "the operator's output",
            u.device(),
            self.residual.output_len(),
        )?;
        let unchanged = match self.dirichlet {
            Some(conditions) => {
                conditions.check(&self.residual)?;
                conditions.impose(u)?;
                conditions.homogeneous()?
            }
            None => Dirichlet::zero(u.device(), u.len(), &[])?,
        };
        let mut f = Vector::zeros(u.device(), u.len())?;
        let evaluate = |u: &Vector, f: &mut Vector| {
            self.residual.apply(u, f)?;
            unchanged.clear(f)?;
            f.norm()
        };
        let first = evaluate(u, &mut f)?;
        let goal = self.absolute_tolerance.max(self.tolerance * first);
        let (mut norm, mut history) = (first, NewtonHistory::default());
        let cause = loop {
            history.residuals.push(norm);
            if !norm.is_finite() {
                break "the first residual holds NaN or an infinity".to_owned();
            } else if norm <= goal {
                return Ok(history);
            } else if history.step_lengths.len() == self.max_iterations {
                break "the steps ran out".to_owned();
            }
            // Solving to the share of the residual that is left keeps the convergence quadratic.
            let tolerance = (norm / first).min(1e-3).max(0.1 * goal / norm).max(1e-12);
            let mut step = Vector::zeros(u.device(), u.len())?;
            match (self.step_solver)(
                &self.residual.linearize(u)?,
                &unchanged,
                &f,
                &mut step,
                tolerance,
            ) {
                Ok(iterations) => history.linear_iterations.push(iterations),
                Err(Error::Solver(error)) => break format!("the linear solve failed: {error}"),
                Err(error) => return Err(error),
            }
            match search(u, &step, norm, |trial| evaluate(trial, &mut f))? {
                Some((length, lower)) => {
                    history.step_lengths.push(length);
                    norm = lower;
                }
                None => {
                    evaluate(u, &mut f)?;
                    break "no share of the step lowers the residual".to_owned();
                }
            }
        };
        Err(SolverError::Newton { cause, history }.into())
    }
}

/// Takes the longest share of `-step`, by halves, that lowers the residual from `norm`.
fn search(
    u: &mut Vector,
    step: &Vector,
    norm: f64,
    mut residual: impl FnMut(&Vector) -> Result<f64>,
) -> Result<Option<(f64, f64)>> {
    for length in (0..=MAX_HALVINGS).map(|halvings| 0.5_f64.powi(halvings)) {
        let mut trial = u.clone();
        trial.axpy(-length, step)?;
        // NaN, as from an inverted element, fails this test too.
        let lower = residual(&trial)?;
        if lower <= (1.0 - SUFFICIENT_DECREASE * length) * norm {
            u.copy_from(&trial)?;
            return Ok(Some((length, lower)));
        }
    }
    Ok(None)
}
