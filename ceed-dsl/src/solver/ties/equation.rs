//! A linear equation among unknowns, and the sets of unknowns that equations connect.

use std::collections::HashMap;

use crate::parallel::Unknown;
use crate::{Result, memory};

pub(crate) type Term = (Unknown, f64);

/// The terms sum to the value.
#[derive(Clone, Debug)]
pub(crate) struct Equation {
    pub kind: Kind,
    pub terms: Vec<Term>,
    pub value: f64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    /// The value of one unknown.
    Fixed,
    /// A component along a unit vector. It gives way to fixed values, and to the normals before it.
    Normal,
    /// It must hold.
    Exact,
    /// It must hold, and gives its first unknown from the others, which must not lead back to it.
    Tie,
}

impl Equation {
    pub fn unknowns(&self) -> impl Iterator<Item = Unknown> {
        self.terms.iter().map(|&(unknown, _)| unknown)
    }

    /// For a message to another rank.
    pub(super) fn write(&self, words: &mut Vec<u64>) -> Result<()> {
        memory::reserve(words, 3 * (1 + self.terms.len()))?;
        words.extend([self.kind as u64, self.terms.len() as u64, self.value.to_bits()]);
        words.extend(self.terms.iter().flat_map(|(it, factor)| [it.rank as u64, it.index as u64, factor.to_bits()]));
        Ok(())
    }

    pub(super) fn read_all(words: &[u64]) -> impl Iterator<Item = Self> {
        let mut triples = words.as_chunks().0.iter();
        let term = |&[rank, index, factor]: &[u64; 3]| {
            (Unknown { rank: rank as usize, index: index as usize }, f64::from_bits(factor))
        };
        std::iter::from_fn(move || {
            let &[kind, len, value] = triples.next()?;
            let kind = [Kind::Fixed, Kind::Normal, Kind::Exact, Kind::Tie][kind as usize];
            Some(Self {
                kind,
                terms: triples.by_ref().take(len as usize).map(term).collect(),
                value: f64::from_bits(value),
            })
        })
    }
}

/// For each list of unknowns, the first list that it is connected to through unknowns in common.
pub(super) fn connected<L: Iterator<Item = Unknown>>(lists: impl ExactSizeIterator<Item = L>) -> Result<Vec<usize>> {
    let (mut earlier, mut first_lists) = (memory::collect(0..lists.len())?, HashMap::new());
    for (list, unknowns) in lists.enumerate() {
        for unknown in unknowns {
            let [a, b] = [list, *first_lists.entry(unknown).or_insert(list)].map(|mut list| {
                while earlier[list] != list {
                    earlier[list] = earlier[earlier[list]];
                    list = earlier[list];
                }
                list
            });
            earlier[a.max(b)] = a.min(b);
        }
    }
    (0..earlier.len()).for_each(|list| earlier[list] = earlier[earlier[list]]);
    Ok(earlier)
}
