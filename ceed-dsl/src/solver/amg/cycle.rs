//! The levels on the device, and the cycle through them.

use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use super::smoother::Smoother;
use crate::backend::sparse::DeviceCsr;
use crate::{Report, Result, Vector};

/// What the result of a second run is multiplied by. An error that one run scales by `1 - t` is then scaled by
/// `(1 - t) (1 - 1.5 t)`, which leaves less of the slow ones and overshoots by 1/24 at most.
const SECOND_WEIGHT: f64 = 1.5;

pub(super) struct Cycle {
    pub levels: Vec<Level>,
    /// None if smoothing is all that the last of the `levels` needs.
    pub dense: Option<DenseLevel>,
}

pub(super) struct Level {
    smoother: Smoother,
    pub transfer: Option<Transfer>,
    /// A vector of this level, and the right-hand side and the solution of the next.
    work: Mutex<[Vector; 3]>,
    /// If the cycle from here down runs twice, the residual of the first run and the result of the second.
    repeat: Option<Mutex<[Vector; 2]>>,
    setup: Duration,
}

/// Between a level and the next.
pub(super) struct Transfer {
    pub name: &'static str,
    pub prolongation: DeviceCsr,
    pub restriction: DeviceCsr,
}

pub(super) struct DenseLevel {
    pub inverse: DeviceCsr,
    pub setup: Duration,
}

impl Level {
    pub fn new(smoother: Smoother, transfer: Option<Transfer>, setup: Duration) -> Result<Self> {
        let zeros = |len| Vector::zeros(smoother.matrix.device(), len);
        let coarse_len = transfer.as_ref().map_or(0, |transfer| transfer.restriction.shape().0);
        let work = Mutex::new([zeros(smoother.matrix.shape().0)?, zeros(coarse_len)?, zeros(coarse_len)?]);
        Ok(Self { smoother, transfer, work, repeat: None, setup })
    }

    fn run_twice(&mut self) -> Result<()> {
        let matrix = &self.smoother.matrix;
        let zeros = || Vector::zeros(matrix.device(), matrix.shape().0);
        self.repeat = Some(Mutex::new([zeros()?, zeros()?]));
        Ok(())
    }
}

impl Cycle {
    /// The cycle from the level at `depth` down.
    pub fn apply(&self, depth: usize, rhs: &Vector, x: &mut Vector) -> Result<()> {
        self.apply_once(depth, rhs, x)?;
        let Some(Level { smoother, repeat: Some(work), .. }) = self.levels.get(depth) else {
            return Ok(());
        };
        let [residual, correction] = &mut *work.lock().unwrap_or_else(PoisonError::into_inner);
        smoother.matrix.residual(rhs, x, residual)?;
        self.apply_once(depth, residual, correction)?;
        x.axpy(SECOND_WEIGHT, correction)
    }

    fn apply_once(&self, depth: usize, rhs: &Vector, x: &mut Vector) -> Result<()> {
        let Some(Level { smoother, transfer, work, .. }) = self.levels.get(depth) else {
            return self.dense.as_ref().expect("a transfer leads to a level").inverse.multiply(rhs, x);
        };
        let [spare, coarse_rhs, coarse_x] = &mut *work.lock().unwrap_or_else(PoisonError::into_inner);
        let mut correct = |x: &mut Vector, residual: &mut Vector| {
            let Some(Transfer { prolongation, restriction, .. }) = transfer else {
                return Ok(());
            };
            smoother.matrix.residual(rhs, x, residual)?;
            restriction.multiply(residual, coarse_rhs)?;
            self.apply(depth + 1, coarse_rhs, coarse_x)?;
            prolongation.multiply_add(coarse_x, x)
        };
        smoother.around(&mut correct, rhs, x, spare)
    }

    /// Has the cycle run twice from each level that is far smaller than the last one that does. That costs little, and
    /// keeps the errors of many levels from adding up.
    pub fn repeat_small_levels(&mut self) -> Result<()> {
        const SHRINKAGE: usize = 8;
        let mut last = None;
        for level in &mut self.levels {
            let entries = level.smoother.matrix.num_entries();
            if SHRINKAGE * entries <= *last.get_or_insert(entries) {
                level.run_twice()?;
                last = Some(entries);
            }
        }
        Ok(())
    }

    /// Has the whole cycle run twice, unless it is only the dense inverse.
    pub fn repeat_all(&mut self) -> Result<()> {
        self.levels.first_mut().map_or(Ok(()), Level::run_twice)
    }

    /// Has the passes over the matrices read them in single precision. The dense inverse stays as it is.
    ///
    /// If the operator `is_soft`, and that makes the cycle indefinite, the levels' own matrices stay as they are too.
    pub fn round_to_single_precision(&mut self, is_soft: bool) -> Result<()> {
        let exact: Vec<_> = self.levels.iter().map(|level| level.smoother.matrix.clone()).collect();
        for Level { smoother, transfer, .. } in &mut self.levels {
            let transfers = transfer.iter_mut().flat_map(|it| [&mut it.prolongation, &mut it.restriction]);
            for matrix in transfers.chain([&mut smoother.matrix]) {
                *matrix = matrix.in_single_precision()?;
            }
        }
        if is_soft && self.overshoots()? {
            self.levels.iter_mut().zip(exact).for_each(|(level, matrix)| level.smoother.matrix = matrix);
        }
        Ok(())
    }

    /// Whether a second run would take back nearly all of the first, or more, on a level that may have one. Rounding
    /// does that where it adds much to the energy of the softest vector, such as a slender beam's bending.
    fn overshoots(&self) -> Result<bool> {
        for (depth, level) in self.levels.iter().enumerate().filter(|(depth, it)| *depth == 0 || it.repeat.is_some()) {
            let matrix = &level.smoother.matrix;
            let mut soft = Vector::noise(matrix.device(), matrix.shape().0, -0.5)?;
            let mut forces = soft.clone();
            for _ in 0..2 {
                forces.copy_from(&soft)?;
                forces.scale(soft.norm()?.recip())?;
                self.apply_once(depth, &forces, &mut soft)?;
            }
            let work = soft.dot(&forces)?;
            matrix.multiply(&soft, &mut forces)?;
            if work + SECOND_WEIGHT * (work - soft.dot(&forces)?) < 0.1 * work.abs() {
                return Ok(true);
            }
        }
        Ok(false)
    }

    pub fn report(&self) -> Result<Report> {
        let report = |depth, name: &str, matrix: &DeviceCsr, setup| {
            let report = Report::of_apply(name.to_owned(), matrix, setup, &|rhs, x| self.apply(depth, rhs, x));
            report.map(|report| report.with_entries(matrix.num_entries()))
        };
        let dense = self.dense.as_ref().map(|it| report(self.levels.len(), "dense inverse", &it.inverse, it.setup));
        let mut below = dense.transpose()?;
        for (depth, level) in self.levels.iter().enumerate().rev() {
            let name = level.transfer.as_ref().map_or("smoothing alone", |transfer| transfer.name);
            let setup = level.setup + below.as_ref().map_or(Duration::ZERO, |below| below.setup);
            below =
                Some(below.into_iter().fold(report(depth, name, &level.smoother.matrix, setup)?, Report::with_part));
        }
        Ok(below.expect("there is a level"))
    }
}
