//! The lanes of a batch that take part in a chunk.

/// One bit for each lane that takes part.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Mask {
    bits: u8,
    lanes: usize,
}

impl Mask {
    pub fn new(lanes: usize, takes_part: impl Fn(usize) -> bool) -> Self {
        Self { bits: (0..lanes).fold(0, |bits, lane| bits | u8::from(takes_part(lane)) << lane), lanes }
    }

    /// The first `count` of the lanes.
    pub fn first(count: usize, lanes: usize) -> Self {
        Self { bits: ((1u32 << count) - 1) as u8, lanes }
    }

    pub fn has(self, lane: usize) -> bool {
        self.bits >> lane & 1 == 1
    }

    pub fn is_empty(self) -> bool {
        self.bits == 0
    }

    pub fn is_full(self) -> bool {
        self == Self::first(self.lanes, self.lanes)
    }

    /// The lane itself if it takes part, and otherwise the one that it repeats, so that it meets no fault of its own.
    pub fn stand_in(self, lane: usize) -> usize {
        if self.has(lane) { lane } else { self.bits.trailing_zeros() as usize }
    }

    /// In `[register][lane]`, gives each lane the number of its [stand-in](Self::stand_in).
    pub fn repeat(self, registers: &mut [f64]) {
        for lane in self.left_out() {
            let from = self.stand_in(lane);
            registers.chunks_exact_mut(self.lanes).for_each(|register| register[lane] = register[from]);
        }
    }

    /// In `[register][lane]`, zeroes the lanes that take no part.
    pub fn clear(self, registers: &mut [f64]) {
        for lane in self.left_out() {
            registers.chunks_exact_mut(self.lanes).for_each(|register| register[lane] = 0.0);
        }
    }

    fn left_out(self) -> impl Iterator<Item = usize> {
        (0..self.lanes).filter(move |&lane| !self.has(lane))
    }
}
