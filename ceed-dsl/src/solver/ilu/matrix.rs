//! The matrix of one level on the host, with what the sizes of its entries say about it.

use crate::backend::cpu::Cpu;
use crate::backend::sparse::Csr;
use crate::solver::amg::per_row;
use crate::{Result, memory};

/// Which component of which space each unknown is.
pub(super) struct Components {
    of: Vec<u32>,
    /// Whether a component is a Lagrange multiplier, as a pressure is: its pivots come from eliminating the others.
    is_multiplier: Vec<bool>,
}

impl Components {
    /// A component is a multiplier if the others add more to its pivots than it has itself. Each of two that are so
    /// coupled could be, and the one that gains more is taken.
    pub fn new(cpu: &Cpu, matrix: &Square, of: Vec<u32>) -> Result<Self> {
        let count = of.iter().max().map_or(0, |&last| last as usize + 1);
        let mut components = Self { of, is_multiplier: vec![false; count] };
        while components.is_multiplier.iter().filter(|&&is| !is).count() > 1 {
            let own = components.pivots_within(cpu, matrix)?;
            let gained = per_row(cpu, own.len(), &|row| components.gain(matrix, &own, row).abs())?;
            let [own, gained] = [own, gained].map(|terms| components.sums(&|row| terms[row].abs()));
            let candidates = (0..count).filter(|&c| !components.is_multiplier[c] && gained[c] > own[c]);
            match candidates.max_by(|&a, &b| (gained[a] / own[a]).total_cmp(&(gained[b] / own[b]))) {
                Some(component) => components.is_multiplier[component] = true,
                None => break,
            }
        }
        Ok(components)
    }

    /// Those of the unknowns `picked`.
    pub fn select(&self, picked: &[u32]) -> Result<Self> {
        let of = memory::collect(picked.iter().map(|&unknown| self.of[unknown as usize]))?;
        Ok(Self { of, is_multiplier: self.is_multiplier.clone() })
    }

    pub fn of(&self, unknown: usize) -> usize {
        self.of[unknown] as usize
    }

    pub fn are_alike(&self, unknown: usize, other: usize) -> bool {
        self.of[unknown] == self.of[other]
    }

    pub fn is_multiplier(&self, unknown: usize) -> bool {
        self.is_multiplier[self.of(unknown)]
    }

    pub fn has_multipliers(&self) -> bool {
        self.is_multiplier.contains(&true)
    }

    /// The sum of `term` over the unknowns of each component.
    pub fn sums(&self, term: &dyn Fn(usize) -> f64) -> Vec<f64> {
        let mut sums = vec![0.0; self.is_multiplier.len()];
        (0..self.of.len()).for_each(|unknown| sums[self.of(unknown)] += term(unknown));
        sums
    }

    /// The diagonal, or what upwinding would put there if that is more, with one sign for each component.
    fn pivots_within(&self, cpu: &Cpu, matrix: &Square) -> Result<Vec<f64>> {
        let diagonal = matrix.entries.diagonal(cpu)?;
        let traces = self.sums(&|row| diagonal[row]);
        per_row(cpu, diagonal.len(), &|row| {
            let alike = matrix.pairs(row).filter(|&(column, ..)| self.are_alike(row, column));
            let skew: f64 = alike.map(|(_, entry, mirrored)| (entry - mirrored).abs()).sum();
            diagonal[row].abs().max(0.25 * skew).copysign(traces[self.of(row)])
        })
    }

    /// What the elimination of the other components, but for multipliers, would add to a diagonal entry.
    fn gain(&self, matrix: &Square, pivots: &[f64], row: usize) -> f64 {
        let counts = |column| !self.are_alike(row, column) && !self.is_multiplier(column) && pivots[column] != 0.0;
        let others = matrix.pairs(row).filter(|&(column, ..)| counts(column));
        others.map(|(column, entry, mirrored)| -entry * (mirrored / pivots[column])).sum()
    }
}

