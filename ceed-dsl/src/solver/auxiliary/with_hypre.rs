//! The solve at degree 1 on several ranks of MPI, by hypre's AMS.

use std::time::Duration;

use super::spaces::{DeRhamSpace, SpaceMatrix, fixed};
use crate::solver::hypre::{Hypre, ams};
use crate::solver::report::Stopwatch;
use crate::{Composite, Device, Dirichlet, Halo, LinearOperator, Preconditioner, Report, Result, SparseMatrix, Vector};

pub(super) struct Ams {
    matrix: SparseMatrix,
    conditions: Dirichlet,
    /// Without the fixed rows.
    interpolation: SpaceMatrix,
    cycle: Hypre,
    setup: Duration,
}

impl Ams {
    /// Collective.
    pub fn new(operator: &Composite, space: &dyn DeRhamSpace, conditions: &Dirichlet) -> Result<Self> {
        let (device, watch) = (operator.device(), Stopwatch::start(operator.device())?);
        let (matrix, mut interpolation) = (operator.assemble()?, space.interpolation(device)?);
        interpolation.matrix = interpolation.without_rows(&mut fixed(conditions), device)?;
        let cycle = cycle(&matrix, conditions, &interpolation)?;
        Ok(Self { matrix, conditions: conditions.clone(), interpolation, cycle, setup: watch.elapsed()? })
    }
}

fn cycle(matrix: &SparseMatrix, conditions: &Dirichlet, map: &SpaceMatrix) -> Result<Hypre> {
    ams(matrix, conditions, &map.matrix, [&map.into, &map.from], map.num_comp)
}

impl LinearOperator for Ams {
    fn device(&self) -> &Device {
        self.matrix.device()
    }

    fn input_len(&self) -> usize {
        self.matrix.input_len()
    }

    fn output_len(&self) -> usize {
        self.input_len()
    }

    fn apply(&self, rhs: &Vector, x: &mut Vector) -> Result<()> {
        self.cycle.apply(rhs, x)
    }

    fn halo(&self) -> Option<&Halo> {
        self.matrix.halo()
    }

    fn is_fixed_matrix(&self) -> bool {
        true
    }
}

impl Preconditioner for Ams {
    fn refresh(&mut self, operator: &Composite) -> Result<()> {
        let watch = Stopwatch::start(operator.device())?;
        self.matrix.refresh(operator)?;
        self.cycle = cycle(&self.matrix, &self.conditions, &self.interpolation)?;
        self.setup = watch.elapsed()?;
        Ok(())
    }

    fn report(&self) -> Result<Report> {
        Ok(Report::of("AMS", self, self.setup)?.with_entries(self.cycle.num_entries))
    }
}
