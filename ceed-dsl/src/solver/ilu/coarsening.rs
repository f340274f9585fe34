//! The next level's unknowns and matrix.
//!
//! `Pᵀ A P` alone is unstable, since its cells are too large for the diffusion, and its velocities too few for its
//! pressures. So it gets some artificial diffusion in each.

use super::matrix::{Components, LevelMatrix, Square};
use crate::backend::cpu::Cpu;
use crate::backend::sparse::{Csr, Row};
use crate::solver::amg::per_row;
use crate::solver::subdomain::without_empty_columns;
use crate::{Result, memory};

const NONE: u32 = u32::MAX;

/// The share of full upwinding that a coarse level gets.
const UPWINDING: f64 = 0.03;
/// The diagonal that multipliers are given, beside what eliminating the other unknowns adds to it.
const STABILISATION: f64 = 0.4;
/// A coupling is strong if it has this share of the strongest ones at its two ends.
const STRONG: f64 = 0.4;
/// The weight of the Jacobi step that smooths an aggregate's function.
const SMOOTHING: f64 = 2.0 / 3.0;

/// The functions of a coarser level, as columns.
pub(super) struct CoarseSpace {
    pub prolongation: Csr,
    /// For each, an unknown of the fine level that is of the same component.
    pub roots: Vec<u32>,
}

impl CoarseSpace {
    /// The columns of a square matrix that have entries.
    pub fn of_columns(functions: Csr) -> Result<Self> {
        without_empty_columns(functions).map(|(prolongation, roots)| Self { prolongation, roots })
    }

    /// Smoothed aggregation of each component by itself, along strong diffusion and advection.
    pub fn of_aggregates(cpu: &Cpu, matrix: &LevelMatrix) -> Result<Self> {
        let (strong, len) = (strong_couplings(cpu, matrix)?, matrix.square.len());
        let mut seeds = memory::filled(len, NONE)?;
        for row in 0..len {
            let members = || strong.row(row).0.iter().map(|&column| column as usize).chain([row]);
            if !strong.row(row).0.is_empty() && members().all(|member| seeds[member] == NONE) {
                members().for_each(|member| seeds[member] = row as u32);
            }
        }
        let nearest = |row: usize| {
            let joined = strong.entries(row).filter(|&(column, _)| seeds[column] != NONE);
            joined.max_by(|a, b| a.1.total_cmp(&b.1)).map_or(NONE, |(column, _)| seeds[column])
        };
        let roots = memory::collect((0..len).map(|row| if seeds[row] == NONE { nearest(row) } else { seeds[row] }))?;
        Self::of_columns(Csr::from_rows(cpu, [len; 2], &|row, entries| {
            // What a row sums to, as next to a fixed unknown, pulls its value towards zero.
            let alike = matrix.square.entries.entries(row).filter(|it| matrix.components.are_alike(row, it.0));
            let excess = (matrix.pivots[row].signum() * alike.map(|it| it.1).sum::<f64>()).max(0.0);
            let total = excess + strong.row(row).1.iter().sum::<f64>();
            let neighbours = strong.entries(row).map(|(column, weight)| (column, SMOOTHING * weight / total));
            for (column, share) in neighbours.chain([(row, 1.0 - SMOOTHING)]).filter(|it| roots[it.0] != NONE) {
                entries.add(roots[column] as usize, share);
            }
        })?)
    }
}

/// The sizes of the strong entries of the upwinded matrix's symmetric part.
fn strong_couplings(cpu: &Cpu, matrix: &LevelMatrix) -> Result<Csr> {
    let weights = |row: usize| {
        let sign = matrix.pivots[row].signum();
        let alike = matrix.square.pairs(row).filter(move |it| it.0 != row && matrix.components.are_alike(row, it.0));
        alike.map(move |(column, entry, mirrored)| (column, (-sign * entry).max(-sign * mirrored)))
    };
    let len = matrix.square.len();
    let roots = per_row(cpu, len, &|row| weights(row).fold(0.0, |most, it| it.1.max(most)).sqrt())?;
    Csr::from_rows(cpu, [len; 2], &|row, entries| {
        let strong = weights(row).filter(|&(column, weight)| weight > STRONG * roots[row] * roots[column]);
        strong.for_each(|(column, weight)| entries.push(column, weight));
    })
}

