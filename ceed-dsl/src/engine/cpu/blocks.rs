//! The blocks of a vector's memory that each batch reaches, and the batches just before it do not.
//!
//! Those are worth asking for ahead of time. And a block of an output can be zeroed when the first batch reaches it, so
//! that it crosses memory once less.

use std::ops::Range;

use super::prefetch::BLOCK_REALS;
use crate::simd::prefetch;
use crate::{Restriction, Result, memory};

/// How far ahead the lists themselves are asked for, in their items.
const LIST_LEAD: usize = 64;

pub(super) struct Blocks {
    /// The first entry of each block. A batch lists those that no earlier one has reached before its others.
    entries: Vec<u32>,
    /// Where each batch's two lists start in those, and then where the last one ends.
    starts: Vec<[u32; 2]>,
    /// The entries that no batch reaches.
    unreached: Vec<Range<usize>>,
    len: usize,
}

impl Blocks {
    /// A block is taken to stay in the cache for `recent` batches. None without offsets, or with too many to count.
    pub fn new(restriction: &Restriction, lanes: usize, recent: usize) -> Result<Option<Self>> {
        let (at, len, num_comp) = (restriction.addressing(), restriction.l_size(), restriction.num_comp());
        let fits = |offsets: &&[u32]| len.max(offsets.len().saturating_mul(num_comp)) < u32::MAX as usize;
        let Some(offsets) = restriction.offsets().filter(fits) else {
            return Ok(None);
        };
        let batches = offsets.chunks(restriction.elem_size() * lanes);
        // For each block, the last batch that reached it, counted from 1.
        let mut reached: Vec<u32> = memory::zeroed(len.div_ceil(BLOCK_REALS))?;
        let (mut entries, mut starts, mut again) = (Vec::new(), memory::with_capacity(batches.len() + 1)?, Vec::new());
        for (batch, offsets) in (1..).zip(batches) {
            let start = entries.len() as u32;
            memory::reserve(&mut entries, offsets.len() * num_comp)?;
            for comp in 0..num_comp {
                let first = at.start + comp * at.comp_stride;
                for &offset in offsets {
                    let block = (first + offset as usize * at.node_stride) / BLOCK_REALS;
                    match std::mem::replace(&mut reached[block], batch) {
                        0 => entries.push((block * BLOCK_REALS) as u32),
                        last if (batch - last) as usize > recent => again.push((block * BLOCK_REALS) as u32),
                        _ => {}
                    }
                }
            }
            starts.push([start, entries.len() as u32]);
            entries.append(&mut again);
        }
        starts.push([entries.len() as u32; 2]);
        let (mut unreached, mut start) = (Vec::new(), 0);
        for blocks in reached.chunk_by(|a, b| (*a == 0) == (*b == 0)) {
            let end = len.min(start + blocks.len() * BLOCK_REALS);
            if blocks[0] == 0 {
                memory::reserve(&mut unreached, 1)?;
                unreached.push(start..end);
            }
            start = end;
        }
        Ok(Some(Self { entries, starts, unreached, len }))
    }

    pub fn vector_len(&self) -> usize {
        self.len
    }

    /// The blocks of this many batches, in the mean.
    pub fn mean(&self, batches: usize) -> usize {
        (self.entries.len() * batches).div_ceil((self.starts.len() - 1).max(1))
    }

    /// The first entries of the blocks of those `batches` that there are.
    #[inline(always)]
    pub fn of_batches(&self, batches: Range<usize>) -> &[u32] {
        let start = |batch: usize| self.starts[batch.min(self.starts.len() - 1)][0] as usize;
        let entries = &self.entries[start(batches.start)..start(batches.end)];
        prefetch(self.starts.as_ptr().wrapping_add(batches.end + LIST_LEAD).cast());
        for n in (0..entries.len()).step_by(16) {
            prefetch(entries.as_ptr().wrapping_add(entries.len() + LIST_LEAD + n).cast());
        }
        entries
    }

    /// Zeroes the blocks that no batch reaches.
    pub fn zero_unreached(&self, vector: &mut [f64]) {
        assert_eq!(vector.len(), self.len);
        self.unreached.iter().for_each(|entries| vector[entries.clone()].fill(0.0));
    }

    /// Zeroes those that these `batches` are the first to reach.
    #[inline(always)]
    pub fn zero_new(&self, vector: &mut [f64], batches: Range<usize>) {
        for &[start, end] in &self.starts[batches] {
            for &entry in &self.entries[start as usize..end as usize] {
                match vector[entry as usize..].first_chunk_mut() {
                    Some(block) => *block = [0.0; BLOCK_REALS],
                    None => vector[entry as usize..].fill(0.0),
                }
            }
        }
    }
}