/// A matrix with a symmetric pattern that includes the diagonal.
pub(super) struct Square {
    pub entries: Csr,
    /// The values of the transpose.
    mirrored: Vec<f64>,
}

impl Square {
    /// Adds zeros where the pattern lacks them.
    pub fn new(cpu: &Cpu, entries: Csr) -> Result<Self> {
        let (transpose, len) = (entries.transpose(cpu)?, entries.num_rows());
        let has_diagonal = (0..len).all(|row| entries.row(row).0.binary_search(&(row as u32)).is_ok());
        if has_diagonal && transpose.starts == entries.starts && transpose.columns == entries.columns {
            return Ok(Self { entries, mirrored: transpose.values });
        }
        let padded = Csr::from_rows(cpu, [len; 2], &|row, sums| {
            let zeros = transpose.entries(row).chain([(row, 0.0)]).map(|(column, _)| (column, 0.0));
            entries.entries(row).chain(zeros).for_each(|(column, value)| sums.add(column, value));
        })?;
        Self::new(cpu, padded)
    }

    pub fn len(&self) -> usize {
        self.entries.num_rows()
    }

    pub fn neighbours(&self, row: usize) -> &[u32] {
        self.entries.row(row).0
    }

    /// Each column of a row, with its entry and that of the transpose.
    pub fn pairs(&self, row: usize) -> impl Iterator<Item = (usize, f64, f64)> {
        let mirrored = &self.mirrored[self.entries.starts[row]..];
        self.entries.entries(row).zip(mirrored).map(|((column, entry), &mirrored)| (column, entry, mirrored))
    }
}

pub(super) struct LevelMatrix<'a> {
    pub square: Square,
    pub components: &'a Components,
    /// The size and the sign that each pivot can be expected to have. None is zero.
    pub pivots: Vec<f64>,
    /// How much of that comes from other components.
    pub gains: Vec<f64>,
}

impl<'a> LevelMatrix<'a> {
    pub fn new(cpu: &Cpu, square: Square, components: &'a Components) -> Result<Self> {
        let own = components.pivots_within(cpu, &square)?;
        let gain = |row| if components.is_multiplier(row) { components.gain(&square, &own, row) } else { 0.0 };
        let gains = per_row(cpu, own.len(), &gain)?;
        let signs = components.sums(&|row| own[row] + gains[row]);
        let pivots = per_row(cpu, own.len(), &|row| {
            let largest_entry = || square.pairs(row).fold(0.0, |most, (_, a, b)| a.abs().max(b.abs()).max(most));
            let size = Some(own[row].abs() + gains[row].abs()).filter(|size| size.is_normal());
            let size = size.or_else(|| Some(largest_entry()).filter(|size| size.is_normal()));
            size.unwrap_or(1.0).copysign(signs[components.of(row)])
        })?;
        Ok(Self { square, components, pivots, gains })
    }

    /// Calls `visit` with the entries of a row of the matrix plus `share` of the artificial diffusion that would leave
    /// no pair of entries with opposite signs. The diagonal comes last.
    pub fn upwinded_row(&self, row: usize, share: f64, mut visit: impl FnMut(usize, f64)) {
        let share = if self.components.is_multiplier(row) { 0.0 } else { share.copysign(self.pivots[row]) };
        let mut diagonal = 0.0;
        for (column, entry, mirrored) in self.square.pairs(row) {
            if column == row {
                diagonal += entry;
            } else if share != 0.0 && (entry < 0.0) != (mirrored < 0.0) && self.components.are_alike(row, column) {
                let diffusion = share * entry.abs().min(mirrored.abs());
                diagonal += diffusion;
                visit(column, entry - diffusion);
            } else {
                visit(column, entry);
            }
        }
        visit(row, diagonal);
    }

    /// The factors of rows and columns that make the pivots about 1.
    pub fn scales(&self, cpu: &Cpu) -> Result<Vec<f64>> {
        per_row(cpu, self.pivots.len(), &|row| self.pivots[row].abs().sqrt().recip())
    }
}
