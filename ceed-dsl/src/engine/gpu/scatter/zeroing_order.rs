//! Orders the pieces of an output by when the elements first add to them, so that no zero waits long in the cache.

use super::pair_numbering::SLICE;
use crate::{Restriction, Result, memory, sort};

/// The reals of a segment that are zeroed together, as in the kernel.
pub(super) const PIECE: usize = 128;

/// The first and the last period that add to some nodes.
#[derive(Clone, Copy)]
struct Periods {
    first: u32,
    last: u32,
}

impl Periods {
    const NONE: Self = Self { first: u32::MAX, last: 0 };

    fn with(self, other: Self) -> Self {
        Self { first: self.first.min(other.first), last: self.last.max(other.last) }
    }
}

/// The number of each piece with its periods. Those that no element reaches come last.
pub(super) struct ZeroingOrder(Vec<(usize, Periods)>);

impl ZeroingOrder {
    pub fn new(output: &Restriction, elems_per_period: usize) -> Result<Self> {
        let (at, offsets) = (output.addressing(), output.offsets().unwrap_or_default());
        // A slice's extras go with its first node, so whole slices count as reached.
        let mut slices = memory::filled(at.num_nodes.div_ceil(SLICE), Periods::NONE)?;
        for (period, nodes) in (0..).zip(offsets.chunks(elems_per_period * output.elem_size())) {
            for &node in nodes {
                let slice = &mut slices[node as usize / SLICE];
                *slice = Periods { first: slice.first.min(period), last: period };
            }
        }
        let slice_len = SLICE * at.node_stride;
        let of_piece = |piece: usize| {
            let end = ((piece + 1) * PIECE).div_ceil(slice_len).min(slices.len());
            (piece, slices[piece * PIECE / slice_len..end].iter().copied().fold(Periods::NONE, Periods::with))
        };
        let mut pieces = memory::collect((0..(at.num_nodes * at.node_stride).div_ceil(PIECE)).map(of_piece))?;
        sort::by_key(&mut pieces, |(_, periods)| periods.first.into())?;
        Ok(Self(pieces))
    }

    pub fn pieces(&self) -> impl ExactSizeIterator<Item = usize> {
        self.0.iter().map(|&(piece, _)| piece)
    }

    /// How many chunks of this order a period's elements reach from its own number on, and back.
    pub fn reach(&self, chunk_len: usize) -> (usize, usize) {
        let (mut ahead, mut behind) = (0, 0);
        for (place, (_, periods)) in self.0.iter().enumerate() {
            let chunk = place * PIECE / chunk_len;
            ahead = (chunk + 1).saturating_sub(periods.first as usize).max(ahead);
            behind = (periods.last as usize).saturating_sub(chunk).max(behind);
        }
        (ahead, behind)
    }
}