/// The matrix of the level that has these transfers and components.
pub(super) fn coarse_matrix<'a>(
    cpu: &Cpu,
    fine: &LevelMatrix,
    [prolongation, restriction]: [&Csr; 2],
    components: &'a Components,
) -> Result<LevelMatrix<'a>> {
    let applied = fine.square.entries.product(cpu, prolongation)?;
    let galerkin = LevelMatrix::new(cpu, Square::new(cpu, restriction.product(cpu, &applied)?)?, components)?;
    let schur = lost_schur_complement(cpu, fine, &applied, components)?;
    let factors = stabilising_factors(cpu, &galerkin, &schur)?;
    let entries = Csr::from_rows(cpu, [schur.num_rows(); 2], &|row, entries: &mut Row| {
        galerkin.upwinded_row(row, UPWINDING, |column, entry| entries.add(column, entry));
        // Its negative entries make a Laplacian that is as anisotropic as the cells are.
        let factor = factors[components.of(row)].copysign(galerkin.pivots[row]);
        for (column, entry) in schur.entries(row).filter(|it| it.0 != row && components.are_alike(row, it.0)) {
            entries.add(column, factor * entry.min(0.0));
            entries.add(row, -factor * entry.min(0.0));
        }
    })?;
    LevelMatrix::new(cpu, Square::new(cpu, entries)?, components)
}

/// `Gᵀ D⁻¹ G`, where `G` is what the fine level makes of the coarse multipliers, and `D` its pivots. It stands for the
/// fine velocities that keep coarse pressures from oscillating. `applied` is `A P`.
fn lost_schur_complement(cpu: &Cpu, fine: &LevelMatrix, applied: &Csr, components: &Components) -> Result<Csr> {
    let gradient = Csr::from_rows(cpu, [applied.num_rows(), applied.num_cols], &|row, entries| {
        if components.has_multipliers() && !fine.components.is_multiplier(row) {
            let scale = fine.pivots[row].abs().sqrt().recip();
            let of_multipliers = applied.entries(row).filter(|it| components.is_multiplier(it.0));
            of_multipliers.for_each(|(column, entry)| entries.push(column, scale * entry));
        }
    })?;
    gradient.transpose(cpu)?.product(cpu, &gradient)
}

/// For each component, the multiple of `schur` that brings a typical diagonal entry up to [`STABILISATION`].
fn stabilising_factors(cpu: &Cpu, galerkin: &LevelMatrix, schur: &Csr) -> Result<Vec<f64>> {
    /// A row beyond this is an exception, such as a corner with no free velocity.
    const WIDEST_RATIO: f64 = 1e4;
    let (own, added) = (galerkin.square.entries.diagonal(cpu)?, schur.diagonal(cpu)?);
    let wanted = |row: usize| STABILISATION * galerkin.gains[row].abs();
    let sum = |term: &dyn Fn(usize) -> f64| {
        galerkin.components.sums(&|row| if wanted(row) > 0.0 && added[row] > 0.0 { term(row) } else { 0.0 })
    };
    let counts = sum(&|_| 1.0);
    let lacks = sum(&|row| (1.0 - own[row].abs() / wanted(row)).max(-1.0));
    let logarithms = sum(&|row| (wanted(row) / added[row]).clamp(WIDEST_RATIO.recip(), WIDEST_RATIO).ln());
    let factor = |c: usize| if lacks[c] > 0.0 { lacks[c] / counts[c] * (logarithms[c] / counts[c]).exp() } else { 0.0 };
    Ok((0..counts.len()).map(factor).collect())
}
