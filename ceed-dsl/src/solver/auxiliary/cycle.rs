//! A V-cycle through ever lower degrees of a Nédélec or Raviart-Thomas space, and on to vectors at the vertices.
//!
//! It lowers every error but the fields that have a potential, on which the operator may be far smaller than its diagonal.

use std::sync::Mutex;
use std::time::Duration;

use super::Inverse;
use super::nodal::NodalSolver;
use super::rules::{Chosen, Rules};
use super::spaces::{DeRhamSpace, Prolongation};
use crate::backend::gpu::lock;
use crate::operator::CellUnknowns;
use crate::solver::report::Stopwatch;
use crate::solver::smoother::Smoother;
use crate::{
    Composite, Device, Dirichlet, Halo, Jacobi, LinearOperator, Preconditioner, Report, Result, SparseMatrix, Topology,
    Vector,
};

const LANCZOS_STEPS: usize = 10;
/// About how often a solve applies a level's operator.
const APPLIES: usize = 100;

/// The cycle for `operator` on `space`, with conditions that have no constraints. Collective.
pub(super) fn cycle(operator: &Composite, space: &dyn DeRhamSpace, conditions: &Dirichlet) -> Result<Inverse> {
    match space.unknowns().degree {
        1 => lowest_order(operator, space, conditions),
        _ => Ok(Box::new(Level::new(operator, space, conditions)?)),
    }
}

/// The solve at degree 1, for the matrix `operator.assemble()`, which may be singular. The `space` gives the matrices of
/// its interpolation and of the derivative into it. The result may leave the fields that have a potential alone.
fn lowest_order(operator: &Composite, space: &dyn DeRhamSpace, conditions: &Dirichlet) -> Result<Inverse> {
    #[cfg(feature = "hypre")]
    if operator.halo().is_some_and(crate::solver::hypre::serves) {
        return Ok(Box::new(super::with_hypre::Ams::new(operator, space, conditions)?));
    }
    Ok(Box::new(Level::new(operator, space, conditions)?))
}

struct Level {
    space: CellUnknowns,
    conditions: Dirichlet,
    rules: Rules,
    operator: Composite,
    /// The operator, at degree 1 and wherever it is faster in this form.
    matrix: Option<SparseMatrix>,
    smoother: Smoother,
    prolongation: Prolongation,
    below: Below,
    /// A right-hand side and a solution for the level below.
    work: Mutex<[Vector; 2]>,
    setup: Duration,
}

enum Below {
    LowerDegree(CellUnknowns, Inverse),
    Vertices(Box<NodalSolver>),
}

impl Level {
    fn new(operator: &Composite, space: &dyn DeRhamSpace, conditions: &Dirichlet) -> Result<Self> {
        let (device, own) = (operator.device(), space.unknowns());
        let (watch, rules) = (Stopwatch::start(device)?, Rules::new(operator)?);
        let mut chosen = rules.choose(&|operator| Ok(operator.clone()), conditions)?;
        let is_assembled = own.degree == 1 || chosen.operator.gains_by_assembly(APPLIES)?;
        let matrix = is_assembled.then(|| chosen.operator.assemble()).transpose()?;
        let (prolongation, below) = match &matrix {
            Some(matrix) if own.degree == 1 => {
                let interpolation = space.interpolation(device)?;
                let solver = NodalSolver::new(matrix, &own, &interpolation, conditions)?;
                (Prolongation::assembled(&interpolation, conditions, device)?.0, Below::Vertices(solver.into()))
            }
            _ => {
                let (lower, transfer) = space.lowered(own.degree.div_ceil(2), device)?;
                let (prolongation, conditions) = Prolongation::matrix_free(transfer, conditions)?;
                let coarse = chosen.operator.on_lower_degree(&own, &lower.unknowns())?;
                (prolongation, Below::LowerDegree(lower.unknowns(), cycle(&coarse, &*lower, &conditions)?))
            }
        };
        let steps = smoothing(&own);
        let jacobi = jacobi(&mut chosen, matrix.as_ref())?;
        let smoother =
            Smoother::new(fastest(&chosen.operator, &matrix), jacobi, Some(conditions), steps, LANCZOS_STEPS)?;
        Ok(Self {
            space: own,
            conditions: conditions.clone(),
            rules,
            operator: chosen.operator,
            matrix,
            smoother,
            work: prolongation.work_vectors()?.into(),
            prolongation,
            below,
            setup: watch.elapsed()?,
        })
    }

