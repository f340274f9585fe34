//! What all Krylov methods share: the start, the check of the true residual, and the errors.
//!
//! A method updates its residual by a recurrence, which rounding parts from the true one. So once the
//! recurrence reaches the goal, the true residual is computed and judged. If it falls short, the method
//! runs again from there.

use super::checks::{check_part, check_preconditioner, check_system, finite};
use super::convergence::{ConvergenceTest, Correction};
use super::free_dofs::FreeDofs;
use super::options::Options;
use super::zero_diagonal;
use crate::{LinearOperator, Precision, Result, SolverError, Vector};

/// How far a solve has come.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Convergence {
    /// The iterations done.
    pub iterations: usize,
    /// `‖b - A x‖ / ‖b‖` over the free unknowns. With Dirichlet conditions `b` is the
    /// [lifted](crate::Dirichlet::lift) right-hand side, and the forces that constraints take up do not count.
    ///
    /// During a solve it is what the iteration tracks. In the result it is the true residual, to within
    /// a thousandth of the tolerance. It exceeds the tolerance if the solve ended at the floor that
    /// rounding sets, or at the absolute tolerance.
    pub residual: f64,
}

/// One of the linear solvers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Krylov {
    /// [`Cg`](crate::Cg), for an operator that is symmetric and positive definite.
    Cg,
    /// [`Minres`](crate::Minres), for one that is symmetric.
    Minres,
    /// [`Gmres`](crate::Gmres), for any.
    Gmres,
}

/// The runs that may fail to halve the true residual before a solve gives up.
const MAX_FRUITLESS_RUNS: usize = 2;

pub(super) const SINGULAR_HINT: &str = "the operator may be singular or nearly so, with a right-hand side that it \
    cannot balance, as in a pure Neumann problem whose load has a mean";

pub(super) trait KrylovMethod {
    fn system(&self) -> System<'_>;

    /// Adds a solution for the residual `run.unit * r` to `x`, until [`Run::goes_on`] says no. `r` has
    /// length 1, so that no choice of units overflows its squares.
    fn iterate(&self, run: &mut Run, x: &mut Vector, r: &mut Vector, work: &mut Workspace) -> Result<()>;
}

/// Gives a Krylov method its `solve` methods.
macro_rules! solve_methods {
    ($solver:ident) => {
        #[allow(clippy::needless_lifetimes, reason = "the release check compares signatures as text")]
        impl<'a> $solver<'a> {
            /// Solves `A x = rhs`, starting from `x`.
            ///
            /// After [`SolverError::NotConverged`](crate::SolverError::NotConverged), `x` holds the last iterate.
            pub fn solve(&self, rhs: &Vector, x: &mut Vector) -> Result<crate::Convergence> {
                super::krylov::solve(self, rhs, x, &mut |_| ())
            }

            /// Like [`solve`](Self::solve), and calls `progress` at the start and after each iteration.
            pub fn solve_with_progress(
                &self,
                rhs: &Vector,
                x: &mut Vector,
                mut progress: impl FnMut(crate::Convergence),
            ) -> Result<crate::Convergence> {
                super::krylov::solve(self, rhs, x, &mut progress)
            }
        }
    };
}
pub(super) use solve_methods;

/// A method's vectors, which a solver that runs again and again keeps.
#[derive(Default)]
pub(super) struct Workspace {
    pub vectors: Vec<Vector>,
    /// Those of GMRES: its orthonormal basis, and the preconditioner's results.
    pub bases: [Vec<Vector>; 2],
}

/// What a Krylov method was given.
#[derive(Clone, Copy)]
pub(super) struct System<'a> {
    pub operator: &'a dyn LinearOperator,
    pub preconditioner: Option<&'a dyn LinearOperator>,
    pub options: Options<'a>,
}

