//! Incomplete LU factorisations, alone or as the smoothers of a multigrid, for operators that are not symmetric.
//!
//! They are computed on the host, each rank for its own subdomain, and applied on the device.

mod coarsening;
mod factors;
mod fill;
mod levels;
mod matrix;
mod ordering;

use std::borrow::Cow;
use std::fmt;
use std::sync::Mutex;
use std::time::Duration;

use coarsening::CoarseSpace;
use factors::Factors;
use levels::CoarseLevel;
use matrix::{Components, LevelMatrix, Square};

use super::checks::{check_part, check_square, finite};
use super::free_dofs::FreeDofs;
use super::preconditioner::check_refresh;
use super::report::Stopwatch;
use super::subdomain::{Solve, Subdomain};
use crate::backend::gpu::lock;
use crate::backend::sparse::Csr;
use crate::{
    Composite, Device, Dirichlet, Halo, LinearOperator, Preconditioner, Ranks, Report, Result, SparseMatrix, Vector,
    memory,
};

/// Up to this mean length of a row, a matrix is applied faster than its operator.
const SHORT_ROW: usize = 40;

/// An incomplete LU factorisation of an operator's matrix, as a preconditioner for [`Gmres`](crate::Gmres).
///
/// It is for advection, for systems of several components, and for saddle points such as the Jacobian of the
/// Navier-Stokes equations. It chooses its ordering and its fill, and stabilises the factors if they need that. On
/// several ranks each factorises its own unknowns.
///
/// ```
/// # use ceed_dsl::prelude::*;
/// # use ceed_dsl::Ilu;
/// # fn solve(transport: &Composite, inflow: &Dirichlet, rhs: &Vector, x: &mut Vector) -> ceed_dsl::Result<()> {
/// let ilu = Ilu::multigrid(transport, inflow)?;
/// Gmres::new(transport).dirichlet(inflow).preconditioner(&ilu).solve(rhs, x)?;
/// # Ok(())
/// # }
/// ```
pub struct Ilu {
    operator: Composite,
    assembled: SparseMatrix,
    is_matrix_faster: bool,
    subdomain: Subdomain,
    components: Components,
    factors: Factors,
    coarse: Option<Box<CoarseLevel>>,
    /// Room for a residual, if any rank has a coarse level.
    residual: Option<Mutex<Vector>>,
    setup: Duration,
}

impl Ilu {
    /// One factorisation, for an [`Operator`](crate::Operator) or a [`Composite`] as it is now, on the unknowns that
    /// `conditions` leave free. It takes any spaces. Collective.
    ///
    /// Where diffusion or a pressure matters, the iterations grow as the mesh is refined.
    pub fn new<'a>(operator: impl Into<Composite>, conditions: impl Into<Option<&'a Dirichlet>>) -> Result<Self> {
        Self::of(&operator.into(), conditions.into(), false)
    }

    /// A V-cycle whose levels are smoothed by such factorisations, with which the iterations grow little. The second
    /// level has degree 1, and the others come from aggregation. It needs Lagrange or discontinuous spaces. Collective.
    pub fn multigrid<'a>(operator: impl Into<Composite>, conditions: impl Into<Option<&'a Dirichlet>>) -> Result<Self> {
        Self::of(&operator.into(), conditions.into(), true)
    }

    fn of(operator: &Composite, conditions: Option<&Dirichlet>, has_levels: bool) -> Result<Self> {
        check_square(operator)?;
        FreeDofs::new(operator, conditions).check_ranks()?;
        conditions.map_or(Ok(()), |conditions| conditions.check(operator))?;
        let (device, ranks) = (operator.device(), ranks_of(operator));
        let (watch, cpu, assembled) =
            (Stopwatch::start(device)?, &device.host_cpu(), ranks.agree(operator.assemble())?);
        let own = own_entries(operator, &assembled)?;
        let counts = [assembled.own().num_entries(), SHORT_ROW * operator.input_len()];
        let [entries, few] = ranks.sum(counts.map(|count| count as f64))?;
        let on_this_rank = || {
            let subdomain = Subdomain::new(operator, &own, conditions)?;
            let (square, all) = (Square::new(cpu, subdomain.reduce(&own)?)?, operator.components()?);
            let of_unknowns = memory::collect(subdomain.entries().iter().map(|&entry| all[entry as usize]))?;
            let components = Components::new(cpu, &square, of_unknowns)?;
            let matrix = LevelMatrix::new(cpu, square, &components)?;
            let vertices = || CoarseSpace::of_columns(subdomain.reduce_map(&operator.vertex_functions()?)?);
            let (vertices, factors) = (has_levels.then(vertices).transpose()?, Factors::new(device, &matrix, 0)?);
            let coarse = if has_levels { CoarseLevel::below(device, &matrix, &factors, vertices)? } else { None };
            Result::<_>::Ok(Self {
                operator: operator.clone(),
                assembled: assembled.clone(),
                is_matrix_faster: entries <= few,
                subdomain,
                components,
                factors,
                coarse,
                residual: Some(Vector::zeros(device, operator.input_len())?.into()),
                setup: watch.elapsed()?,
            })
        };
        let mut ilu = ranks.agree(on_this_rank())?;
        if ranks.sum([f64::from(ilu.coarse.is_some())])? == [0.0] {
            ilu.residual = None;
        }
        Ok(ilu)
    }
}

