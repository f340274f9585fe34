//! Algebraic multigrid. It is set up on the host's threads, and applied on the device.
//!
//! `hierarchy` makes one level after another, and `cycle` applies them. The next level comes from `classical`
//! coarsening where the smooth errors are constant in each component, and from `aggregation` where there are more
//! `near_null` vectors, such as a solid's rotations. Both follow the `strength` of the connections.

mod aggregation;
mod classical;
mod constraints;
mod cycle;
mod dense;
mod hierarchy;
mod iterative;
mod near_null;
mod smoother;
mod strength;
mod unknowns;
#[cfg(feature = "hypre")]
mod with_hypre;

use std::fmt;
use std::time::Duration;

use hierarchy::Hierarchy;
use iterative::Iterative;
pub(super) use unknowns::per_row;

use super::checks::{check_part, check_square, finite};
use super::dirichlet::Dirichlet;
use super::free_dofs::FreeDofs;
#[cfg(feature = "hypre")]
use super::hypre::{self, Hypre};
use super::preconditioner::{Preconditioner, check_refresh};
use super::report::{Report, Stopwatch};
use crate::error::OperatorError;
use crate::operator::NodeLayout;
use crate::{Composite, Device, Halo, LinearOperator, Result, SparseMatrix, Vector};

/// Each is one more unknown for each aggregate, so the coarse levels stop shrinking well before this.
const MAX_NEAR_NULL_VECTORS: usize = 32;

/// Algebraic multigrid, for an operator that is symmetric and positive definite or semi-definite, on Lagrange spaces
/// of degree 1. [`Multigrid`](crate::Multigrid) serves any degree, and has this as its last level.
///
/// It assembles the operator, and finds its coarse levels from the matrix, so it follows stretched cells and jumps in
/// a coefficient. For a solid it finds the rigid-body modes from the operator's own geometry. An apply is one cycle,
/// which is a fixed symmetric matrix and never waits for the device.
///
/// On several ranks an apply is a cycle of hypre's BoomerAMG with the feature `hypre`, and else a rough solve by
/// Jacobi-CG.
///
/// ```
/// # use ceed_dsl::prelude::*;
/// # fn solve(stiffness: &Composite, walls: &Dirichlet, rhs: &Vector, x: &mut Vector) -> ceed_dsl::Result<()> {
/// let amg = ceed_dsl::Amg::new(stiffness, walls)?;
/// Cg::new(stiffness).dirichlet(walls).preconditioner(&amg).solve(rhs, x)?;
/// # Ok(())
/// # }
/// ```
pub struct Amg {
    problem: Problem,
    method: Method,
    /// With the assembly, if that was done here.
    setup: Duration,
}

/// All that the levels are made from.
#[derive(Clone)]
struct Problem {
    /// With no conditions applied.
    matrix: SparseMatrix,
    /// Homogeneous.
    conditions: Option<Dirichlet>,
    nodes: NodeLayout,
    /// The user's.
    near_null: Vec<Vector>,
    cycles_twice: bool,
}

#[allow(clippy::large_enum_variant, reason = "a preconditioner has one")]
enum Method {
    Hierarchy(Hierarchy),
    /// On several ranks.
    Iterative(Iterative),
    /// On several ranks of MPI.
    #[cfg(feature = "hypre")]
    Hypre(Hypre),
}

