//! A projection onto the vectors that satisfy homogeneous rows, as a sum of sparse outer products.
//!
//! It is orthogonal wherever that is cheap: for each set of connected rows with few dependent unknowns, as at a node
//! of a slip wall, or with few independent ones, as on an electrode. A preconditioner that knows nothing of the rows
//! then works as well as with fixed unknowns. For any other set it is oblique.

use std::collections::{BTreeMap, HashMap};

use super::elimination::Row;
use super::equation::{Term, connected};
use crate::parallel::Unknown;
use crate::{Result, memory, sort};

/// The most vectors that are made orthogonal. Each then has an entry for every unknown of its set.
const FEW: usize = 16;

/// `v` becomes itself with zeros at `replaced`, plus `column (row · v)` for each product.
#[derive(Default)]
pub(super) struct Factors {
    pub replaced: Vec<Unknown>,
    pub products: Vec<OuterProduct>,
}

pub(super) struct OuterProduct {
    /// If other ranks have some of its entries, a number for it that all agree on.
    pub number: Option<u64>,
    pub column: Vec<Term>,
    pub row: Vec<Term>,
}

impl Factors {
    pub fn new(rows: &[Row], num_ranks: usize) -> Result<Self> {
        let sets = connected(rows.iter().map(Row::unknowns))?;
        let mut order = memory::collect(sets.into_iter().zip(0..rows.len()))?;
        sort::by_key(&mut order, |&(set, _)| set as u64)?;
        let mut factors = Self::default();
        for set in order.chunk_by(|a, b| a.0 == b.0) {
            factors.add_set(&memory::collect(set.iter().map(|&(_, place)| &rows[place]))?, num_ranks)?;
        }
        Ok(factors)
    }

    fn add_set(&mut self, rows: &[&Row], num_ranks: usize) -> Result<()> {
        // What each independent unknown moves. These vectors are a basis of the solutions.
        let mut basis = BTreeMap::<Unknown, Vec<Term>>::new();
        for row in rows {
            for &(unknown, factor) in &row.terms {
                basis.entry(unknown).or_insert_with(|| vec![(unknown, 1.0)]).push((row.dependent, factor));
            }
        }
        let unknowns = memory::collect(basis.keys().copied().chain(rows.iter().map(|row| row.dependent)))?;
        memory::reserve(&mut self.products, basis.len())?;
        memory::reserve(&mut self.replaced, unknowns.len())?;
        // Each product is made for one unknown.
        let is_shared = unknowns.iter().any(|unknown| unknown.rank != unknowns[0].rank);
        let number = |unknown: Unknown| is_shared.then_some((unknown.index * num_ranks + unknown.rank) as u64);

        if rows.len() < basis.len() && rows.len() <= FEW {
            let normals = orthonormal(&unknowns, rows.iter().map(|row| row.left_side()))?;
            for (row, normal) in rows.iter().zip(normals) {
                let column = memory::collect(normal.iter().map(|&(unknown, entry)| (unknown, -entry)))?;
                self.products.push(OuterProduct { number: number(row.dependent), column, row: normal });
            }
            return Ok(());
        }
        if basis.len() <= FEW {
            let vectors = orthonormal(&unknowns, basis.values().map(|vector| vector.iter().copied()))?;
            for (&unknown, vector) in basis.keys().zip(vectors) {
                self.products.push(OuterProduct {
                    number: number(unknown),
                    column: memory::copied(&vector)?,
                    row: vector,
                });
            }
        } else {
            // An independent unknown is fitted to its own entry, and to those that depend on it alone.
            let num_terms: HashMap<_, _> = rows.iter().map(|row| (row.dependent, row.terms.len())).collect();
            for (unknown, column) in basis {
                let is_its_own = |(unknown, _): &Term| num_terms.get(unknown).is_none_or(|&count| count == 1);
                let mut row = memory::collect(column.iter().copied().filter(is_its_own))?;
                let square: f64 = row.iter().map(|(_, entry)| entry * entry).sum();
                row.iter_mut().for_each(|(_, entry)| *entry /= square);
                self.products.push(OuterProduct { number: number(unknown), column, row });
            }
        }
        self.replaced.extend(unknowns);
        Ok(())
    }
}

/// Gram-Schmidt, on independent vectors whose entries are among `unknowns`.
fn orthonormal<V: Iterator<Item = Term>>(
    unknowns: &[Unknown],
    vectors: impl Iterator<Item = V>,
) -> Result<Vec<Vec<Term>>> {
    let places: HashMap<_, _> = unknowns.iter().zip(0..).collect();
    let dot = |a: &[Term], b: &[Term]| a.iter().zip(b).map(|(a, b)| a.1 * b.1).sum::<f64>();
    let mut done: Vec<Vec<Term>> = Vec::new();
    for entries in vectors {
        let mut vector = memory::collect(unknowns.iter().map(|&unknown| (unknown, 0.0)))?;
        entries.for_each(|(unknown, entry)| vector[places[&unknown]] = (unknown, entry));
        // A second round removes what rounding left in the first.
        for earlier in done.iter().chain(&done) {
            let along = dot(&vector, earlier);
            vector.iter_mut().zip(earlier).for_each(|(to, from)| to.1 -= along * from.1);
        }
        let length = dot(&vector, &vector).sqrt();
        vector.iter_mut().for_each(|(_, entry)| *entry /= length);
        done.push(vector);
    }
    Ok(done)
}
