//! Gives each pair of a node's terms a place of its own.
//!
//! A node's first pair has the node's number. Its others are *extras*, numbered on from the last node,
//! in slices of 32 nodes. A slice is stored like the jagged diagonals of a sparse matrix: first the second
//! pairs of the nodes that have one, then the third pairs, and so on. A mask for each diagonal says which
//! nodes those are.

use crate::error::OperatorError;
use crate::{Result, memory};

/// The nodes in a slice, as in the source.
pub(super) const SLICE: usize = 32;

pub(super) struct PairNumbering {
    /// The pair of each offset.
    pub pairs: Vec<u32>,
    /// Where each slice's extras start, and then their number.
    pub extra_starts: Vec<u32>,
    /// Where each slice's masks start. They end with a zero.
    mask_starts: Vec<u32>,
    pub masks: Vec<u32>,
}

impl PairNumbering {
    pub fn new(num_nodes: usize, offsets: &[u32]) -> Result<Self> {
        let mut terms: Vec<u32> = memory::zeroed(num_nodes)?;
        offsets.iter().for_each(|&node| terms[node as usize] += 1);

        let num_slices = num_nodes.div_ceil(SLICE);
        let mut extra_starts = memory::with_capacity(num_slices + 1)?;
        let mut mask_starts = memory::with_capacity(num_slices)?;
        let (mut masks, mut diagonal_starts, mut len) = (Vec::new(), Vec::new(), 0);
        for terms in terms.chunks(SLICE) {
            extra_starts.push(len as u32);
            mask_starts.push(masks.len() as u32);
            for diagonal in 1.. {
                let has_pair = terms.iter().rev().map(|&count| count.div_ceil(2) > diagonal);
                let mask = has_pair.fold(0, |mask, has| mask << 1 | u32::from(has));
                memory::reserve(&mut masks, 1)?;
                memory::reserve(&mut diagonal_starts, 1)?;
                masks.push(mask);
                diagonal_starts.push((num_nodes + len) as u32);
                len += mask.count_ones() as usize;
                if mask == 0 {
                    break;
                }
            }
        }
        extra_starts.push(len as u32);
        OperatorError::check_limit("partial sums of a deterministic operator", num_nodes + len, u32::MAX as usize)?;

        terms.fill(0);
        let mut pairs = memory::copied(offsets)?;
        for pair in &mut pairs {
            let node = *pair as usize;
            if let Some(diagonal) = (terms[node] / 2).checked_sub(1) {
                let diagonal = (mask_starts[node / SLICE] + diagonal) as usize;
                *pair = diagonal_starts[diagonal] + (masks[diagonal] & ((1 << (node % SLICE)) - 1)).count_ones();
            }
            terms[node] += 1;
        }
        Ok(Self { pairs, extra_starts, mask_starts, masks })
    }

    pub fn num_extras(&self) -> usize {
        self.extra_starts[self.mask_starts.len()] as usize
    }

    /// The kernel's `Slice` for each one that has extras, or for each that has none.
    pub fn slices(&self, with_extras: bool) -> impl Iterator<Item = [u32; 4]> {
        let slice =
            |(n, &at): (usize, &u32)| [(n * SLICE) as u32, self.extra_starts[n], at + 1, self.masks[at as usize]];
        self.mask_starts.iter().enumerate().map(slice).filter(move |&[.., mask]| (mask != 0) == with_extras)
    }
}