impl<'a> System<'a> {
    pub fn free(&self) -> FreeDofs<'a> {
        FreeDofs::new(self.operator, self.options.dirichlet).without(self.options.null_space)
    }

    pub fn zeros(&self) -> Result<Vector> {
        Vector::zeros(self.operator.device(), self.operator.input_len())
    }

    /// Allocates what `vectors` lack of `len`.
    pub fn grow(&self, vectors: &mut Vec<Vector>, len: usize) -> Result<()> {
        (vectors.len()..len).try_for_each(|_| self.zeros().map(|vector| vectors.push(vector)))
    }

    /// `N` vectors of zeros, in the memory of `vectors`.
    pub fn cleared<'v, const N: usize>(&self, vectors: &'v mut Vec<Vector>) -> Result<&'v mut [Vector; N]> {
        vectors.iter_mut().take(N).try_for_each(|vector| vector.fill(0.0))?;
        self.grow(vectors, N)?;
        Ok(vectors.first_chunk_mut().expect("there are as many"))
    }

    fn check(&self, rhs: &Vector, x: &Vector) -> Result<()> {
        self.options.check()?;
        check_system(self.operator, rhs)?;
        check_part(self.operator, "the solution", x.device(), x.len())?;
        self.preconditioner.map_or(Ok(()), |inverse| check_preconditioner(self.operator, inverse))?;
        self.free().check_ranks()?;
        self.options.dirichlet.map_or(Ok(()), |conditions| conditions.check(self.operator))?;
        self.options.null_space.map_or(Ok(()), |null_space| null_space.check(self.operator, self.options.dirichlet))
    }

    /// Puts the fixed values in `x`.
    fn start(&self, rhs: &Vector, x: &mut Vector) -> Result<Start> {
        let free = self.free();
        let mut lifted = free.conditions.map_or(Ok(rhs.clone()), |conditions| conditions.lift(self.operator, rhs))?;
        free.clear_ghosts(&mut lifted)?;
        let mut rhs_norm = finite("the right-hand side", free.norm(&lifted)?, 0)?;
        if self.options.null_space.is_some() {
            free.remove_reactions(&mut lifted)?;
            // Of a load along the null space, only rounding errors are left.
            let rest = free.norm(&lifted)?;
            rhs_norm = if rest > 16.0 * rhs.precision().epsilon() * rhs_norm { rest } else { 0.0 };
        }
        if rhs_norm == 0.0 {
            x.fill(0.0)?;
        }
        let is_zero = free.solution_norm(x)? == 0.0;
        free.impose(x)?;
        Ok(Start { rhs_norm, residual: is_zero.then_some(lifted) })
    }
}

struct Start {
    /// The norm that residuals are relative to.
    rhs_norm: f64,
    /// From a start at zero it is the lifted right-hand side, which saves an apply.
    residual: Option<Vector>,
}

/// Follows a method's recurrence, from one true residual down to a goal.
pub(super) struct Run<'a> {
    /// The norm of the true residual at the start. Other norms here are multiples of it.
    pub unit: f64,
    pub goal: f64,
    /// Those of earlier runs included.
    pub iterations: usize,
    pub max_iterations: usize,
    /// What the method advises if the solve fails.
    pub hint: Option<String>,
    /// Whether the method has found that it can get no further.
    pub has_stalled: bool,
    /// Whether an outer solver judges the result, so that the method can spare its own checks.
    pub is_rough: bool,
    progress: &'a mut dyn FnMut(usize, f64),
    residual: f64,
    /// The lengths of all steps together.
    distance: f64,
    /// The residual and the distance, each time that the residual has halved.
    milestones: Vec<[f64; 2]>,
}

impl<'a> Run<'a> {
    /// `progress` is given the iterations and the norm of the residual.
    pub fn new(
        unit: f64,
        goal: f64,
        precision: Precision,
        max_iterations: usize,
        progress: &'a mut dyn FnMut(usize, f64),
    ) -> Self {
        let unit = unit.max(f64::MIN_POSITIVE);
        Self {
            unit,
            // Below this, the recurrence says nothing of the true residual.
            goal: (goal / unit).max(precision.epsilon()),
            iterations: 0,
            max_iterations,
            hint: None,
            has_stalled: false,
            is_rough: false,
            progress,
            residual: 1.0,
            distance: 0.0,
            milestones: Vec::with_capacity(64),
        }
    }

