//! Distributed matrices as hypre takes them: each rank has whole rows, with consecutive global numbers.

use std::ops::Range;

use crate::backend::cpu::Cpu;
use crate::backend::sparse::Csr;
use crate::error::OperatorError;
use crate::parallel::{Unknown, ask_ranks};
use crate::solver::ties::Ties;
use crate::{Halo, Ranks, Result, SparseMatrix, Vector, memory};

/// hypre counts in `int`s.
const LIMIT: usize = i32::MAX as usize;

/// The global numbers of a distributed vector's entries.
pub(super) struct Numbering {
    pub ranks: Ranks,
    /// The first number of each rank, and then the total.
    starts: Vec<usize>,
    /// The places of the entries that this rank owns, in the order of their numbers.
    pub owned: Vec<usize>,
    /// For each place, a ghost's too.
    pub numbers: Vec<usize>,
}

impl Numbering {
    /// Numbers the owned entries as they come in `order`, which has each place once. Collective.
    pub fn new(halo: &Halo, order: &dyn Fn(usize) -> usize) -> Result<Self> {
        let (ranks, len) = (halo.ranks().clone(), halo.local_len());
        let mut is_ghost = memory::zeroed::<bool>(len)?;
        halo.ghosts().for_each(|place| is_ghost[place] = true);
        let owned = memory::collect((0..len).map(order).filter(|&place| !is_ghost[place]))?;
        let mut starts = vec![0];
        for (rank, count) in ranks.all_gather(vec![owned.len() as u64])?.iter().enumerate() {
            starts.push(starts[rank] + count[0] as usize);
        }
        OperatorError::check_limit("unknowns for hypre", starts[ranks.size()], LIMIT)?;
        let mut numbers = memory::zeroed(len)?;
        (starts[ranks.rank()]..).zip(&owned).for_each(|(number, &place)| numbers[place] = number as f64);
        halo.sum_on_host(&mut numbers)?;
        Ok(Self { ranks, starts, owned, numbers: memory::collect(numbers.iter().map(|&number| number as usize))? })
    }

    /// This rank's numbers.
    pub fn range(&self) -> Range<usize> {
        self.starts[self.ranks.rank()]..self.starts[self.ranks.rank() + 1]
    }

    pub fn total(&self) -> usize {
        self.starts[self.ranks.size()]
    }

    /// This rank's rows of `matrix`, without the rows and columns at whose owners `is_kept` is zero. Collective.
    pub fn rows_of(&self, cpu: &Cpu, matrix: &SparseMatrix, is_kept: &Vector) -> Result<Csr> {
        let mut labels = is_kept.to_vec()?;
        for (label, &number) in labels.iter_mut().zip(&self.numbers) {
            *label = if *label == 0.0 { -1.0 } else { number as f64 };
        }
        let mut entries = Entries::new(self);
        matrix.for_each_term(Vector::from_slice(is_kept.device(), &labels)?, &mut |term, rows, columns| {
            for (place, &row) in rows.iter().enumerate().filter(|(_, row)| **row >= 0.0) {
                for (place, value) in term.entries(place).filter(|&(place, _)| columns[place] >= 0.0) {
                    entries.add(row as usize, columns[place] as usize, value)?;
                }
            }
            Ok(())
        })?;
        entries.into_rows(cpu)
    }

    /// This rank's rows of the matrix that gives all unknowns from those that `ties` leave independent. Collective.
    pub fn expansion(&self, cpu: &Cpu, ties: &Ties) -> Result<Csr> {
        let (rank, mut entries, terms) = (self.ranks.rank(), Entries::new(self), ties.own_dependencies()?);
        let independent = memory::collect(terms.iter().map(|&(_, unknown, _)| unknown))?;
        let numbers = ask_ranks(&self.ranks, &independent, |place| Some(Unknown { rank, index: self.numbers[place] }))?;
        let mut is_dependent = memory::zeroed::<bool>(self.numbers.len())?;
        for (&(place, _, factor), number) in terms.iter().zip(numbers) {
            is_dependent[place] = true;
            entries.add(self.numbers[place], number.expect("each rank answers").index, factor)?;
        }
        for &place in self.owned.iter().filter(|&&place| !is_dependent[place]) {
            entries.add(self.numbers[place], self.numbers[place], 1.0)?;
        }
        entries.into_rows(cpu)
    }

    /// This rank's rows of `leftᵀ right`, from its rows of both. Collective.
    pub fn transposed_product(&self, cpu: &Cpu, left: &Csr, right: &Csr) -> Result<Csr> {
        let mut entries = Entries::new(self);
        for inner in 0..left.num_rows() {
            for (row, a) in left.entries(inner) {
                for (column, b) in right.entries(inner) {
                    entries.add(row, column, a * b)?;
                }
            }
        }
        entries.into_rows(cpu)
    }
}

/// Entries of a square matrix on their way to the owners of their rows.
struct Entries<'a> {
    numbering: &'a Numbering,
    /// For each rank, a word for the row and the column, and one for the value.
    outgoing: Vec<Vec<u64>>,
}

impl<'a> Entries<'a> {
    fn new(numbering: &'a Numbering) -> Self {
        Self { numbering, outgoing: vec![Vec::new(); numbering.ranks.size()] }
    }

    fn add(&mut self, row: usize, column: usize, value: f64) -> Result<()> {
        let words = &mut self.outgoing[self.numbering.starts.partition_point(|&start| start <= row) - 1];
        memory::reserve(words, 2)?;
        words.extend([(row as u64) << 32 | column as u64, value.to_bits()]);
        Ok(())
    }

    /// Sums them in the order of the ranks, so the bits are the same in each run. Collective.
    fn into_rows(mut self, cpu: &Cpu) -> Result<Csr> {
        let (ranks, rows) = (&self.numbering.ranks, self.numbering.range());
        let own = std::mem::take(&mut self.outgoing[ranks.rank()]);
        let mut lists = ranks.all_to_all(self.outgoing)?;
        lists[ranks.rank()] = own;
        let sum = || {
            let row_of = |entry: &[u64; 2]| (entry[0] >> 32) as usize - rows.start;
            let mut ends = memory::zeroed::<usize>(rows.len() + 2)?;
            for list in &lists {
                list.as_chunks().0.iter().for_each(|entry| ends[row_of(entry) + 2] += 1);
            }
            (2..ends.len()).for_each(|row| ends[row] += ends[row - 1]);
            let mut sorted = memory::zeroed::<[u64; 2]>(ends[rows.len() + 1])?;
            for list in lists {
                for entry in list.as_chunks().0 {
                    sorted[ends[row_of(entry) + 1]] = *entry;
                    ends[row_of(entry) + 1] += 1;
                }
            }
            let matrix = Csr::from_rows(cpu, [rows.len(), self.numbering.total()], &|row, sums| {
                for &[place, value] in &sorted[ends[row]..ends[row + 1]] {
                    sums.add(place as u32 as usize, f64::from_bits(value));
                }
            })?;
            // Each row may yet gain a diagonal entry.
            OperatorError::check_limit("entries on one rank for hypre", matrix.values.len() + rows.len(), LIMIT)?;
            Ok::<_, crate::Error>(matrix)
        };
        ranks.agree(sum())
    }
}
