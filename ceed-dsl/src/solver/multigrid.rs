//! p-multigrid: one V-cycle through ever lower degrees, as a preconditioner.

use std::fmt;
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use super::chebyshev::Chebyshev;
use super::checks::check_square;
use super::coarse::CoarseSolver;
use super::dirichlet::Dirichlet;
use super::free_dofs::FreeDofs;
use super::jacobi::Jacobi;
use super::preconditioner::{Preconditioner, check_refresh};
use super::report::{Report, Stopwatch};
use crate::{Composite, Device, Halo, LinearOperator, Ranks, Result, Transfer, Vector, memory};

/// An approximate inverse of an operator that is symmetric and positive definite, with which CG needs
/// about ten iterations at any degree and on any number of elements.
///
/// The levels are [derived](Composite::coarsen) from the operator, down to degree 1. Each but the
/// last is smoothed by [`Chebyshev`] iteration. The last is assembled, and solved by Jacobi-CG.
///
/// The operator may also be singular, as that of a pure Neumann problem is, if the system has a solution.
///
/// ```
/// # use ceed_dsl::prelude::*;
/// # fn solve(stiffness: &Composite, walls: &Dirichlet, rhs: &Vector, x: &mut Vector) -> ceed_dsl::Result<()> {
/// let multigrid = Multigrid::new(stiffness, walls)?;
/// Cg::new(stiffness).dirichlet(walls).preconditioner(&multigrid).solve(rhs, x)?;
/// # Ok(())
/// # }
/// ```
pub struct Multigrid {
    levels: Vec<Level>,
    coarsest: Composite,
    coarsest_conditions: Option<Dirichlet>,
    coarse_solver: CoarseSolver,
    setup: Duration,
}

struct Level {
    /// It has the level's operator and conditions.
    smoother: Chebyshev<Composite>,
    transfer: Transfer,
    work: Mutex<Work>,
}

struct Work {
    fine: Vector,
    coarse_rhs: Vector,
    coarse_x: Vector,
}

impl Multigrid {
    /// For an [`Operator`](crate::Operator) or a [`Composite`] as it is now, such as a Jacobian, on
    /// the unknowns that `conditions` leave free. Its inputs and outputs need Lagrange or discontinuous spaces.
    ///
    /// It warns through `log` if the operator is not symmetric.
    pub fn new<'a>(operator: impl Into<Composite>, conditions: impl Into<Option<&'a Dirichlet>>) -> Result<Self> {
        Self::of(operator.into(), conditions.into())
    }

    fn of(mut operator: Composite, conditions: Option<&Dirichlet>) -> Result<Self> {
        let device = operator.device().clone();
        let watch = Stopwatch::start(&device)?;
        check_square(&operator)?;
        FreeDofs::new(&operator, conditions).check_ranks()?;
        conditions.map_or(Ok(()), |conditions| conditions.check(&operator))?;
        if is_unsymmetric(&operator, FreeDofs::new(&operator, conditions))? {
            log::warn!(
                "Multigrid is for symmetric operators, and this one is not symmetric, so the solve may be slow or \
                 fail; build the Multigrid from the symmetric terms alone, such as the diffusion, and solve with Gmres"
            );
        }
        let (mut levels, mut conditions) = (Vec::new(), conditions.map(Dirichlet::homogeneous).transpose()?);
        while let Some((coarse, transfer, kept)) = operator.coarsen_with_entries()? {
            let zeros = |len| Vector::zeros(operator.device(), len);
            let work = Work {
                fine: zeros(operator.input_len())?,
                coarse_rhs: zeros(coarse.input_len())?,
                coarse_x: zeros(coarse.input_len())?,
            };
            let coarse_conditions = conditions
                .as_ref()
                .map(|fine| coarsen_conditions(fine, &operator, &coarse, &transfer, &kept))
                .transpose()?;
            let jacobi = Jacobi::new(operator.diagonal()?)?;
            levels.push(Level {
                smoother: Chebyshev::new(operator, jacobi, conditions.as_ref())?,
                transfer,
                work: Mutex::new(work),
            });
            (operator, conditions) = (coarse, coarse_conditions);
        }
        Ok(Self {
            levels,
            coarse_solver: CoarseSolver::iterative(&operator)?,
            coarsest: operator,
            coarsest_conditions: conditions,
            setup: watch.elapsed()?,
        })
    }

    /// The [degree](Chebyshev::degree) of the smoothing before and after each coarse correction.
    pub fn smoothing(self, degree: usize) -> Self {
        let with_degree = |level: Level| Level { smoother: level.smoother.degree(degree), ..level };
        Self { levels: self.levels.into_iter().map(with_degree).collect(), ..self }
    }

    /// Solves the last level exactly, by a sparse Cholesky factorisation on the host. It is for small
    /// problems on one rank, and needs the feature `faer`.
    #[cfg(feature = "faer")]
    pub fn cholesky(self) -> Result<Self> {
        let coarse_solver = CoarseSolver::cholesky(&self.coarsest, self.coarsest_conditions.as_ref())?;
        Ok(Self { coarse_solver, ..self })
    }

    /// The length of each level's vectors, from the finest down.
    pub fn level_lens(&self) -> Vec<usize> {
        let smoothed = self.levels.iter().map(|level| level.smoother.input_len());
        smoothed.chain([self.coarsest.input_len()]).collect()
    }

    fn cycle(&self, depth: usize, rhs: &Vector, x: &mut Vector) -> Result<()> {
        let Some(Level { smoother, transfer, work }) = self.levels.get(depth) else {
            let (conditions, mut rhs) = (self.coarsest_conditions.as_ref(), rhs.clone());
            let free = FreeDofs::new(&self.coarsest, conditions);
            free.remove_reactions(&mut rhs)?;
            self.coarse_solver.solve(conditions, &rhs, x)?;
            return free.keep(x);
        };
        let free = FreeDofs::new(&smoother.operator, smoother.conditions.as_ref());
        let mut work = work.lock().unwrap_or_else(PoisonError::into_inner);
        let Work { fine, coarse_rhs, coarse_x } = &mut *work;
        smoother.apply(rhs, x)?;
        smoother.operator.apply(x, fine)?;
        fine.axpby(1.0, rhs, -1.0)?;
        free.constrain_result(fine)?;
        transfer.restrict(fine, coarse_rhs)?;
        self.cycle(depth + 1, coarse_rhs, coarse_x)?;
        transfer.prolong(coarse_x, fine)?;
        free.constrain_step(fine)?;
        x.axpy(1.0, fine)?;
        smoother.smooth(rhs, x)
    }

    fn finest(&self) -> &Composite {
        self.levels.first().map_or(&self.coarsest, |level| &level.smoother.operator)
    }
}

