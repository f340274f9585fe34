//! The entries of a fine vector that a coarse one keeps, with a quick way to their places there.

use std::sync::atomic::{AtomicU64, Ordering};

use crate::{Halo, Result, memory};

const WORD: usize = u64::BITS as usize;

/// A bit for each entry, which stays in the cache where a number for each would not. Threads may mark at once.
pub(super) struct Marks {
    words: Vec<AtomicU64>,
}

pub(super) struct KeptEntries {
    /// Each word of bits, with the count of those before it.
    words: Vec<(u64, usize)>,
    /// Ascending.
    pub list: Vec<usize>,
}

impl Marks {
    pub fn new(len: usize) -> Result<Self> {
        Ok(Self { words: memory::collect((0..=len / WORD).map(|_| AtomicU64::new(0)))? })
    }

    pub fn mark(&self, entry: usize) {
        // Most entries are marked many times, and a load is far cheaper than an atomic update.
        if !self.has(entry) {
            self.words[entry / WORD].fetch_or(1 << (entry % WORD), Ordering::Relaxed);
        }
    }

    fn has(&self, entry: usize) -> bool {
        self.words[entry / WORD].load(Ordering::Relaxed) >> (entry % WORD) & 1 == 1
    }

    /// Marks what any other rank has marked. Collective.
    pub fn share(&self, halo: &Halo) -> Result<()> {
        let mut counts = memory::collect((0..halo.local_len()).map(|entry| f64::from(self.has(entry))))?;
        halo.sum_on_host(&mut counts)?;
        (0..counts.len()).filter(|&entry| counts[entry] > 0.0).for_each(|entry| self.mark(entry));
        Ok(())
    }

    pub fn into_kept(self) -> Result<KeptEntries> {
        let (mut words, mut list) = (memory::with_capacity(self.words.len())?, Vec::new());
        for (place, word) in self.words.into_iter().enumerate() {
            let mut bits = word.into_inner();
            words.push((bits, list.len()));
            memory::reserve(&mut list, WORD)?;
            while bits != 0 {
                list.push(place * WORD + bits.trailing_zeros() as usize);
                bits &= bits - 1;
            }
        }
        Ok(KeptEntries { words, list })
    }
}

impl KeptEntries {
    /// These `entries` of a vector of length `len`.
    pub fn of(len: usize, entries: &[usize]) -> Result<Self> {
        let marks = Marks::new(len)?;
        entries.iter().for_each(|&entry| marks.mark(entry));
        marks.into_kept()
    }

    pub fn has(&self, entry: usize) -> bool {
        self.words[entry / WORD].0 >> (entry % WORD) & 1 == 1
    }

    /// How many lie before `entry`, which may be the vector's length.
    pub fn place(&self, entry: usize) -> usize {
        let (bits, before) = self.words[entry / WORD];
        before + (bits & !(u64::MAX << (entry % WORD))).count_ones() as usize
    }
}
