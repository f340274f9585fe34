//! A rough Krylov solve as a preconditioner.

use std::fmt;
use std::sync::Mutex;
use std::time::Duration;

use super::cg::Cg;
use super::checks::{check_part, check_preconditioner, check_square};
use super::dirichlet::Dirichlet;
use super::free_dofs::FreeDofs;
use super::gmres::Gmres;
use super::krylov::{self, Krylov, System, Workspace};
use super::minres::Minres;
use super::null_space::NullSpace;
use super::options::Options;
use super::preconditioner::{Preconditioner, check_refresh};
use super::report::Report;
use crate::backend::gpu::lock;
use crate::{Composite, Device, Halo, LinearOperator, Result, Vector};

/// A rough solve by [`Cg`], [`Minres`] or [`Gmres`], as the preconditioner of another solve.
///
/// It starts from zero, and stops at a relative residual of 1e-2 or after 100 iterations. Running out of iterations is
/// no error. Its result is not linear in its input, so the outer solver must be `Cg` or `Gmres`. It keeps its vectors
/// from one apply to the next.
///
/// ```
/// # use ceed_dsl::prelude::*;
/// # use ceed_dsl::InnerSolver;
/// fn few_steps(mass: &Composite) -> ceed_dsl::Result<InnerSolver> {
///     Ok(InnerSolver::cg(mass, None, Jacobi::new(mass.diagonal()?)?)?.iterations(4))
/// }
/// ```
pub struct InnerSolver {
    method: Krylov,
    operator: Composite,
    conditions: Option<Dirichlet>,
    null_space: Option<NullSpace>,
    preconditioner: Box<dyn Preconditioner + Send + Sync>,
    tolerance: f64,
    max_iterations: usize,
    work: Mutex<Work>,
}

struct Work {
    residual: Vector,
    of_method: Workspace,
    /// Those of the last apply.
    iterations: usize,
}

impl InnerSolver {
    /// Conjugate gradients for `operator` as it is now, on the unknowns that `conditions` leave free.
    pub fn cg<'a>(
        operator: impl Into<Composite>,
        conditions: impl Into<Option<&'a Dirichlet>>,
        preconditioner: impl Preconditioner + Send + Sync + 'static,
    ) -> Result<Self> {
        Self::new(Krylov::Cg, operator.into(), conditions.into(), Box::new(preconditioner))
    }

    /// The same with MINRES.
    pub fn minres<'a>(
        operator: impl Into<Composite>,
        conditions: impl Into<Option<&'a Dirichlet>>,
        preconditioner: impl Preconditioner + Send + Sync + 'static,
    ) -> Result<Self> {
        Self::new(Krylov::Minres, operator.into(), conditions.into(), Box::new(preconditioner))
    }

    /// The same with GMRES, which restarts after 50 iterations.
    pub fn gmres<'a>(
        operator: impl Into<Composite>,
        conditions: impl Into<Option<&'a Dirichlet>>,
        preconditioner: impl Preconditioner + Send + Sync + 'static,
    ) -> Result<Self> {
        Self::new(Krylov::Gmres, operator.into(), conditions.into(), Box::new(preconditioner))
    }

    fn new(
        method: Krylov,
        operator: Composite,
        conditions: Option<&Dirichlet>,
        preconditioner: Box<dyn Preconditioner + Send + Sync>,
    ) -> Result<Self> {
        check_square(&operator)?;
        check_preconditioner(&operator, &preconditioner)?;
        FreeDofs::new(&operator, conditions).check_ranks()?;
        conditions.map_or(Ok(()), |conditions| conditions.check(&operator))?;
        let residual = Vector::zeros(operator.device(), operator.input_len())?;
        let work = Mutex::new(Work { residual, of_method: Workspace::default(), iterations: 0 });
        let (conditions, null_space) = (conditions.cloned(), None);
        Ok(Self {
            method,
            operator,
            conditions,
            null_space,
            preconditioner,
            tolerance: 1e-2,
            max_iterations: 100,
            work,
        })
    }

    /// The relative residual at which to stop.
    #[must_use]
    pub fn tolerance(self, tolerance: f64) -> Self {
        Self { tolerance, ..self }
    }

    /// The most iterations of an apply, at least one.
    #[must_use]
    pub fn max_iterations(self, max_iterations: usize) -> Self {
        Self { max_iterations: max_iterations.max(1), ..self }
    }

    /// Takes this many iterations in each apply, unless the residual has vanished before.
    #[must_use]
    pub fn iterations(self, iterations: usize) -> Self {
        self.tolerance(0.0).max_iterations(iterations)
    }

    /// Removes the null space of a singular operator from each input and each result. Collective.
    pub fn null_space(self, null_space: &NullSpace) -> Result<Self> {
        null_space.check(&self.operator, self.conditions.as_ref())?;
        Ok(Self { null_space: Some(null_space.clone()), ..self })
    }
}

impl LinearOperator for InnerSolver {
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
        check_part(self, "the input", input.device(), input.len())?;
        check_part(self, "the output", output.device(), output.len())?;
        let (dirichlet, null_space) = (self.conditions.as_ref(), self.null_space.as_ref());
        let options = Options { dirichlet, null_space, tolerance: self.tolerance, ..Options::new(self.max_iterations) };
        options.check()?;
        let system = System { operator: &self.operator, preconditioner: Some(&self.preconditioner), options };
        let Work { residual, of_method, iterations } = &mut *lock(&self.work);
        residual.copy_from(input)?;
        *iterations = match self.method {
            Krylov::Cg => krylov::solve_roughly(&Cg::of(system), residual, output, of_method),
            Krylov::Minres => krylov::solve_roughly(&Minres::of(system), residual, output, of_method),
            Krylov::Gmres => krylov::solve_roughly(&Gmres::of(system), residual, output, of_method),
        }?;
        Ok(())
    }

    fn halo(&self) -> Option<&Halo> {
        self.operator.halo()
    }
}

/// A refresh replaces the operator, and refreshes the solver's own preconditioner with it.
impl Preconditioner for InnerSolver {
    fn refresh(&mut self, operator: &Composite) -> Result<()> {
        check_refresh(self, operator)?;
        self.preconditioner.refresh(operator)?;
        self.operator = operator.clone();
        Ok(())
    }

    fn report(&self) -> Result<Report> {
        fn repeat(level: &mut Report, times: usize) {
            level.apply = level.apply.mul_f64(times as f64);
            level.parts.iter_mut().for_each(|part| repeat(part, times));
        }
        let (own, mut part) = (Report::of("", self, Duration::ZERO)?, self.preconditioner.report()?);
        let iterations = lock(&self.work).iterations;
        repeat(&mut part, iterations);
        let name = format!("{iterations} iteration(s) of {:?}", self.method);
        Ok(Report { name, setup: part.setup, ..own }.with_part(part))
    }
}

impl fmt::Debug for InnerSolver {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("InnerSolver")
            .field("method", &self.method)
            .field("tolerance", &self.tolerance)
            .field("max_iterations", &self.max_iterations)
            .finish_non_exhaustive()
    }
}
