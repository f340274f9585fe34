//! Asks for the memory that will soon be needed, a little between contractions, so that its transfer overlaps them.

use arrayvec::ArrayVec;

use crate::simd::prefetch;

pub(super) const CACHE_LINE_REALS: usize = 8;
/// The cache lines that are asked for in one turn.
pub(super) const TURN_LINES: usize = 8;
const LINE_BYTES: usize = CACHE_LINE_REALS * size_of::<f64>();
const PAGE_BYTES: usize = 4096;
const TURN_BYTES: usize = TURN_LINES * LINE_BYTES;
/// A turn takes one line from each page of a window. The processor follows each page on its own, and so has more
/// transfers under way than for one run of addresses.
const WINDOW_BYTES: usize = TURN_LINES * PAGE_BYTES;
const MAX_STREAMS: usize = 24;

/// What is still to be asked for, from the last on. Nothing is read from the vectors, so any address will do.
#[derive(Default)]
pub(super) struct Ahead<'a> {
    streams: ArrayVec<Stream<'a>, MAX_STREAMS>,
    /// The lines that are due, and do not yet make a turn.
    due: usize,
}

enum Stream<'a> {
    /// Turns, counted from the address 0.
    Turns { next: usize, end: usize },
    /// The entries at every `step`th of the offsets. Most of the others share a cache line with one of those.
    Sample { entries: *const f64, stride: usize, offsets: &'a [u32], step: usize },
}

impl<'a> Ahead<'a> {
    pub fn clear(&mut self) {
        self.streams.clear();
    }

    /// As much as these reals, which are read now, from a window and `lead` reals after them.
    pub fn push_range(&mut self, start: *const f64, len: usize, lead: usize) {
        let turn = |reals: usize| start.wrapping_add(reals + lead).addr().wrapping_add(WINDOW_BYTES) / TURN_BYTES;
        _ = self.streams.try_push(Stream::Turns { next: turn(0), end: turn(len) });
    }

    pub fn push_sample(&mut self, entries: *const f64, stride: usize, offsets: &'a [u32], step: usize) {
        _ = self.streams.try_push(Stream::Sample { entries, stride, offsets, step });
    }

    /// Asks for about `count` cache lines.
    #[inline(always)]
    pub fn fetch(&mut self, count: usize) {
        self.due += count;
        while self.due >= TURN_LINES {
            match self.streams.last_mut() {
                None => self.due = 0,
                Some(Stream::Turns { next, end }) if *next < *end => {
                    let place = *next * TURN_BYTES;
                    let first = place - place % WINDOW_BYTES + place % WINDOW_BYTES / TURN_LINES;
                    (0..TURN_LINES).for_each(|page| prefetch(std::ptr::without_provenance(first + page * PAGE_BYTES)));
                    (*next, self.due) = (*next + 1, self.due - TURN_LINES);
                }
                Some(&mut Stream::Sample { entries, stride, ref mut offsets, step }) if !offsets.is_empty() => {
                    let last = offsets.len() - 1;
                    for n in 0..TURN_LINES {
                        prefetch(entries.wrapping_add(offsets[last.min(n * step)] as usize * stride));
                    }
                    (*offsets, self.due) =
                        (offsets.get(TURN_LINES * step..).unwrap_or_default(), self.due - TURN_LINES);
                }
                Some(_) => _ = self.streams.pop(),
            }
        }
    }
}
