//! Conjugate gradients.

use super::checks::{finite, positive};
use super::jacobi::Jacobi;
use super::krylov::{KrylovMethod, Run, SINGULAR_HINT, System, Workspace, solve_methods};
use super::options::{Options, option_methods};
use super::spectrum::NULL_EIGENVALUE;
use crate::{LinearOperator, Result, SolverError, Vector};

/// Conjugate gradients, for an operator that is symmetric and positive definite.
///
/// An iteration applies the operator once, allocates nothing, and waits for the device twice, or three times
/// with a general preconditioner. One more apply checks the true residual, so `Ok` means that it meets the tolerance or
/// has reached the floor that rounding sets.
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
    preconditioner: Option<&'a dyn LinearOperator>,
    /// The preconditioner's entries, if it is a diagonal that is applied within the vector updates.
    weights: Option<&'a Vector>,
    options: Options<'a>,
}

option_methods!(Cg, relative to "the [right-hand side](crate::Convergence::residual)");
solve_methods!(Cg);

impl<'a> Cg<'a> {
    /// With no preconditioner, a tolerance of 1e-10 and at most 10,000 iterations.
    pub fn new(operator: &'a dyn LinearOperator) -> Self {
        Self { operator, preconditioner: None, weights: None, options: Options::new(10_000) }
    }

    /// Preconditions by the diagonal, within the passes over memory that CG makes anyway.
    pub fn jacobi(self, jacobi: &'a Jacobi) -> Self {
        Self { preconditioner: Some(jacobi), weights: jacobi.weights(), ..self }
    }

    /// Preconditions by an approximate inverse that is positive definite.
    ///
    /// The iteration is then flexible CG, so the inverse need not be quite symmetric or quite one
    /// linear map. It may have an iterative solve inside, as an [`InnerSolver`](crate::InnerSolver) has.
    pub fn preconditioner(self, inverse: &'a dyn LinearOperator) -> Self {
        Self { preconditioner: Some(inverse), weights: None, ..self }
    }

    pub(super) fn of(System { operator, preconditioner, options }: System<'a>) -> Self {
        Self { operator, preconditioner, weights: None, options }
    }

    /// Overwrites `x` with a rough solution by Jacobi-CG, for a preconditioner, whose result the outer
    /// solver judges. `rhs` must have no reactions, and be zero at the ghosts.
    ///
    /// Rounding puts a part of `rhs` outside the range of a singular operator. If that part keeps the
    /// tolerance out of reach, the iterates diverge, and the result is the one with the least residual.
    pub(super) fn approximate(&self, rhs: &Vector, x: &mut Vector) -> Result<()> {
        let norm = finite("the right-hand side", self.system().free().norm(rhs)?, 0)?;
        let mut attempt = |max_iterations| -> Result<Option<usize>> {
            let mut best = (1, f64::INFINITY);
            let mut note_best = |iterations, residual| {
                if iterations > 0 && residual < best.1 {
                    best = (iterations, residual);
                }
            };
            let mut run = Run::new(norm, self.options.tolerance * norm, x.precision(), max_iterations, &mut note_best);
            let mut r = rhs.clone();
            r.scale(1.0 / run.unit)?;
            x.fill(0.0)?;
            self.recur(&mut run, x, &mut r, &mut Workspace::default(), Some(NULL_EIGENVALUE))?;
            Ok(run.has_stalled.then_some(best.0))
        };
        // Going the same way again is rare, and cheaper than copying every best iterate.
        attempt(self.options.max_iterations)?.map_or(Ok(()), |best| attempt(best).map(drop))
    }

    /// The run stalls at a direction whose Rayleigh quotient is within `null_eigenvalue` of zero.
    ///
    /// Each step of `x` waits for the next update of `p`, so that the two share a pass.
    fn recur(
        &self,
        run: &mut Run,
        x: &mut Vector,
        r: &mut Vector,
        work: &mut Workspace,
        null_eigenvalue: Option<f64>,
    ) -> Result<()> {
        let (system, weights) = (self.system(), self.weights);
        let (free, [p, q]) = (system.free(), system.cleared(&mut work.vectors)?);
        let mut general = match self.preconditioner {
            Some(inverse) if weights.is_none() => Some((inverse, &mut system.cleared::<1>(&mut work.bases[1])?[0])),
            _ => None,
        };
        // With these, the first round takes no step and starts from `p = z`.
        let (mut alpha, mut last_rz, mut last_rr) = (0.0, f64::INFINITY, 1.0);
        // `p · p`, and the same in the inner product of the matrix that the preconditioner inverts.
        let (mut pp, mut p_square) = (0.0_f64, 0.0);
        loop {
            // Rounding lets in reactions that no step removes, and by now they would count.
            if last_rr < r.precision().epsilon() {
                free.project_residual(r)?;
            }
            let [rr, mut rz] = free.sum(r.axpy_and_squares(-alpha, q, weights)?)?;
            if !run.goes_on(alpha * pp.sqrt(), rr.sqrt())? {
                return x.axpy(alpha * run.unit, p);
            }
            // Waiting for the test above costs less than preconditioning the last residual in vain.
            let mut zq = 0.0;
            if let Some((inverse, z)) = &mut general {
                inverse.apply(r, z)?;
                free.keep(z)?;
                [_, rz, zq] = free.sum(r.three_dots(z, q)?)?;
            }
            let iterations = run.iterations;
            positive("the preconditioner", "the preconditioner's result", rz, iterations)?;

            let (beta, z) = match &general {
                // z · (r - the last r), which keeps `p` conjugate to the last one whatever `z` is.
                Some((_, z)) => (-alpha * zq / last_rz, &**z),
                None => (rz / last_rz, &*r),
            };
            x.step_and_turn(alpha * run.unit, p, beta, z, weights)?;
            free.project_step(p)?;

            self.operator.apply(p, q)?;
            free.constrain_result(q)?;
            let pq;
            // The lengths of the steps serve only to judge the result, which nobody does for a rough solve.
            [pq, pp] = free.sum(if null_eigenvalue.is_some() { [p.dot(q)?, 0.0] } else { p.dot_and_square(q)? })?;
            p_square = rz + beta * beta * p_square;
            if null_eigenvalue.is_some_and(|null| pq.abs() <= null * p_square) {
                run.has_stalled = true;
                return Ok(());
            } else if finite("the operator's result", pq, iterations)? <= 0.0 {
                // The last direction's quotient was at most 1 / alpha.
                let hint = (pq.abs() * alpha <= r.precision().choose(1e-4, 1e-8) * p_square && iterations > 0)
                    .then(|| SINGULAR_HINT.to_owned());
                return Err(SolverError::Breakdown { part: "the operator", product: pq, iterations, hint }.into());
            }
            (alpha, last_rz, last_rr) = (rz / pq, rz, rr);
            run.iterations += 1;
        }
    }
}

impl KrylovMethod for Cg<'_> {
    fn system(&self) -> System<'_> {
        System { operator: self.operator, preconditioner: self.preconditioner, options: self.options }
    }

    fn iterate(&self, run: &mut Run, x: &mut Vector, r: &mut Vector, work: &mut Workspace) -> Result<()> {
        self.recur(run, x, r, work, None)
    }
}
