//! Which unknowns of a level take part, and how small an energy counts as zero there.

use crate::backend::cpu::Cpu;
use crate::backend::sparse::Csr;
use crate::solver::checks::finite;
use crate::solver::spectrum::NULL_EIGENVALUE;
use crate::{Result, SolverError, memory};

/// The rows that one thread takes at a time.
pub(super) const ROWS_PER_TASK: usize = 1 << 10;

pub(super) struct Unknowns {
    pub diagonal: Vec<f64>,
    /// The others are fixed, or have no equation. Every step is zero at them.
    pub is_free: Vec<bool>,
    /// A diagonal matrix that bounds the finest level's, as this level sees that. The rounding error in an energy
    /// `v · A v` is in proportion to `Σ scales v²`.
    pub scales: Vec<f64>,
}

impl Unknowns {
    pub fn finest(cpu: &Cpu, matrix: &Csr, fixed: &[u64]) -> Result<Self> {
        /// A diagonal entry that is negative by less than this share of the largest is a zero that rounding has spoilt.
        const ROUNDING: f64 = 1e-10;
        let diagonal = matrix.diagonal(cpu)?;
        let mut scales = per_row(cpu, diagonal.len(), &|row| diagonal[row])?;
        fixed.iter().for_each(|&index| scales[index as usize] = 0.0);
        let (mut least, mut most, mut sum) = (0.0, 0.0, 0.0);
        for &entry in &scales {
            (least, most) = (if entry < least { entry } else { least }, if entry > most { entry } else { most });
            sum += 0.0 * entry;
        }
        finite("the operator's diagonal", sum, 0)?;
        if least < -ROUNDING * most {
            let index = scales.iter().position(|&entry| entry == least).unwrap_or(0);
            let hint = Some(format!("that is the diagonal entry of unknown {index}"));
            return Err(SolverError::Breakdown { part: "the operator", product: least, iterations: 0, hint }.into());
        }
        Self::new(diagonal, scales)
    }

    /// The scales of the next level.
    pub fn coarser_scales(&self, cpu: &Cpu, prolongation: &Csr) -> Result<Vec<f64>> {
        /// The rows are summed in this many parts, whatever the number of threads.
        const PARTS: usize = 8;
        let (len, num_coarse) = (self.scales.len(), prolongation.num_cols);
        let mut parts = memory::zeroed::<f64>(PARTS * num_coarse)?;
        cpu.for_each_item(parts.chunks_mut(num_coarse).enumerate(), &|(part, sums)| {
            for row in part * len / PARTS..(part + 1) * len / PARTS {
                let sizes = prolongation.entries(row).map(|(coarse, weight)| (coarse, weight.abs()));
                let spread = self.scales[row] * sizes.clone().map(|(_, size)| size).sum::<f64>();
                sizes.for_each(|(coarse, size)| sums[coarse] += size * spread);
            }
        });
        per_row(cpu, num_coarse, &|coarse| (0..PARTS).map(|part| parts[part * num_coarse + coarse]).sum())
    }

    /// A whole part that nothing holds can shrink to one unknown, which then has no energy.
    pub fn new(diagonal: Vec<f64>, scales: Vec<f64>) -> Result<Self> {
        let mut is_free = memory::zeroed(diagonal.len())?;
        for ((is_free, &entry), &scale) in is_free.iter_mut().zip(&diagonal).zip(&scales) {
            *is_free = (scale > 0.0) & (entry > NULL_EIGENVALUE * scale);
        }
        Ok(Self { diagonal, is_free, scales })
    }

    pub fn num_free(&self) -> usize {
        self.is_free.iter().map(|&is_free| usize::from(is_free)).sum()
    }
}

/// The `value` of each of `len` rows, from all threads.
pub(crate) fn per_row(cpu: &Cpu, len: usize, value: &(dyn Fn(usize) -> f64 + Sync)) -> Result<Vec<f64>> {
    let mut values = memory::zeroed(len)?;
    cpu.for_each_item(values.chunks_mut(ROWS_PER_TASK).enumerate(), &|(task, values)| {
        (task * ROWS_PER_TASK..).zip(values).for_each(|(row, entry)| *entry = value(row));
    });
    Ok(values)
}
