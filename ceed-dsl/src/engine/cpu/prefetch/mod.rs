//! Asks for the memory that will soon be needed, a little in each turn of the inner loops, so that its transfer
//! overlaps them. A core has only a dozen transfers under way, and would wait in a longer burst.

mod share;

use std::mem::MaybeUninit;

use arrayvec::ArrayVec;

pub(super) use share::{BLOCK_REALS, Share};

const BLOCK_BYTES: usize = BLOCK_REALS * size_of::<f64>();
const PAGE_BLOCKS: usize = 4096 / BLOCK_BYTES;
/// A range is taken from this many pages in turn. The processor follows each page on its own, and so has more
/// transfers under way than for one run of addresses.
const WINDOW_PAGES: usize = 8;
const WINDOW_BLOCKS: usize = WINDOW_PAGES * PAGE_BLOCKS;
const MAX_STREAMS: usize = 24;
/// The most that one loop asks for.
const MAX_READY: usize = 1024;
/// The addresses are worked out at least this many at a time.
const LEAST_READY: usize = 384;

/// The first real of each block of a window, in that order.
static WINDOW: [u32; WINDOW_BLOCKS] = {
    let (mut reals, mut n) = ([0; WINDOW_BLOCKS], 0);
    while n < WINDOW_BLOCKS {
        reals[n] = ((n % WINDOW_PAGES * PAGE_BLOCKS + n / WINDOW_PAGES) * BLOCK_REALS) as u32;
        n += 1;
    }
    reals
};

/// What is still to be asked for. Nothing is read from the vectors, so any address will do.
#[derive(Default)]
pub(super) struct Ahead<'a> {
    /// From the last on.
    streams: ArrayVec<Stream<'a>, MAX_STREAMS>,
    /// Addresses out of those, of which the first are `taken`.
    ready: ArrayVec<usize, MAX_READY>,
    taken: usize,
}

struct Stream<'a> {
    address: usize,
    entries: &'a [u32],
    /// The blocks of a range that lie in the windows after this one.
    beyond: usize,
}

impl<'a> Ahead<'a> {
    pub fn clear(&mut self) {
        self.streams.clear();
        self.ready.clear();
        self.taken = 0;
    }

    /// As much as this range, which is read now, from a window and `lead` bytes after it.
    #[inline(always)]
    pub fn push_range<T>(&mut self, start: *const T, len: usize, lead: usize) {
        let block = |len: usize| start.wrapping_add(len).addr().wrapping_add(lead) / BLOCK_BYTES + WINDOW_BLOCKS;
        let (within, count) = (block(0) % WINDOW_BLOCKS, block(len).saturating_sub(block(0)));
        let entries = &WINDOW[within..WINDOW_BLOCKS.min(within + count)];
        let address = (block(0) - within).wrapping_mul(BLOCK_BYTES);
        self.push(Stream { address, entries, beyond: count - entries.len() });
    }

    /// The blocks that start at these entries.
    #[inline(always)]
    pub fn push_blocks(&mut self, vector: *const f64, entries: &'a [u32]) {
        self.push(Stream { address: vector.addr(), entries, beyond: 0 });
    }

    #[inline(always)]
    fn push(&mut self, stream: Stream<'a>) {
        if !stream.entries.is_empty() && !self.streams.is_full() {
            self.streams.push(stream);
        }
    }

    /// For a loop of this many turns.
    #[inline(always)]
    pub fn share(&mut self, pace: usize, turns: usize) -> Share<'_> {
        let count = Share::blocks(pace, turns);
        if self.ready.len() - self.taken < count && !self.make_ready(count) {
            return Share::NONE;
        }
        self.taken += count;
        Share::new(&self.ready[self.taken - count..], pace, turns)
    }

    /// Whether `count` addresses are then ready. After the last come some that are in the cache anyway.
    #[inline(never)]
    fn make_ready(&mut self, count: usize) -> bool {
        if count > MAX_READY || (self.streams.is_empty() && self.taken == self.ready.len()) {
            return false;
        }
        let (mut len, wanted) = (self.ready.len() - self.taken, count.max(LEAST_READY));
        if len > 0 {
            self.ready.copy_within(self.taken.., 0);
        }
        self.taken = 0;
        // SAFETY: an array of addresses may be taken for one that need not be initialised.
        let room =
            unsafe { std::slice::from_raw_parts_mut(self.ready.as_mut_ptr().cast::<MaybeUninit<usize>>(), wanted) };
        while let Some(Stream { address, entries, beyond }) = self.streams.last_mut().filter(|_| len < wanted) {
            let (now, start);
            ((now, *entries), start) = (entries.split_at(entries.len().min(wanted - len)), *address);
            for (to, &entry) in room[len..].iter_mut().zip(now) {
                to.write(start.wrapping_add(entry as usize * size_of::<f64>()));
            }
            len += now.len();
            if entries.is_empty() && *beyond > 0 {
                (*address, *entries) =
                    (start.wrapping_add(WINDOW_BLOCKS * BLOCK_BYTES), &WINDOW[..WINDOW_BLOCKS.min(*beyond)]);
                *beyond -= entries.len();
            } else if entries.is_empty() {
                self.streams.pop();
            }
        }
        let harmless = room.as_ptr().addr();
        room[len.min(count)..count].fill(MaybeUninit::new(harmless));
        // SAFETY: so many have been written.
        unsafe { self.ready.set_len(len.max(count)) };
        true
    }
}

/// Shares out the blocks that a group asks for among its loops, by their costs.
pub(super) struct Pace {
    blocks_per_cost: f64,
    /// What the loops so far have left to the next, since paces are whole numbers.
    due: f64,
}

impl Pace {
    pub fn new(blocks: usize, cost: usize) -> Self {
        Self { blocks_per_cost: blocks as f64 / cost.max(1) as f64, due: 0.0 }
    }

    /// That of a loop whose `turns` have this cost together, if a group runs it this many `times`.
    pub fn share(&mut self, cost: usize, turns: usize, times: usize) -> usize {
        if turns == 0 {
            return 0;
        }
        self.due += self.blocks_per_cost * (times * cost) as f64;
        let pace = (self.due * Share::UNIT as f64 / (times * turns) as f64).ceil() as usize;
        let pace = pace.min(Share::UNIT * MAX_READY / turns);
        self.due -= (times * Share::blocks(pace, turns)) as f64;
        pace
    }
}
