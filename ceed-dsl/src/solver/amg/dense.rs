//! The inverse of the last level's matrix, which may be singular.

use super::unknowns::Unknowns;
use crate::backend::cpu::Cpu;
use crate::backend::sparse::Csr;
use crate::solver::checks::finite;
use crate::solver::spectrum::NULL_EIGENVALUE;
use crate::{Result, memory};

/// The most free unknowns that are inverted. Past this, one more level is cheaper.
pub(super) const MAX_UNKNOWNS: usize = 300;

pub(super) struct Inverse {
    /// Symmetric, and positive definite on the free unknowns. It solves every system that has a solution.
    pub matrix: Csr,
    /// The least energy of a direction that is no null vector, as a share of its [scale](Unknowns::scales).
    pub softest: f64,
}

/// Gram-Schmidt in the energy gives conjugate directions `v`, and the inverse is `Σ v vᵀ / (v · A v)`. A direction with
/// no energy is a null vector, and is divided by its scale instead.
pub(super) fn invert(cpu: &Cpu, matrix: &Csr, unknowns: &Unknowns) -> Result<Inverse> {
    let free = memory::collect((0..matrix.num_rows()).filter(|&index| unknowns.is_free[index]))?;
    let len = free.len();
    // The upper triangle of what elimination leaves of the matrix, and a lower triangle of directions.
    let square = || memory::zeroed::<f64>(len * len);
    let (mut rest, mut directions, mut inverse) = (square()?, square()?, square()?);
    for (row, &index) in free.iter().enumerate() {
        directions[row * len + row] = 1.0;
        for (column, entry) in matrix.entries(index).filter(|&(column, _)| unknowns.is_free[column]) {
            rest[row * len + free.partition_point(|&other| other < column)] =
                finite("the operator's matrix", entry, 0)?;
        }
    }
    let mut softest = 1f64;
    for k in 0..len {
        let (done, later_rows) = rest.split_at_mut((k + 1) * len);
        let (done_directions, later_directions) = directions.split_at_mut((k + 1) * len);
        let (pivot_row, direction) = (&done[k * len..], &done_directions[k * len..][..=k]);
        let scale: f64 = direction.iter().zip(&free).map(|(v, &index)| v * v * unknowns.scales[index]).sum();
        let is_null = pivot_row[k] <= NULL_EIGENVALUE * scale;
        let energy = if is_null { scale } else { pivot_row[k] };
        softest = softest.min(energy / scale);
        for (row, v) in inverse.chunks_mut(len).zip(direction).enumerate().map(|(n, (row, v))| (&mut row[..=n], v)) {
            add_multiple(row, v / energy, direction);
        }
        if !is_null {
            for (n, (row, later)) in (k + 1..).zip(later_rows.chunks_mut(len).zip(later_directions.chunks_mut(len))) {
                add_multiple(&mut row[n..], -pivot_row[n] / energy, &pivot_row[n..]);
                add_multiple(later, -pivot_row[n] / energy, direction);
            }
        }
    }
    let matrix = Csr::from_rows(cpu, [matrix.num_rows(); 2], &|index, entries| {
        if let Ok(row) = free.binary_search(&index) {
            (0..len).for_each(|n| entries.push(free[n], inverse[row.max(n) * len + row.min(n)]));
        }
    })?;
    Ok(Inverse { matrix, softest })
}

/// `to += factor * from`, as far as both reach.
pub(super) fn add_multiple(to: &mut [f64], factor: f64, from: &[f64]) {
    to.iter_mut().zip(from).for_each(|(to, from)| *to += factor * from);
}
