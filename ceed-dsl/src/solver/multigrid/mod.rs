//! p-multigrid: one V-cycle through ever smaller spaces on the same cells, as a preconditioner.
//!
//! `descent` chooses what each level's operator is, `level` smooths it and hands its residual down, and `last_level`
//! solves on what is left. `in_single` has copies of the upper levels in `f32`.

mod checks;
mod descent;
mod in_single;
mod last_level;
mod level;
mod refined;

use std::fmt;

pub(super) use checks::distance;
use descent::System;
pub(super) use descent::{TOLERABLE_DISTANCE, fixed_below, gains_by_fewer_points};
use in_single::SingleLevels;
use last_level::LastLevel;
use level::Level;

use super::checks::check_square;
use super::dirichlet::Dirichlet;
use super::free_dofs::FreeDofs;
use super::preconditioner::{Preconditioner, check_refresh};
use super::report::{Report, Stopwatch};
use crate::{Composite, Device, DeviceKind, Halo, LinearOperator, Precision, Result, SolverError, Vector};

/// An approximate inverse of an operator that is symmetric and positive definite, with which CG needs
/// about ten iterations at any degree and on any number of elements.
///
/// The levels are [derived](Composite::coarsen) from the operator, down to continuous elements of degree 1. Each but the
/// last is smoothed by [`Chebyshev`](crate::Chebyshev) iteration. The last goes to [`Amg`](crate::Amg). On stretched
/// cells the last level follows the first, and has cells of degree 1 between the same nodes.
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
    /// As it was given. The finest level may run it on a smaller rule.
    operator: Composite,
    levels: Vec<Level>,
    last: LastLevel,
    /// The degree that the user has chosen for all smoothers.
    smoothing: Option<usize>,
    aspect_limit: f64,
    level_precision: Precision,
    /// They run in place of as many of the `levels`.
    singles: Option<SingleLevels>,
}