impl Amg {
    /// For an [`Operator`](crate::Operator) or a [`Composite`] as it is now, such as a Jacobian, on the unknowns that
    /// `conditions` leave free. Collective.
    pub fn new<'a>(operator: impl Into<Composite>, conditions: impl Into<Option<&'a Dirichlet>>) -> Result<Self> {
        Self::of(&operator.into(), conditions.into(), &[])
    }

    /// Like [`new`](Self::new), with up to 32 more `vectors` that the operator nearly maps to zero when no unknown is
    /// fixed. The coarse levels then hold them too.
    ///
    /// The constants of each component and a solid's rigid-body modes are found without this.
    pub fn with_near_null_space<'a>(
        operator: impl Into<Composite>,
        conditions: impl Into<Option<&'a Dirichlet>>,
        vectors: &[Vector],
    ) -> Result<Self> {
        Self::of(&operator.into(), conditions.into(), vectors)
    }

    fn of(operator: &Composite, conditions: Option<&Dirichlet>, vectors: &[Vector]) -> Result<Self> {
        check(operator, conditions)?;
        OperatorError::check_limit("near-null vectors", vectors.len(), MAX_NEAR_NULL_VECTORS)?;
        let checked = |vector: &Vector| {
            check_part(operator, "a near-null vector", vector.device(), vector.len())?;
            finite("a near-null vector", vector.norm()?, 0)?;
            vector.clone().into_owned()
        };
        let near_null = vectors.iter().map(checked).collect::<Result<_>>()?;
        let watch = Stopwatch::start(operator.device())?;
        let conditions = conditions.map(Dirichlet::homogeneous).transpose()?;
        let (matrix, nodes) = (operator.assemble()?, operator.node_layout()?);
        let problem = Problem { matrix, conditions, nodes, near_null, cycles_twice: false };
        Self::of_problem(problem, None, &watch)
    }

    /// For a `matrix` to which the `conditions` have not been applied. Collective.
    ///
    /// An apply ignores its input's fixed unknowns and ghosts. Its result is zero there, and keeps to the constraints.
    pub(crate) fn of_matrix(matrix: SparseMatrix, conditions: Option<&Dirichlet>, nodes: &NodeLayout) -> Result<Self> {
        check(&matrix, conditions)?;
        let (device, conditions) = (matrix.device().clone(), conditions.map(Dirichlet::homogeneous).transpose()?);
        let problem = Problem { matrix, conditions, nodes: nodes.clone(), near_null: Vec::new(), cycles_twice: false };
        Self::of_problem(problem, None, &Stopwatch::start(&device)?)
    }

    /// Makes an apply on one rank two cycles, also after a refresh.
    pub(super) fn cycle_twice(&mut self) -> Result<()> {
        self.problem.cycles_twice = true;
        if let Method::Hierarchy(hierarchy) = &mut self.method {
            hierarchy.cycle.repeat_all()?;
        }
        Ok(())
    }

    /// Whether it is multigrid on vectors with this halo, and not just a Krylov solve.
    pub(super) fn has_levels_on(halo: Option<&Halo>) -> bool {
        #[cfg(feature = "hypre")]
        if halo.is_some_and(hypre::serves) {
            return true;
        }
        halo.is_none()
    }

    /// Takes the numbers of a matrix with the same pattern. Collective.
    pub(crate) fn refresh_matrix(&mut self, matrix: SparseMatrix) -> Result<()> {
        check_refresh(self, &matrix)?;
        let watch = Stopwatch::start(self.device())?;
        *self = Self::of_problem(Problem { matrix, ..self.problem.clone() }, Some(&self.method), &watch)?;
        Ok(())
    }

    fn of_problem(problem: Problem, previous: Option<&Method>, watch: &Stopwatch) -> Result<Self> {
        let method = match (problem.matrix.halo(), previous) {
            #[cfg(feature = "hypre")]
            (Some(halo), _) if hypre::serves(halo) => Method::Hypre(with_hypre::levels(&problem, halo)?),
            (Some(_), _) => Method::Iterative(Iterative::new(&problem)?),
            (None, Some(Method::Hierarchy(previous))) => Method::Hierarchy(Hierarchy::new(&problem, Some(previous))?),
            (None, _) => Method::Hierarchy(Hierarchy::new(&problem, None)?),
        };
        Ok(Self { problem, method, setup: watch.elapsed()? })
    }
}

fn check(operator: &dyn LinearOperator, conditions: Option<&Dirichlet>) -> Result<()> {
    check_square(operator)?;
    FreeDofs::new(operator, conditions).check_ranks()?;
    conditions.map_or(Ok(()), |conditions| conditions.check(operator))
}

impl Preconditioner for Amg {
    fn refresh(&mut self, operator: &Composite) -> Result<()> {
        check_refresh(self, operator)?;
        let watch = Stopwatch::start(operator.device())?;
        let mut problem = Problem { nodes: operator.node_layout()?, ..self.problem.clone() };
        problem.matrix.refresh(operator)?;
        *self = Self::of_problem(problem, Some(&self.method), &watch)?;
        Ok(())
    }

    fn report(&self) -> Result<Report> {
        match &self.method {
            Method::Hierarchy(hierarchy) => {
                Ok(Report::of("algebraic multigrid", self, self.setup)?.with_part(hierarchy.cycle.report()?))
            }
            #[cfg(feature = "hypre")]
            Method::Hypre(hypre) => Ok(Report::of("BoomerAMG", self, self.setup)?.with_entries(hypre.num_entries)),
            Method::Iterative(_) => {
                Ok(Report::of("Jacobi-CG", self, self.setup)?.with_entries(self.problem.matrix.own().num_entries()))
            }
        }
    }
}

impl LinearOperator for Amg {
    fn device(&self) -> &Device {
        self.problem.matrix.device()
    }

    fn input_len(&self) -> usize {
        self.problem.matrix.input_len()
    }

    fn output_len(&self) -> usize {
        self.input_len()
    }

    fn apply(&self, input: &Vector, output: &mut Vector) -> Result<()> {
        check_part(self, "the input", input.device(), input.len())?;
        check_part(self, "the output", output.device(), output.len())?;
        match &self.method {
            Method::Hierarchy(hierarchy) => hierarchy.apply(input, output),
            #[cfg(feature = "hypre")]
            Method::Hypre(hypre) => hypre.apply(input, output),
            Method::Iterative(iterative) => iterative.apply(&self.problem, input, output),
        }
    }

    fn halo(&self) -> Option<&Halo> {
        self.problem.matrix.halo()
    }

    fn is_fixed_matrix(&self) -> bool {
        !matches!(self.method, Method::Iterative(_))
    }
}

impl fmt::Debug for Amg {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Amg").field(&self.problem.matrix).finish()
    }
}