/// Compares `v · A u` with `u · A v`, for a random `u` and a `v` along `A u`. Collective.
fn is_unsymmetric(operator: &Composite, free: FreeDofs) -> Result<bool> {
    /// Far above rounding, and far below any asymmetry that slows a solve.
    const NEGLIGIBLE: f64 = 1e-10;
    let mut u = free.noise(operator.device(), operator.input_len())?;
    free.project_step(&mut u)?;
    let mut v = operator.applied_to(&u)?;
    free.constrain_result(&mut v)?;
    let forth = free.norm(&v)?;
    v.scale(1.0 / forth.max(f64::MIN_POSITIVE))?;
    free.project_step(&mut v)?;
    let back = free.dot(&u, &operator.applied_to(&v)?)?;
    Ok((forth - back).abs() > NEGLIGIBLE * forth)
}

/// Fixes each coarse unknown whose shape function is not zero at a fixed fine one.
///
/// The constraints are those that hold among the fine entries `kept`, which make up the coarse vector. Asking that
/// every coarse function satisfy all the fine ones would lock a curved wall.
fn coarsen_conditions(
    conditions: &Dirichlet,
    fine: &Composite,
    coarse: &Composite,
    transfer: &Transfer,
    kept: &[usize],
) -> Result<Dirichlet> {
    /// What a shape function leaves on a side that it does not touch is below this.
    const ROUNDING: f64 = 1e-9;
    // Unequal weights keep a shape function's values from cancelling.
    let mut at_fixed = Vector::noise(fine.device(), fine.input_len(), 0.5)?;
    let mut at_free = at_fixed.clone();
    conditions.clear(&mut at_free)?;
    at_fixed.axpy(-1.0, &at_free)?;
    let mut reach = Vector::zeros(fine.device(), coarse.input_len())?;
    transfer.restrict(&at_fixed, &mut reach)?;
    FreeDofs::new(coarse, None).update_ghosts(&mut reach)?;
    let reach = reach.to_vec()?;
    let fixed = memory::collect((0..reach.len()).filter(|&index| reach[index].abs() > ROUNDING))?;
    let fixed = Dirichlet::zero(fine.device(), reach.len(), &fixed)?;
    let Some(ties) = conditions.ties() else {
        return Ok(fixed);
    };
    let halo = coarse.halo().cloned().map_or_else(|| Halo::new(&Ranks::default(), reach.len(), &[]), Ok)?;
    fixed.with_constraints(&halo, ties.among(kept)?.into())
}

impl LinearOperator for Multigrid {
    fn device(&self) -> &Device {
        self.coarsest.device()
    }

    fn input_len(&self) -> usize {
        self.finest().input_len()
    }

    fn output_len(&self) -> usize {
        self.input_len()
    }

    fn apply(&self, input: &Vector, output: &mut Vector) -> Result<()> {
        self.cycle(0, input, output)
    }

    fn halo(&self) -> Option<&Halo> {
        self.finest().halo()
    }
}

impl Preconditioner for Multigrid {
    fn refresh(&mut self, operator: &Composite) -> Result<()> {
        check_refresh(self, operator)?;
        let conditions = self.levels.first().map_or(&self.coarsest_conditions, |level| &level.smoother.conditions);
        *self = Self::of(operator.clone(), conditions.as_ref())?;
        Ok(())
    }

    fn report(&self) -> Result<Report> {
        Report::of("multigrid", self, self.setup)
    }
}

impl fmt::Debug for Multigrid {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Multigrid").field(&self.level_lens()).finish()
    }
}