fn ranks_of(operator: &Composite) -> Ranks {
    operator.halo().map(Halo::ranks).cloned().unwrap_or_default()
}

/// The rows and columns that this rank has. Collective.
fn own_entries<'a>(operator: &Composite, assembled: &'a SparseMatrix) -> Result<Cow<'a, Csr>> {
    let own = operator.principal_submatrix(assembled)?.map_or_else(|| assembled.to_csr(), |own| Ok(Cow::Owned(own)))?;
    let is_finite = own.values.iter().all(|value| value.is_finite());
    finite("the matrix", ranks_of(operator).sum([if is_finite { 0.0 } else { f64::NAN }])?[0], 0)?;
    Ok(own)
}

impl LinearOperator for Ilu {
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
        let smooth = |rhs: &Vector, x: &mut Vector| self.factors.solve(rhs, x);
        let go_down = |rhs: &Vector, x: &mut Vector| {
            x.fill(0.0)?;
            self.coarse.as_ref().map_or(Ok(()), |coarse| coarse.correct(rhs, x))
        };
        output.fill(0.0)?;
        self.subdomain.correct(input, output, &smooth)?;
        let Some(mut residual) = self.residual.as_ref().map(lock) else { return Ok(()) };
        let operator: &dyn LinearOperator = if self.is_matrix_faster { &self.assembled } else { &self.operator };
        for solve in [&go_down as &Solve, &smooth] {
            operator.apply(output, &mut residual)?;
            residual.axpby(1.0, input, -1.0)?;
            self.subdomain.correct(&residual, output, solve)?;
        }
        Ok(())
    }

    fn halo(&self) -> Option<&Halo> {
        self.operator.halo()
    }

    fn is_fixed_matrix(&self) -> bool {
        true
    }
}

impl Preconditioner for Ilu {
    fn refresh(&mut self, operator: &Composite) -> Result<()> {
        let (device, ranks) = (operator.device(), ranks_of(operator));
        ranks.agree(check_refresh(self, operator))?;
        self.operator.check_same_terms(operator)?;
        let (watch, cpu, mut assembled) = (Stopwatch::start(device)?, &device.host_cpu(), self.assembled.clone());
        ranks.agree(assembled.refresh(operator))?;
        let own = own_entries(operator, &assembled)?;
        (self.operator, self.assembled) = (operator.clone(), assembled.clone());
        let mut on_this_rank = || {
            let matrix = LevelMatrix::new(cpu, Square::new(cpu, self.subdomain.reduce(&own)?)?, &self.components)?;
            self.factors.refresh(cpu, &matrix)?;
            self.coarse.as_mut().map_or(Ok(()), |coarse| coarse.refresh(&matrix))?;
            watch.elapsed()
        };
        self.setup = ranks.agree(on_this_rank())?;
        Ok(())
    }

    fn report(&self) -> Result<Report> {
        let own = Report::of(self.factors.name(), self, self.setup)?.with_entries(self.factors.num_entries());
        let coarse = self.coarse.as_ref().map(|coarse| coarse.report()).transpose()?;
        Ok(coarse.into_iter().fold(own, Report::with_part))
    }
}

impl fmt::Debug for Ilu {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Ilu").field(&self.factors.name()).finish_non_exhaustive()
    }
}