    /// Takes note of a step, and of the residual after it.
    pub fn note(&mut self, step_length: f64, residual: f64) {
        self.distance += step_length;
        if self.milestones.last().is_none_or(|[last, _]| residual < 0.5 * last) {
            self.milestones.push([residual, self.distance]);
        }
    }

    /// Reports the residual of an iteration after which the method cannot stop.
    pub fn tell(&mut self, residual: f64) {
        (self.progress)(self.iterations, residual * self.unit);
    }

    /// Like [`note`](Self::note), for a step after which the method can stop. Says whether to take another.
    pub fn goes_on(&mut self, step_length: f64, residual: f64) -> Result<bool> {
        self.residual = finite("the residual", residual, self.iterations)?;
        self.note(step_length, residual);
        self.tell(residual);
        Ok(residual > self.goal && self.iterations < self.max_iterations && !self.has_stalled)
    }

    /// How far the iterate moved after the recurrence first came near `true_norm`. On a system with no
    /// solution, that takes in the leap along the null space which the recurrence needs to get further.
    fn correction_below(&self, true_norm: f64) -> Correction {
        const NEAR: f64 = 30.0;
        let near = self.milestones.iter().find(|[residual, _]| residual * self.unit <= NEAR * true_norm);
        let near = near.filter(|_| self.residual <= self.goal);
        Correction::Krylov { length: near.map_or(f64::INFINITY, |[_, then]| (self.distance - then) * self.unit) }
    }
}

/// Solves `A x = rhs` from `x`, and calls `progress` at the start and after each step of the method.
pub(super) fn solve(
    method: &dyn KrylovMethod,
    rhs: &Vector,
    x: &mut Vector,
    progress: &mut dyn FnMut(Convergence),
) -> Result<Convergence> {
    let system = method.system();
    system.check(rhs, x)?;
    // Beside a load that the constraints take up, the rest of a residual could be lost to rounding.
    let mut rhs = rhs.clone();
    system.free().without(None).project_residual(&mut rhs)?;
    let rhs = &rhs;
    let start = system.start(rhs, x)?;
    let load = start.rhs_norm;
    let done = run_until_converged(method, rhs, start, x, progress).map_err(|error| match system.preconditioner {
        Some(inverse) => zero_diagonal::explain(error, system.operator, inverse, system.free(), Some(rhs)),
        None => error,
    })?;
    if let Options { null_space: Some(null_space), dirichlet, tolerance, absolute_tolerance, .. } = system.options {
        let mut residual = system.zeros()?;
        system.operator.apply(x, &mut residual)?;
        residual.axpy(-1.0, rhs)?;
        let accepted = absolute_tolerance.max(tolerance.max(done.residual) * load);
        null_space.check_balance(residual, [accepted, load], system.operator, dirichlet)?;
    }
    Ok(done)
}

/// Overwrites `x` with what one run makes of the right-hand side `r`, for a preconditioner. Returns the iterations.
pub(super) fn solve_roughly(
    method: &dyn KrylovMethod,
    r: &mut Vector,
    x: &mut Vector,
    work: &mut Workspace,
) -> Result<usize> {
    let system = method.system();
    let (free, Options { tolerance, max_iterations, .. }) = (system.free(), system.options);
    free.remove_reactions(r)?;
    x.fill(0.0)?;
    let norm = finite("the right-hand side", free.norm(r)?, 0)?;
    if norm == 0.0 {
        return Ok(0);
    }
    // At a tolerance of 1 there would be no iteration, and the outer solver no step.
    let mut silence = |_, _| ();
    let mut run = Run {
        is_rough: true,
        ..Run::new(norm, tolerance.min(0.999) * norm, x.precision(), max_iterations, &mut silence)
    };
    r.scale(1.0 / run.unit)?;
    method.iterate(&mut run, x, r, work)?;
    free.clear_ghosts(x)?;
    Ok(run.iterations)
}

