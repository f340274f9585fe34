//! A facet as one of its cells sees it, whichever mesh code has found it.

use std::cmp::Ordering;

/// A cell, or one of its [entities](super::entities) of some dimension.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct Member {
    /// The cells of one shape make a block.
    pub block: u8,
    pub cell: u32,
    pub entity: u8,
}

impl Member {
    /// A number that orders members by block, cell and entity.
    #[inline]
    pub fn key(self) -> u64 {
        u64::from(self.block) << 40 | u64::from(self.cell) << 8 | u64::from(self.entity)
    }
}

impl Ord for Member {
    #[inline]
    fn cmp(&self, other: &Self) -> Ordering {
        self.key().cmp(&other.key())
    }
}

impl PartialOrd for Member {
    #[inline]
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

#[derive(Clone, Copy)]
pub(crate) struct Visit {
    pub own: Member,
    /// 1 or -1
    pub side: i8,
    /// None on the boundary, and where nobody has asked for it.
    pub outer: Option<Neighbour>,
}

/// The same facet in the cell on its other side.
#[derive(Clone, Copy)]
pub(crate) struct Neighbour {
    pub facet: Member,
    /// Which of the [`symmetries`](super::symmetries) lists its corners as the visiting cell does.
    pub order: u8,
    /// Which periodic rotation takes its vectors to the visiting cell's frame; 0 for none.
    pub rotation: u8,
    /// The rank that has it, if that is another.
    pub rank: Option<u32>,
}
