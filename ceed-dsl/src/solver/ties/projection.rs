//! Applies a projection and its transpose on the device. The work is that of the tied unknowns alone.

use std::collections::BTreeMap;
use std::sync::{Mutex, PoisonError};

use super::equation::Term;
use super::factors::{Factors, OuterProduct};
use crate::backend::vector::{SlicedRows, Way};
use crate::error::OperatorError;
use crate::{Device, Halo, Indices, Ranks, Result, Vector, memory};

/// One thread sums a row, so longer rows are summed in pieces.
const LONGEST_ROW: usize = 32;

/// It reads and writes only entries that this rank owns.
pub(super) struct Projection {
    replaced: Indices,
    written: Indices,
    /// Of the vector that has a number for each outer product, to which several ranks may contribute.
    halo: Halo,
    forward: Mutex<[Product; 2]>,
    transposed: Mutex<[Product; 2]>,
}

impl Projection {
    /// Collective.
    pub fn new(device: &Device, ranks: &Ranks, len: usize, factors: &Factors) -> Result<Self> {
        let is_here = |product: &&OuterProduct| {
            product.column.iter().chain(&product.row).any(|(unknown, _)| unknown.rank == ranks.rank())
        };
        let products = memory::collect(factors.products.iter().filter(is_here))?;
        let shared =
            memory::collect((0..).zip(&products).filter_map(|(place, product)| Some((place, product.number?))))?;
        let halo = Halo::new(ranks, products.len(), &shared)?;
        ranks.agree(Self::with_halo(device, len, factors, &products, halo))
    }

    fn with_halo(
        device: &Device,
        len: usize,
        factors: &Factors,
        products: &[&OuterProduct],
        halo: Halo,
    ) -> Result<Self> {
        OperatorError::check_limit("unknowns on a rank, with constraints", len, u32::MAX as usize)?;
        let rank = halo.ranks().rank();
        let own = |terms: &[Term]| {
            let terms = terms.iter().filter(|(unknown, _)| unknown.rank == rank);
            memory::collect(terms.map(|&(unknown, entry)| (unknown.index as u32, entry)))
        };
        let mut columns: Vec<_> = products.iter().map(|product| own(&product.column)).collect::<Result<_>>()?;
        let mut rows: Vec<_> = products.iter().map(|product| own(&product.row)).collect::<Result<_>>()?;
        // An empty row would be padded with the first entry of the vector, which may be a ghost.
        for (row, column) in rows.iter_mut().zip(&mut columns) {
            match (&row[..], &column[..]) {
                ([], [(index, _), ..]) => row.push((*index, 0.0)),
                ([(index, _), ..], []) => column.push((*index, 0.0)),
                _ => {}
            }
        }
        let mut by_entry: BTreeMap<u32, [Vec<(u32, f64)>; 2]> = BTreeMap::new();
        for (side, vectors) in [&columns, &rows].into_iter().enumerate() {
            for (place, vector) in (0..).zip(vectors) {
                vector.iter().for_each(|&(index, entry)| by_entry.entry(index).or_default()[side].push((place, entry)));
            }
        }
        let pair = |reads: &[Vec<(u32, f64)>], side: usize| -> Result<_> {
            let writes = by_entry.values().map(|sides| &sides[side]);
            Ok(Mutex::new([Product::new(device, len, reads.iter())?, Product::new(device, products.len(), writes)?]))
        };
        let replaced = factors.replaced.iter().filter(|unknown| unknown.rank == rank).map(|unknown| unknown.index);
        Ok(Self {
            replaced: Indices::new(device, len, &memory::collect(replaced)?)?,
            written: Indices::new(device, len, &memory::collect(by_entry.keys().map(|&index| index as usize))?)?,
            forward: pair(&rows, 0)?,
            transposed: pair(&columns, 1)?,
            halo,
        })
    }

    /// Collective.
    pub fn apply(&self, vector: &mut Vector) -> Result<()> {
        self.run(&self.forward, vector)
    }

    /// Collective.
    pub fn apply_transpose(&self, vector: &mut Vector) -> Result<()> {
        self.run(&self.transposed, vector)
    }

    fn run(&self, products: &Mutex<[Product; 2]>, vector: &mut Vector) -> Result<()> {
        if self.written.is_empty() {
            return vector.fill_at(&self.replaced, 0.0);
        }
        let [reads, writes] = &mut *products.lock().unwrap_or_else(PoisonError::into_inner);
        let sums = reads.times(vector)?;
        self.halo.sum_to_owners(sums)?;
        self.halo.update_ghosts(sums)?;
        if !self.replaced.is_empty() {
            vector.fill_at(&self.replaced, 0.0)?;
        }
        self.written.copy(Way::ScatterAdd, vector, writes.times(sums)?)
    }
}

/// A sparse matrix as a product of matrices with short rows, each with room for its result.
struct Product(Vec<(SlicedRows, Vector)>);

impl Product {
    fn new<'a>(device: &Device, num_cols: usize, rows: impl Iterator<Item = &'a Vec<(u32, f64)>>) -> Result<Self> {
        let (mut entries, mut lens) = (Vec::new(), Vec::new());
        for row in rows {
            memory::reserve(&mut entries, row.len())?;
            entries.extend(row);
            lens.push(row.len());
        }
        let (mut stages, mut num_cols) = (Vec::new(), num_cols);
        loop {
            let (mut starts, mut end) = (vec![0], 0);
            for len in &mut lens {
                let (start, num_pieces) = (end, len.div_ceil(LONGEST_ROW).max(1));
                end += std::mem::replace(len, num_pieces);
                starts.extend((1..=num_pieces).map(|piece| end.min(start + piece * LONGEST_ROW)));
            }
            let num_pieces = starts.len() - 1;
            stages.push((SlicedRows::new(device, num_cols, &starts, &entries)?, Vector::zeros(device, num_pieces)?));
            if num_pieces == lens.len() {
                return Ok(Self(stages));
            }
            (entries, num_cols) = (memory::collect((0..num_pieces as u32).map(|piece| (piece, 1.0)))?, num_pieces);
        }
    }

    fn times(&mut self, input: &Vector) -> Result<&mut Vector> {
        let mut last: Option<&mut Vector> = None;
        for (matrix, result) in &mut self.0 {
            matrix.multiply(last.as_deref().unwrap_or(input), result)?;
            last = Some(result);
        }
        Ok(last.expect("there is a stage"))
    }
}
