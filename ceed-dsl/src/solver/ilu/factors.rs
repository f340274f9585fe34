//! The incomplete factors of one level, and what keeps them stable.

use std::sync::Mutex;

use super::matrix::LevelMatrix;
use super::{fill, ordering};
use crate::backend::cpu::Cpu;
use crate::backend::gpu::lock;
use crate::backend::sparse::{FactorPattern, TriangularSolver};
use crate::solver::amg::per_row;
use crate::{Device, DeviceKind, Result, Vector, memory};

/// The budget for fill. A matrix of high degree has longer rows than this, and needs none.
const ENTRIES_PER_ROW: usize = 110;
/// A pivot below this share of what was expected belongs to a null space, and is replaced by that.
const NEGLIGIBLE_PIVOT: f64 = 1e-9;

/// What is added to the matrix before it is factorised.
#[derive(Clone, Copy)]
struct Damping {
    /// The share of the artificial diffusion of full upwinding.
    upwinding: f64,
    /// The share of the sizes of a row's entries that goes to its diagonal.
    shift: f64,
}

/// These are tried in turn. Diffusion comes first, since it leaves smooth vectors alone. The last makes any matrix
/// diagonally dominant.
const DAMPINGS: [Damping; 10] = {
    const fn with(upwinding: f64, shift: f64) -> Damping {
        Damping { upwinding, shift }
    }
    [
        with(0.0, 0.0),
        with(0.03, 0.0),
        with(0.06, 0.0),
        with(0.12, 0.0),
        with(0.25, 0.003),
        with(0.5, 0.015),
        with(1.0, 0.06),
        with(1.0, 0.2),
        with(1.0, 0.6),
        with(0.0, 2.0),
    ]
};

pub(super) struct Factors {
    solver: TriangularSolver,
    /// The row of each unknown.
    row_of: Vec<u32>,
    level_of_fill: usize,
    /// Which of the dampings it has.
    damping: usize,
}

impl Factors {
    /// They may have `allowance` entries, if that is more than they otherwise would.
    pub fn new(device: &Device, matrix: &LevelMatrix, allowance: usize) -> Result<Self> {
        let (cpu, len) = (&device.host_cpu(), matrix.square.len());
        // Larger blocks save iterations, but a GPU needs many, and takes the rows of one mostly in turn.
        let block_len = if device.kind() == DeviceKind::Cpu { 4096 } else { fill::COMPLETE };
        let (schedule, is_one_way) = ordering::schedule(cpu, matrix, block_len)?;
        let budget = if is_one_way { 0 } else { allowance.max(ENTRIES_PER_ROW * len) };
        let mut row_of = memory::zeroed(len)?;
        (0..).zip(&schedule.unknowns).for_each(|(row, &unknown)| row_of[unknown as usize] = row);
        let (pattern, level_of_fill) = fill::pattern(cpu, &matrix.square, schedule, &row_of, budget)?;
        let mut factors = Self { solver: TriangularSolver::new(device, pattern)?, row_of, level_of_fill, damping: 0 };
        factors.refresh(cpu, matrix)?;
        Ok(factors)
    }

    /// Takes the least damping that is stable, but not much less than the last matrix needed.
    pub fn refresh(&mut self, cpu: &Cpu, matrix: &LevelMatrix) -> Result<()> {
        let (scales, mut values) = (matrix.scales(cpu)?, memory::zeroed(self.num_entries())?);
        for damping in self.damping.saturating_sub(1)..DAMPINGS.len() {
            self.damping = damping;
            self.factorise(cpu, matrix, &scales, &mut values)?;
            if self.is_stable(cpu, matrix, &scales, &values)? {
                break;
            }
        }
        self.solver.set_values(values)
    }

    pub fn solve(&self, rhs: &Vector, x: &mut Vector) -> Result<()> {
        self.solver.solve(rhs, x)
    }

    pub fn num_entries(&self) -> usize {
        self.solver.pattern().columns.len()
    }

    /// For a report.
    pub fn name(&self) -> String {
        let Damping { upwinding, shift } = DAMPINGS[self.damping];
        let mut name =
            if self.row_of.len() <= fill::COMPLETE { "LU".into() } else { format!("ILU({})", self.level_of_fill) };
        for (what, share) in [("upwinding", upwinding), ("shift", shift)].into_iter().filter(|it| it.1 > 0.0) {
            name += &format!(", {what} {share}");
        }
        name
    }

