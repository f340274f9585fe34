//! Extended+i interpolation, which reaches coarse unknowns through one fine neighbour, cut to a few weights in a row.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use super::NOT_COARSE;
use crate::Result;
use crate::backend::cpu::Cpu;
use crate::backend::sparse::{Csr, Row};
use crate::solver::amg::strength::Strength;
use crate::solver::amg::unknowns::per_row;

/// The prolongation from the unknowns that have coarse `numbers`, and how many others depend on some but reach none of
/// those. They take their `previous` rows.
pub(super) fn interpolate(
    cpu: &Cpu,
    strength: &Strength,
    numbers: &[u32],
    previous: Option<&Csr>,
) -> Result<(Csr, usize)> {
    let num_coarse = numbers.iter().rfind(|&&number| number != NOT_COARSE).map_or(0, |&last| last as usize + 1);
    let shape = [numbers.len(), num_coarse];
    // The strong connections of each fine unknown to coarse ones, and their sum. Like all sizes here they are positive.
    let direct = Csr::from_rows(cpu, shape, &|row, sizes| {
        if numbers[row] == NOT_COARSE {
            let coarse =
                strength.row(row).filter(|&(column, _, link)| link.depends() & (numbers[column] != NOT_COARSE));
            coarse.for_each(|(column, entry, _)| sizes.push(numbers[column] as usize, -entry));
        }
    })?;
    let totals = per_row(cpu, numbers.len(), &|row| direct.row(row).1.iter().sum())?;
    let misfits = AtomicUsize::new(0);
    let prolongation = Csr::from_rows(cpu, shape, &|row, weights| {
        if numbers[row] != NOT_COARSE {
            return weights.push(numbers[row] as usize, 1.0);
        }
        let (columns, sizes) = direct.row(row);
        weights.add_all(columns, &|n| sizes[n]);
        // The row's sum is what ties it to fixed unknowns, or to zero by a mass term.
        let (mut row_sum, mut reached) = (0.0, totals[row]);
        for (column, entry, link) in strength.row(row) {
            row_sum += if link.is_peer() | (column == row) { entry } else { 0.0 };
            if link.depends() && totals[column] > 0.0 {
                // The neighbour is a mean of its coarse unknowns and, if it depends on it, of this row's.
                let share = -entry / (totals[column] - if link.influences() { entry } else { 0.0 });
                let (columns, sizes) = direct.row(column);
                weights.add_all(columns, &|n| share * sizes[n]);
                reached += share * totals[column];
            }
        }
        if reached > 0.0 {
            truncate(weights, reached / (reached + f64::max(row_sum, 0.0)));
        } else if strength.is_dependent(row) {
            misfits.fetch_add(1, Relaxed);
            previous.iter().flat_map(|it| it.entries(row)).for_each(|(column, weight)| weights.push(column, weight));
        }
    })?;
    Ok((prolongation, misfits.into_inner()))
}

/// Keeps the largest weights, and scales them to this `sum`.
fn truncate(weights: &mut Row, sum: f64) {
    /// A row keeps this many, and those that are nearly as large as the last of them, so that a symmetric row stays so.
    const USUAL: usize = 4;
    const NEARLY: f64 = 0.9;
    const MOST: usize = 6;
    /// As a share of the largest.
    const NEGLIGIBLE: f64 = 0.1;
    let mut largest = [0.0; MOST];
    for &weight in &*weights.entries_mut().1 {
        let mut passed = weight;
        for kept in &mut largest {
            (*kept, passed) = if passed > *kept { (passed, *kept) } else { (*kept, passed) };
        }
    }
    let least = (NEARLY * largest[USUAL - 1]).max(NEGLIGIBLE * largest[0]).max(largest[MOST - 1]);
    let mut ties = largest.iter().filter(|&&weight| weight <= least).count();
    weights.retain(&mut |_, weight| {
        let keeps = weight > least || (weight == least && ties > 0);
        ties -= usize::from(keeps && weight == least);
        keeps
    });
    let kept = weights.entries_mut().1;
    let factor = sum / kept.iter().sum::<f64>();
    kept.iter_mut().for_each(|weight| *weight *= factor);
}
