//! Names for the entries of a distributed vector that mean the same on every rank.

use std::collections::HashMap;

use super::{Halo, Ranks};
use crate::error::Result;
use crate::memory;

/// An entry, by the rank that owns it and its place there.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) struct Unknown {
    pub rank: usize,
    pub index: usize,
}

/// Knows where each of a rank's entries is owned.
pub(crate) struct Owners {
    rank: usize,
    of_ghosts: HashMap<usize, Unknown>,
}

impl Owners {
    /// Collective.
    pub fn new(halo: &Halo) -> Result<Self> {
        let mut outgoing = vec![Vec::new(); halo.ranks().size()];
        for link in halo.links() {
            outgoing[link.rank] = link.owned.iter().map(|&index| index as u64).collect();
        }
        let (incoming, mut of_ghosts) = (halo.ranks().all_to_all(outgoing)?, HashMap::new());
        for link in halo.links() {
            let owners = incoming[link.rank].iter().map(|&index| Unknown { rank: link.rank, index: index as usize });
            of_ghosts.extend(link.ghosts.iter().copied().zip(owners));
        }
        Ok(Self { rank: halo.ranks().rank(), of_ghosts })
    }

    pub fn of(&self, index: usize) -> Unknown {
        self.of_ghosts.get(&index).copied().unwrap_or(Unknown { rank: self.rank, index })
    }
}

/// What the rank of each of `unknowns` answers for its place. Collective.
pub(crate) fn ask_ranks(
    ranks: &Ranks,
    unknowns: &[Unknown],
    mut answer: impl FnMut(usize) -> Option<Unknown>,
) -> Result<Vec<Option<Unknown>>> {
    const NONE: u64 = u64::MAX;
    let mut questions = vec![Vec::new(); ranks.size()];
    unknowns.iter().for_each(|unknown| questions[unknown.rank].push(unknown.index as u64));
    let mut words = |index: u64| answer(index as usize).map_or([NONE; 2], |it| [it.rank as u64, it.index as u64]);
    let answers = ranks.all_to_all(questions)?.into_iter().map(|list| list.into_iter().flat_map(&mut words).collect());
    let answers = ranks.all_to_all(answers.collect())?;
    let mut answers: Vec<_> = answers.iter().map(|list| list.as_chunks().0.iter()).collect();
    memory::collect(unknowns.iter().map(|unknown| {
        let &[rank, index] = answers[unknown.rank].next()?;
        (rank != NONE).then_some(Unknown { rank: rank as usize, index: index as usize })
    }))
}
