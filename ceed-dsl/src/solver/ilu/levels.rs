//! The coarse levels of one rank, and the V-cycle through them.

use std::sync::Mutex;
use std::time::Duration;

use super::coarsening::{CoarseSpace, coarse_matrix};
use super::factors::Factors;
use super::fill::COMPLETE;
use super::matrix::{Components, LevelMatrix};
use crate::backend::gpu::lock;
use crate::backend::sparse::DeviceCsr;
use crate::solver::report::Stopwatch;
use crate::{Device, Report, Result, Vector};

/// A level that keeps more than this share of the unknowns is not worth its cost.
const SLOWEST_COARSENING: f64 = 0.7;

/// A level, with the transfers from and to the one above, and with those below.
pub(super) struct CoarseLevel {
    prolongation: DeviceCsr,
    restriction: DeviceCsr,
    components: Components,
    matrix: DeviceCsr,
    factors: Factors,
    next: Option<Box<Self>>,
    /// The right-hand side and the solution.
    system: Mutex<[Vector; 2]>,
    /// A residual and its correction.
    work: Mutex<[Vector; 2]>,
    setup: Duration,
}

impl CoarseLevel {
    /// The level below `fine`, unless that needs none. It is `preferred` if that is small enough, and else aggregated.
    pub fn below(
        device: &Device,
        fine: &LevelMatrix,
        fine_factors: &Factors,
        preferred: Option<CoarseSpace>,
    ) -> Result<Option<Box<Self>>> {
        let (watch, cpu, len) = (Stopwatch::start(device)?, &device.host_cpu(), fine.square.len());
        if len <= COMPLETE {
            return Ok(None);
        }
        let is_useful =
            |space: &CoarseSpace| (1..(SLOWEST_COARSENING * len as f64) as usize).contains(&space.roots.len());
        let space = preferred.filter(is_useful).map_or_else(|| CoarseSpace::of_aggregates(cpu, fine), Ok)?;
        if !is_useful(&space) {
            return Ok(None);
        }
        let CoarseSpace { prolongation, roots } = space;
        let (restriction, components) = (prolongation.transpose(cpu)?, fine.components.select(&roots)?);
        let matrix = coarse_matrix(cpu, fine, [&prolongation, &restriction], &components)?;
        // In 3D a coarse level has long rows and needs fill all the same, which it is small enough for.
        let factors = Factors::new(device, &matrix, fine_factors.num_entries() / 2)?;
        let pair =
            || Result::<_>::Ok([Vector::zeros(device, roots.len())?, Vector::zeros(device, roots.len())?].into());
        Ok(Some(Box::new(Self {
            prolongation: DeviceCsr::new(device, prolongation)?,
            restriction: DeviceCsr::new(device, restriction)?,
            next: Self::below(device, &matrix, &factors, None)?,
            factors,
            matrix: DeviceCsr::new(device, matrix.square.entries)?,
            components,
            system: pair()?,
            work: pair()?,
            setup: watch.elapsed()?,
        })))
    }

    pub fn refresh(&mut self, fine: &LevelMatrix) -> Result<()> {
        let device = self.matrix.device().clone();
        let (watch, cpu) = (Stopwatch::start(&device)?, &device.host_cpu());
        let transfers = [&*self.prolongation.to_host()?, &*self.restriction.to_host()?];
        let matrix = coarse_matrix(cpu, fine, transfers, &self.components)?;
        self.factors.refresh(cpu, &matrix)?;
        self.next.as_mut().map_or(Ok(()), |next| next.refresh(&matrix))?;
        self.matrix = DeviceCsr::new(&device, matrix.square.entries)?;
        self.setup = watch.elapsed()?;
        Ok(())
    }

    /// Adds to `fine` what this level makes of a residual of the level above.
    pub fn correct(&self, residual: &Vector, fine: &mut Vector) -> Result<()> {
        let [rhs, x] = &mut *lock(&self.system);
        self.restriction.multiply(residual, rhs)?;
        self.cycle(rhs, x)?;
        self.prolongation.multiply_add(x, fine)
    }

    fn cycle(&self, rhs: &Vector, x: &mut Vector) -> Result<()> {
        self.factors.solve(rhs, x)?;
        let Some(next) = &self.next else { return Ok(()) };
        let [residual, correction] = &mut *lock(&self.work);
        self.matrix.residual(rhs, x, residual)?;
        next.correct(residual, x)?;
        self.matrix.residual(rhs, x, residual)?;
        self.factors.solve(residual, correction)?;
        x.axpy(1.0, correction)
    }

    pub fn report(&self) -> Result<Report> {
        let own = Report::of_apply(self.factors.name(), &self.matrix, self.setup, &|rhs, x| self.cycle(rhs, x))?;
        let next = self.next.as_ref().map(|next| next.report()).transpose()?;
        Ok(next.into_iter().fold(own.with_entries(self.factors.num_entries()), Report::with_part))
    }
}
