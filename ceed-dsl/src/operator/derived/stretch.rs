//! Finds out whether an operator couples far more strongly along some directions of its cells than along others.

use super::point_matrices::PointMatrices;
use crate::cell::point::{cross, dot};
use crate::operator::{Composite, LinearOperator};
use crate::{Indices, Result, memory};

/// The cells of each part that are looked at.
const SAMPLE: usize = 1 << 15;

impl Composite {
    /// The share of the cells whose aspect ratio exceeds `limit`, as the operator sees them: a coefficient that
    /// depends on the direction counts as a stretch. Zero if there is no
    /// [low-order-refined matrix](Self::low_order_refined). Collective.
    pub(crate) fn share_of_stretched_cells(&self, limit: f64) -> Result<f64> {
        let on_this_rank = self.count_stretched_cells(limit);
        let [stretched, all, refusals] = match self.halo().map(|halo| halo.ranks()) {
            Some(ranks) => ranks.sum(ranks.agree(on_this_rank)?)?,
            None => on_this_rank?,
        };
        Ok(if refusals == 0.0 && all > 0.0 { stretched / all } else { 0.0 })
    }

    /// Those and all cells, and the parts that have no low-order-refined matrix.
    fn count_stretched_cells(&self, limit: f64) -> Result<[f64; 3]> {
        let parts = self.linear_parts_within_rank()?;
        let dim = parts.iter().map(|part| part.form().dim()).max().unwrap_or(0);
        let (mut stretched, mut all) = (0.0, 0.0);
        for part in parts {
            let form = part.form();
            let Some(matrices) = PointMatrices::of(part) else {
                // The diagonal stands in for a term on the boundary, but not for one between cells.
                if form.facets().is_some() && form.fields.iter().all(|field| !field.is_outer) {
                    continue;
                }
                return Ok([0.0, 0.0, 1.0]);
            };
            if form.dim() < dim.max(2) || form.num_elem == 0 || !matrices.has_diffusion() {
                continue;
            }
            let (sums, cells) = (matrices.diffusion_of_cells()?, sample(form.num_elem)?);
            let sampled = sums.gather(&Indices::new(&part.device, sums.len(), &cells)?)?.to_vec()?;
            let count = sampled.as_chunks().0.iter().filter(|cell| aspect_ratio(dim, cell) > limit).count();
            stretched += (count * 6) as f64 / cells.len() as f64 * form.num_elem as f64;
            all += form.num_elem as f64;
        }
        Ok([stretched, all, 0.0])
    }
}

/// The six entries of one cell from each run of cells. An even stride could miss every cell at a wall of a structured mesh.
fn sample(num_elem: usize) -> Result<Vec<usize>> {
    const GOLDEN: f64 = 0.618_033_988_749_895;
    let count = num_elem.min(SAMPLE);
    let cell = |n: usize| {
        let [first, end] = [n, n + 1].map(|n| n * num_elem / count);
        first + ((n as f64 * GOLDEN).fract() * (end - first) as f64) as usize
    };
    memory::collect((0..6 * count).map(|n| 6 * cell(n / 6) + n % 6))
}

/// About the root of the ratio of the largest eigenvalue to the smallest, if that is large. NaN if all are zero.
fn aspect_ratio(dim: usize, &[xx, yy, zz, yz, xz, xy]: &[f64; 6]) -> f64 {
    let trace = xx + yy + zz;
    let [xx, yy, zz, yz, xz, xy] = [xx, yy, zz, 0.5 * yz, 0.5 * xz, 0.5 * xy].map(|entry| entry / trace);
    let minors = xx * yy - xy * xy + xx * zz - xz * xz + yy * zz - yz * yz;
    let determinant = dot(&cross(&[xx, xy, xz], &[xy, yy, yz]), &[xz, yz, zz]);
    // The trace of the inverse has the small eigenvalue twice if the cell is flat, and a needle's trace the large one.
    let square = if dim == 2 { 1.0 / minors } else { 0.5 * minors / determinant };
    square.abs().sqrt()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_sample_repeats_no_cell() {
        for num_elem in [1, SAMPLE, SAMPLE + 1, 46_656, 5_000_000] {
            let entries = sample(num_elem).unwrap();
            assert!(entries.is_sorted_by(|a, b| a < b) && entries[entries.len() - 1] < 6 * num_elem);
        }
    }
}