impl Multigrid {
    /// For an [`Operator`](crate::Operator) or a [`Composite`] as it is now, such as a Jacobian, on
    /// the unknowns that `conditions` leave free. Its inputs and outputs need Lagrange or discontinuous spaces.
    ///
    /// It warns through `log` if the operator is not symmetric.
    pub fn new<'a>(operator: impl Into<Composite>, conditions: impl Into<Option<&'a Dirichlet>>) -> Result<Self> {
        // Point smoothing takes about four iterations for each unit of the aspect ratio. The host sets up a
        // low-order-refined level, which a GPU could spend many more iterations waiting for.
        let operator = operator.into();
        let aspect_limit = if operator.device().kind() == DeviceKind::Cpu { 12.0 } else { 40.0 };
        Self::of(operator, conditions.into(), aspect_limit)?.with_default_precision()
    }

    /// Like [`new`](Self::new), with the aspect ratio above which cells count as stretched. That is otherwise 12 on a
    /// CPU and 40 on a GPU.
    ///
    /// The level for stretched cells takes longer to set up and needs more memory. Zero always takes it, where the
    /// operator has one, and infinity never does.
    pub fn with_aspect_limit<'a>(
        operator: impl Into<Composite>,
        conditions: impl Into<Option<&'a Dirichlet>>,
        limit: f64,
    ) -> Result<Self> {
        if limit.is_nan() || limit < 0.0 {
            return Err(SolverError::AspectLimit { limit }.into());
        }
        Self::of(operator.into(), conditions.into(), limit)?.with_default_precision()
    }

    fn of(operator: Composite, conditions: Option<&Dirichlet>, aspect_limit: f64) -> Result<Self> {
        operator.device().check_double("Multigrid, whose `level_precision` can take its levels to f32,")?;
        check_square(&operator)?;
        FreeDofs::new(&operator, conditions).check_ranks()?;
        conditions.map_or(Ok(()), |conditions| conditions.check(&operator))?;
        let (device, mut levels) = (operator.device().clone(), Vec::new());
        let mut watch = Stopwatch::start(&device)?;
        let mut system = System::finest(&operator, conditions.map(Dirichlet::homogeneous).transpose()?)?;
        if checks::is_unsymmetric(&system.operator, system.free())? {
            log::warn!(
                "Multigrid is for symmetric operators, and this one is not symmetric, so the solve may be slow or \
                 fail; build the Multigrid from the symmetric terms alone, such as the diffusion, and solve with Gmres"
            );
        }
        // The cells are the same on every level, so only the first looks at them.
        let (mut is_refined, mut limit) = (false, aspect_limit);
        while !is_refined && let Some(below) = system.descend(limit)? {
            let smoothing = (!below.has_same_space).then(|| system.smoothing()).transpose()?;
            let mut level = Level::new(std::mem::replace(&mut system, below.system), smoothing, below.transfer)?;
            (is_refined, limit) = (below.is_refined, f64::INFINITY);
            (level.setup, watch) = (watch.elapsed()?, Stopwatch::start(&device)?);
            levels.push(level);
        }
        let is_coarse = !is_refined && levels.iter().any(|level| level.smoother.is_some());
        let mut last = LastLevel::new(system, is_refined, is_coarse)?;
        last.setup = watch.elapsed()?;
        Ok(Self {
            operator,
            levels,
            last,
            smoothing: None,
            aspect_limit,
            level_precision: Precision::F64,
            singles: None,
        })
    }

    fn with_default_precision(self) -> Result<Self> {
        let precision = in_single::default_precision(&self.operator)?;
        self.level_precision(precision)
    }

    /// With `F32`, runs the matrix-free levels in single precision. It still takes and gives vectors in `f64`, and
    /// [`Cg`](crate::Cg) reaches the same residual in about as many iterations. That is the default for large problems
    /// on quadrilaterals and hexahedra on an NVIDIA card. Collective.
    ///
    /// A function with a `while` or a `loop`, or one that loses its digits in `f32`, is not run in it: the level
    /// applies [matrices at the points](Composite::precompute) that were computed in `f64`. The levels stay in `f64` if
    /// their entries are out of range, or if the operator is too ill-conditioned. [`single_levels`](Self::single_levels) tells.
    pub fn level_precision(mut self, precision: Precision) -> Result<Self> {
        self.level_precision = precision;
        self.convert_levels()?;
        Ok(self)
    }

    /// How many levels, from the finest down, run [in `f32`](Self::level_precision).
    pub fn single_levels(&self) -> usize {
        self.singles.iter().flat_map(|singles| &singles.levels).filter(|level| level.smoother.is_some()).count()
    }

    fn convert_levels(&mut self) -> Result<()> {
        self.singles = None;
        if self.level_precision == Precision::F32 && !self.levels.is_empty() {
            let watch = Stopwatch::start(self.operator.device())?;
            self.singles = SingleLevels::of(&self.levels, &|depth, rhs, x| self.cycle_in_double(depth, rhs, x))?;
            self.levels[0].setup += watch.elapsed()?;
        }
        Ok(())
    }

    /// The [degree](crate::Chebyshev::degree) of the smoothing before and after each coarse correction.
    pub fn smoothing(mut self, degree: usize) -> Self {
        self.set_smoothing(degree);
        self
    }

    fn set_smoothing(&mut self, degree: usize) {
        let singles = self.singles.iter_mut().flat_map(|singles| &mut singles.levels);
        self.levels
            .iter_mut()
            .chain(singles)
            .flat_map(|level| &mut level.smoother)
            .for_each(|it| it.degree = degree.max(1));
        self.smoothing = Some(degree);
    }

    /// Solves the last level exactly, by a sparse Cholesky factorisation on the host. It is for small
    /// problems on one rank, and needs the feature `faer`. That level has degree 1, on stretched cells too.
    #[cfg(feature = "faer")]
    pub fn cholesky(mut self) -> Result<Self> {
        // A low-order-refined matrix has all the operator's unknowns, which could be far too many to factorise.
        self.aspect_limit = f64::INFINITY;
        if self.last.is_refined {
            self.rebuild(&self.operator.clone())?;
        }
        let (watch, own) = (Stopwatch::start(self.device())?, &self.last.system);
        // With no level above it, the result is the inverse itself.
        let system = if self.levels.is_empty() { own.exact(&self.operator) } else { own.clone() };
        let mut last = LastLevel::cholesky(system)?;
        last.setup = self.last.setup + watch.elapsed()?;
        Ok(Self { last, ..self })
    }

    /// The length of each level's vectors, from the finest down to the one that is assembled.
    pub fn level_lens(&self) -> Vec<usize> {
        let smoothed = self.levels.iter().filter(|level| level.smoother.is_some()).map(|level| &level.system);
        smoothed.chain([&self.last.system]).map(|system| system.operator.input_len()).collect()
    }

    fn systems(&self) -> impl Iterator<Item = &System> {
        self.levels.iter().map(|level| &level.system).chain([&self.last.system])
    }

    /// The levels in `f32`, if the one at `depth` is among them.
    fn singles_at(&self, depth: usize) -> Option<&SingleLevels> {
        self.singles.as_ref().filter(|singles| depth < singles.levels.len())
    }

    fn cycle(&self, depth: usize, rhs: &Vector, x: &mut Vector) -> Result<()> {
        let exact = |depth, rhs: &Vector, x: &mut Vector| self.cycle_in_double(depth, rhs, x);
        match self.singles_at(depth) {
            Some(singles) => singles.cycle(depth, rhs, x, &exact),
            None => exact(depth, rhs, x),
        }
    }

    fn cycle_in_double(&self, depth: usize, rhs: &Vector, x: &mut Vector) -> Result<()> {
        match self.levels.get(depth) {
            Some(level) => level.cycle(rhs, x, &|rhs, x| self.cycle_in_double(depth + 1, rhs, x)),
            None => self.last.solve(rhs, x),
        }
    }

    /// Each level's equations for `operator`. None if one of them is too far from what it stands for. Collective.
    fn systems_for(&self, operator: &Composite) -> Result<Option<Vec<System>>> {
        let mut systems: Vec<System> = Vec::new();
        for old in self.systems() {
            let mut system = old.following(&self.operator, operator)?;
            let above = systems.last().map(|above| (above, &self.levels[systems.len() - 1].transfer));
            let exact = |u: &Vector| match above {
                Some((above, Some(transfer))) => above.galerkin_product(transfer, u),
                Some((above, None)) => above.operator.applied_to(u),
                None => operator.applied_to(u),
            };
            if !system.is_near(&exact)? {
                return Ok(None);
            }
            systems.push(system);
        }
        Ok(Some(systems))
    }

    /// Chooses the levels anew, with the same options.
    fn rebuild(&mut self, operator: &Composite) -> Result<()> {
        let mut fresh = Self::of(
            operator.clone(),
            self.systems().next().and_then(|finest| finest.conditions.as_ref()),
            self.aspect_limit,
        )?;
        self.smoothing.inspect(|&degree| fresh.set_smoothing(degree));
        #[cfg(feature = "faer")]
        let fresh = if self.last.is_exact() { fresh.cholesky()? } else { fresh };
        *self = fresh.level_precision(self.level_precision)?;
        Ok(())
    }
}

