//! Preconditioners for H(curl) and H(div), after Hiptmair and Xu.
//!
//! A field is the sum of one that oscillates, the interpolant of a smooth vector at the vertices, and the derivative of a
//! potential. `cycle` finds the first two, and `potentials` the third.

mod cycle;
mod nodal;
mod potentials;
mod rules;
mod spaces;
#[cfg(feature = "hypre")]
mod with_hypre;

use std::fmt;
use std::time::Duration;

use potentials::PotentialSolver;
pub use potentials::Potentials;
pub(crate) use spaces::{DeRhamSpace, SpaceMatrix};

use super::checks::check_square;
use super::free_dofs::FreeDofs;
use super::preconditioner::check_refresh;
use super::report::Stopwatch;
use crate::{Composite, Device, Dirichlet, Halo, LinearOperator, Preconditioner, Report, Result, Vector, memory};

type Inverse = Box<dyn Preconditioner + Send + Sync>;

/// An approximate inverse of a curl-curl operator on a Nédélec space, or of a grad-div operator on a Raviart-Thomas
/// space, with a mass term. The iterations of CG hardly grow with the mesh.
///
/// It is symmetric and positive definite. Only degree 1 is assembled.
///
/// ```
/// use ceed_dsl::AuxiliarySpace;
/// use ceed_dsl::prelude::*;
///
/// # fn solve(system: &Composite, edges: &Space, conductor: &Dirichlet, rhs: &Vector, x: &mut Vector) -> ceed_dsl::Result<()> {
/// let inverse = AuxiliarySpace::new(system, edges, conductor)?;
/// Cg::new(system).dirichlet(conductor).preconditioner(&inverse).solve(rhs, x)?;
/// # Ok(())
/// # }
/// ```
pub struct AuxiliarySpace {
    cycle: Inverse,
    /// None without a mass term.
    potentials: Option<PotentialSolver>,
    setup: Duration,
    /// What a refresh is compared with.
    operator: Composite,
}

impl AuxiliarySpace {
    pub(crate) fn of(operator: &Composite, space: &dyn DeRhamSpace, conditions: Option<&Dirichlet>) -> Result<Self> {
        let (watch, fixed) = (Stopwatch::start(operator.device())?, fixed_unknowns(operator, conditions)?);
        let potentials = PotentialSolver::new(operator, space, &fixed)?;
        let cycle = cycle::cycle(operator, space, &fixed)?;
        Ok(Self { cycle, potentials, setup: watch.elapsed()?, operator: operator.clone() })
    }
}

/// Zeros at the unknowns that `conditions` fix. The solvers themselves keep to any constraints. Collective.
fn fixed_unknowns(operator: &Composite, conditions: Option<&Dirichlet>) -> Result<Dirichlet> {
    check_square(operator)?;
    FreeDofs::new(operator, conditions).check_ranks()?;
    conditions.map_or(Ok(()), |conditions| conditions.check(operator))?;
    let fixed = memory::collect(conditions.into_iter().flat_map(spaces::fixed))?;
    Dirichlet::zero(operator.device(), operator.input_len(), &fixed)
}

impl LinearOperator for AuxiliarySpace {
    fn device(&self) -> &Device {
        self.cycle.device()
    }

    fn input_len(&self) -> usize {
        self.cycle.input_len()
    }

    fn output_len(&self) -> usize {
        self.input_len()
    }

    fn apply(&self, input: &Vector, output: &mut Vector) -> Result<()> {
        self.cycle.apply(input, output)?;
        self.potentials.as_ref().map_or(Ok(()), |potentials| potentials.add(input, output))
    }

    fn halo(&self) -> Option<&Halo> {
        self.cycle.halo()
    }

    fn is_fixed_matrix(&self) -> bool {
        self.cycle.is_fixed_matrix() && self.potentials.iter().all(|potentials| potentials.inverse.is_fixed_matrix())
    }
}

impl Preconditioner for AuxiliarySpace {
    fn refresh(&mut self, operator: &Composite) -> Result<()> {
        check_refresh(self, operator)?;
        self.operator.check_same_terms(operator)?;
        let watch = Stopwatch::start(operator.device())?;
        self.potentials.as_mut().map_or(Ok(()), |potentials| potentials.refresh(operator))?;
        self.cycle.refresh(operator)?;
        (self.operator, self.setup) = (operator.clone(), watch.elapsed()?);
        Ok(())
    }

    fn report(&self) -> Result<Report> {
        let mut report = Report::of("auxiliary spaces", self, self.setup)?.with_part(self.cycle.report()?);
        report.parts.extend(self.potentials.as_ref().map(|potentials| potentials.report(self)).transpose()?);
        Ok(report)
    }
}

impl fmt::Debug for AuxiliarySpace {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("AuxiliarySpace").field("len", &self.input_len()).finish_non_exhaustive()
    }
}