    fn next(&self) -> &dyn Preconditioner {
        match &self.below {
            Below::LowerDegree(_, cycle) => cycle,
            Below::Vertices(solver) => &solver.amg,
        }
    }
}

/// The steps before and after the correction. On tetrahedra and prisms the diagonal serves less well as the degree rises.
fn smoothing(space: &CellUnknowns) -> usize {
    match space.degree {
        1 => 2,
        degree if space.has(Topology::Tet) || space.has(Topology::Prism) => degree + 1,
        _ => 3,
    }
}

fn fastest<'a>(operator: &'a Composite, matrix: &'a Option<SparseMatrix>) -> &'a dyn LinearOperator {
    matrix.as_ref().map_or(operator, |matrix| matrix)
}

fn jacobi(chosen: &mut Chosen, matrix: Option<&SparseMatrix>) -> Result<Jacobi> {
    Jacobi::new(matrix.map_or_else(|| chosen.take_diagonal(), SparseMatrix::diagonal)?)
}

impl LinearOperator for Level {
    fn device(&self) -> &Device {
        self.operator.device()
    }

    fn input_len(&self) -> usize {
        self.operator.input_len()
    }

    fn output_len(&self) -> usize {
        self.input_len()
    }

    fn apply(&self, rhs: &Vector, x: &mut Vector) -> Result<()> {
        let (operator, [coarse_rhs, coarse_x]) = (fastest(&self.operator, &self.matrix), &mut *lock(&self.work));
        self.smoother.start(operator, rhs, x)?;
        self.prolongation.restrict_residual(operator, [rhs, x], coarse_rhs)?;
        match &self.below {
            Below::LowerDegree(_, cycle) => cycle.apply(coarse_rhs, coarse_x)?,
            Below::Vertices(solver) => solver.solve(coarse_rhs, coarse_x)?,
        }
        self.prolongation.prolong_add(coarse_x, x)?;
        self.smoother.smooth(operator, rhs, x)
    }

    fn halo(&self) -> Option<&Halo> {
        self.operator.halo()
    }

    fn is_fixed_matrix(&self) -> bool {
        self.next().is_fixed_matrix()
    }
}

impl Preconditioner for Level {
    fn refresh(&mut self, operator: &Composite) -> Result<()> {
        let watch = Stopwatch::start(operator.device())?;
        self.rules.follow(operator)?;
        let mut chosen = self.rules.choose(&|operator| Ok(operator.clone()), &self.conditions)?;
        self.matrix.iter_mut().try_for_each(|matrix| matrix.refresh(&chosen.operator))?;
        match &mut self.below {
            Below::LowerDegree(space, cycle) => cycle.refresh(&chosen.operator.on_lower_degree(&self.space, space)?)?,
            Below::Vertices(solver) => solver.refresh(self.matrix.as_ref().expect("degree 1 is assembled"))?,
        }
        let jacobi = jacobi(&mut chosen, self.matrix.as_ref())?;
        self.operator = chosen.operator;
        self.smoother.refresh(fastest(&self.operator, &self.matrix), jacobi, LANCZOS_STEPS)?;
        self.setup = watch.elapsed()?;
        Ok(())
    }

    fn report(&self) -> Result<Report> {
        let name = format!("{} of degree {}, {} steps", self.space.family, self.space.degree, self.smoother.degree);
        let report = Report::of(name, self, self.setup)?.with_part(self.next().report()?);
        Ok(Report { entries: self.matrix.as_ref().map(|matrix| matrix.own().num_entries()), ..report })
    }
}