fn run_until_converged(
    method: &dyn KrylovMethod,
    rhs: &Vector,
    Start { rhs_norm, residual }: Start,
    x: &mut Vector,
    progress: &mut dyn FnMut(Convergence),
) -> Result<Convergence> {
    let system = method.system();
    let (free, Options { tolerance, max_iterations, .. }) = (system.free(), system.options);
    let residual_of = |x: &Vector, r: &mut Vector| {
        system.operator.apply(x, r)?;
        r.axpby(1.0, rhs, -1.0)?;
        free.remove_reactions(r)
    };
    let true_residual = |x: &mut Vector, r: &mut Vector, iterations| {
        // The steps keep to the constraints, and off the null space, only up to rounding.
        free.ties().map_or(Ok(()), |ties| ties.impose(x))?;
        free.remove_null_space(x)?;
        free.update_ghosts(x)?;
        residual_of(x, r)?;
        let norm = finite("the residual", free.norm(r)?, iterations)?;
        Result::<_>::Ok(if rhs_norm > 0.0 { norm } else { 0.0 })
    };
    let relative = |norm: f64| if norm > 0.0 { norm / rhs_norm } else { 0.0 };
    let mut told: Option<Convergence> = None;
    let mut tell = |iterations, norm| {
        if told.is_none_or(|told| told.iterations < iterations) {
            progress(*told.insert(Convergence { iterations, residual: relative(norm) }));
        }
    };

    let mut test = ConvergenceTest::new(system.options, free, &residual_of, rhs_norm, x)?;
    let (mut norm, mut r) = match residual {
        Some(lifted) => free.update_ghosts(x).map(|()| (rhs_norm, lifted))?,
        None => {
            let mut r = system.zeros()?;
            (true_residual(x, &mut r, 0)?, r)
        }
    };
    let mut correction = Correction::Krylov { length: f64::INFINITY };
    let (mut iterations, mut fruitless_runs, mut has_stalled, mut hint) = (0, 0, false, None);
    let has_converged = loop {
        if test.accepts(x, &r, norm, correction)? {
            break true;
        } else if iterations >= max_iterations || has_stalled || fruitless_runs == MAX_FRUITLESS_RUNS {
            break false;
        }
        // A later run leaves room for rounding, and sums its many small steps apart from `x`.
        let (goal, mut steps) = match iterations {
            0 => (test.goal(), None),
            _ => ((0.8 * test.goal()).max(0.25 * test.floor().unwrap_or(0.0)), Some(system.zeros()?)),
        };
        let mut run = Run { iterations, ..Run::new(norm, goal, x.precision(), max_iterations, &mut tell) };
        r.scale(1.0 / run.unit)?;
        method.iterate(&mut run, steps.as_mut().unwrap_or(x), &mut r, &mut Workspace::default())?;
        steps.map_or(Ok(()), |steps| x.axpy(1.0, &steps))?;

        norm = true_residual(x, &mut r, run.iterations)?;
        correction = run.correction_below(norm);
        fruitless_runs += usize::from(norm > 0.5 * run.unit);
        (iterations, has_stalled, hint) = (run.iterations, run.has_stalled, run.hint);
    };
    tell(iterations, norm);

    let residual = relative(norm);
    if has_converged {
        // A caller that follows the progress gets the state that it saw last, if that was right.
        let is_right = |told: &Convergence| (told.residual - residual).abs() <= 1e-3 * tolerance;
        return Ok(told.filter(is_right).unwrap_or(Convergence { iterations, residual }));
    } else if fruitless_runs == MAX_FRUITLESS_RUNS {
        hint = Some(format!("the true residual has stopped falling: {SINGULAR_HINT}"));
    }
    if x.precision() == Precision::F32 {
        let single = "f32 has too few digits for a fine mesh or an ill-conditioned operator, so try f64";
        hint = Some(hint.map_or(single.to_owned(), |other| format!("{single}; or else {other}")));
    }
    Err(SolverError::NotConverged { iterations, residual, tolerance, hint }.into())
}
