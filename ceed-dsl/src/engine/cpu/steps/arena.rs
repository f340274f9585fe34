//! Hands out a thread's memory, in registers.

use std::ops::Range;

use crate::simd::Arch;

pub(in crate::engine::cpu) struct Arena {
    pub arch: Arch,
    /// The batches that go through each step together. An array of the next lies just behind that of the last.
    pub batches: usize,
    pub len: usize,
    /// Those of the first batch.
    arrays: Vec<Range<usize>>,
    /// The arrays that live only within one field's steps for one chunk, and whether the present field has each.
    temporary: Vec<(Range<usize>, bool)>,
    /// The arrays that written fields may [take over](Self::take_over), each with the registers of one chunk.
    spent: Vec<(Range<usize>, usize)>,
}

impl Arena {
    pub fn new(arch: Arch, batches: usize) -> Self {
        Self { arch, batches, len: 0, arrays: Vec::new(), temporary: Vec::new(), spent: Vec::new() }
    }

    /// An array with `len` registers for each batch.
    pub fn reserve(&mut self, len: usize) -> usize {
        let start = self.len;
        self.arrays.push(start..start + len);
        self.len += len * self.batches;
        start
    }

    /// An array of a field that is read, of which each chunk is the last to need its part of `per_chunk` registers.
    pub fn hand_on(&mut self, len: usize, per_chunk: usize) -> usize {
        let start = self.reserve(len);
        self.spent.push((start..start + len, per_chunk));
        start
    }

    /// An array of a written field, of which each chunk is the first to need its part. A chunk reads before it writes,
    /// so it can be one that was [handed on](Self::hand_on), and is then in the cache already.
    pub fn take_over(&mut self, len: usize, per_chunk: usize) -> usize {
        match self.spent.iter().position(|(array, part)| (array.len(), *part) == (len, per_chunk)) {
            Some(place) => self.spent.remove(place).0.start,
            None => self.reserve(len),
        }
    }

    /// As `reserve`, but others may get it again once it is [released](Self::release).
    pub fn borrow(&mut self, len: usize) -> usize {
        let free = self.temporary.iter().position(|(array, is_taken)| !is_taken && array.len() >= len);
        let place = free.unwrap_or_else(|| {
            let start = self.reserve(len);
            self.temporary.push((start..start + len, false));
            self.temporary.len() - 1
        });
        self.temporary[place].1 = true;
        self.temporary[place].0.start
    }

    pub fn release(&mut self) {
        self.temporary.iter_mut().for_each(|(_, is_taken)| *is_taken = false);
    }

    /// The place that a `batch` has where the first has `at`.
    pub fn in_batch(&self, at: usize, batch: usize) -> usize {
        match batch {
            0 => at,
            _ => at + batch * self.arrays.iter().find(|array| array.contains(&at)).expect("it is reserved").len(),
        }
    }
}