    fn factorise(&self, cpu: &Cpu, matrix: &LevelMatrix, scales: &[f64], values: &mut [f64]) -> Result<()> {
        let pattern @ FactorPattern { schedule, starts, .. } = self.solver.pattern();
        let most_at_once = schedule.stages().map(|blocks| blocks.len()).max().unwrap_or(0).min(cpu.threads());
        let spare_rows = (0..most_at_once).map(|_| memory::zeroed::<f64>(self.row_of.len()));
        let spare_rows = Mutex::new(spare_rows.collect::<Result<Vec<_>>>()?);
        for stage in schedule.stages() {
            let (earlier, mut rest) = values.split_at_mut(starts[schedule.blocks[stage.start]]);
            let blocks = stage.map(|block| {
                let rows = schedule.rows(block..block + 1);
                (rest.split_off_mut(..starts[rows.end] - starts[rows.start]).expect("the blocks are in order"), rows)
            });
            cpu.for_each_item(blocks, &|(own, rows)| {
                let (mut dense, first) = (lock(&spare_rows).pop().expect("each thread has one"), starts[rows.start]);
                for row in rows {
                    let (done, entries) = own[..starts[row + 1] - first].split_at_mut(starts[row] - first);
                    let expected = self.load_row(matrix, scales, row, &mut dense);
                    let from = |at: usize| if at < first { &earlier[at..] } else { &done[at - first..] };
                    eliminate(pattern, row, expected, &from, &mut dense, entries);
                }
                lock(&spare_rows).push(dense);
            });
        }
        Ok(())
    }

    /// Spreads a row of the damped matrix over `dense`, which is undefined outside the factors' pattern. Returns the
    /// pivot that is expected.
    fn load_row(&self, matrix: &LevelMatrix, scales: &[f64], row: usize, dense: &mut [f64]) -> f64 {
        let (pattern, Damping { upwinding, shift }) = (self.solver.pattern(), DAMPINGS[self.damping]);
        let (unknown, mut size) = (pattern.schedule.unknowns[row] as usize, 0.0);
        pattern.columns[pattern.starts[row]..pattern.starts[row + 1]].iter().for_each(|&at| dense[at as usize] = 0.0);
        matrix.upwinded_row(unknown, upwinding, |column, entry| {
            dense[self.row_of[column] as usize] = entry;
            size += entry.abs() * scales[column];
        });
        dense[row] += (shift * size / scales[unknown]).copysign(matrix.pivots[unknown]);
        matrix.pivots[unknown]
    }

    /// Whether a solve lowers a random residual. Factors can have harmless entries and still blow a vector up.
    fn is_stable(&self, cpu: &Cpu, matrix: &LevelMatrix, scales: &[f64], values: &[f64]) -> Result<bool> {
        /// A blow-up in one place would not show in the sum of squares.
        const LOCAL_GROWTH: f64 = 3.0;
        let (entries, len) = (&matrix.square.entries, scales.len());
        let times = |x: &[f64]| per_row(cpu, len, &|row| entries.entries(row).map(|(at, a)| a * x[at]).sum());
        // A residual in the range of the matrix suits a singular one too.
        let mut x = Vector::noise(&Device::cpu_with_threads(1)?, len, -0.5)?.to_vec()?;
        x.iter_mut().zip(scales).for_each(|(x, scale)| *x *= scale);
        let before = times(&x)?;
        self.solver.solve_on_host(values, &before, &mut x);
        let mut after = times(&x)?;
        after.iter_mut().zip(&before).for_each(|(after, before)| *after -= before);
        let [(squares, most), (squares_left, most_left)] = [before, after].map(|residual| {
            let scaled = residual.iter().zip(scales).map(|(entry, scale)| (entry * scale).abs());
            scaled.fold((0.0, 0.0), |(squares, most), entry| (squares + entry * entry, entry.max(most)))
        });
        Ok(squares_left <= squares && most_left <= LOCAL_GROWTH * most)
    }
}

/// Makes the `entries` of a row of the factors from that of the matrix. `from` gives the earlier rows' values from a
/// place on.
#[inline]
fn eliminate<'a>(
    pattern: &FactorPattern,
    row: usize,
    expected_pivot: f64,
    from: &impl Fn(usize) -> &'a [f64],
    dense: &mut [f64],
    entries: &mut [f64],
) {
    for &earlier in &pattern.columns[pattern.lower(row)] {
        let earlier = earlier as usize;
        let values = from(pattern.diagonals[earlier]);
        let factor = dense[earlier] * values[0];
        dense[earlier] = factor;
        if factor != 0.0 {
            for (&column, value) in pattern.columns[pattern.upper(earlier)].iter().zip(&values[1..]) {
                dense[column as usize] -= factor * value;
            }
        }
    }
    let is_negligible = dense[row].abs() <= NEGLIGIBLE_PIVOT * expected_pivot.abs();
    dense[row] = if is_negligible { expected_pivot } else { dense[row] }.recip();
    entries
        .iter_mut()
        .zip(&pattern.columns[pattern.starts[row]..])
        .for_each(|(entry, &at)| *entry = dense[at as usize]);
}