impl LinearOperator for Multigrid {
    fn device(&self) -> &Device {
        self.operator.device()
    }

    fn input_len(&self) -> usize {
        self.operator.input_len()
    }

    fn output_len(&self) -> usize {
        self.input_len()
    }

    fn apply(&self, input: &Vector, output: &mut Vector) -> Result<()> {
        for (what, vector) in [("Multigrid's input", input), ("Multigrid's output", output)] {
            self.device().check_precision(&|| what.to_owned(), vector.device())?;
        }
        self.cycle(0, input, output)
    }

    fn halo(&self) -> Option<&Halo> {
        self.operator.halo()
    }

    fn is_fixed_matrix(&self) -> bool {
        // Rounding to `f32` is not linear.
        self.singles.is_none() && self.last.is_fixed_matrix()
    }
}

/// A refresh chooses the levels anew only if the coefficients have become too rough for a level's rule.
impl Preconditioner for Multigrid {
    fn refresh(&mut self, operator: &Composite) -> Result<()> {
        check_refresh(self, operator)?;
        self.operator.check_same_terms(operator)?;
        let mut watch = Stopwatch::start(operator.device())?;
        let Some(mut systems) = self.systems_for(operator)? else {
            return self.rebuild(operator);
        };
        // The levels all follow the new operator, even if one of them refuses its numbers.
        let last = systems.pop().expect("there is a last level");
        self.levels.iter_mut().zip(systems).for_each(|(level, system)| level.system = system);
        (self.operator, self.last.system, self.singles) = (operator.clone(), last, None);
        for level in &mut self.levels {
            level.refresh()?;
            (level.setup, watch) = (watch.elapsed()?, Stopwatch::start(operator.device())?);
        }
        self.last.refresh()?;
        self.last.setup = watch.elapsed()?;
        self.convert_levels()
    }

    fn report(&self) -> Result<Report> {
        let above = |below, (depth, level): (usize, &Level)| {
            let report = level.report(below, &|rhs, x| self.cycle(depth, rhs, x))?;
            let precision = if self.singles_at(depth).is_some() { ", f32" } else { "" };
            Ok(Report { name: format!("{}{precision}", report.name), ..report })
        };
        self.levels.iter().enumerate().rev().try_fold(self.last.report()?, above)
    }
}

impl fmt::Debug for Multigrid {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Multigrid").field(&self.level_lens()).finish()
    }
}
