//! Carries a failed assertion from a lane to the CPU engine. Only the kinds of fault can be merged by `|` on the way.

use std::cell::Cell;

use crate::error::fault::{ASSERTION, KINDS};

/// The first assertion that failed on this thread.
#[derive(Clone, Copy)]
struct Failure {
    code: u32,
    lane: usize,
    element: Option<usize>,
}

thread_local! {
    static FAILURE: Cell<Option<Failure>> = const { Cell::new(None) };
}

/// The faults of all lanes of a point.
#[derive(Default)]
pub struct LaneFaults {
    kinds: u32,
    /// An assertion's code, with its lane plus one in place of the kinds. A maximum keeps the loop over lanes SIMD.
    failed: u32,
}

impl LaneFaults {
    /// Adds the fault word of a lane.
    #[inline(always)]
    pub fn add(&mut self, lane: usize, word: u32) {
        self.kinds |= word & KINDS;
        let failed = if word & ASSERTION == 0 { 0 } else { word & !KINDS | (lane as u32 + 1) };
        self.failed = self.failed.max(failed);
    }

    /// The kinds of fault. An assertion is kept for `take_failure`.
    #[inline(always)]
    pub fn finish(self) -> u32 {
        if self.failed != 0 {
            keep(self.failed);
        }
        self.kinds
    }
}

#[cold]
fn keep(failed: u32) {
    let failure = Failure { code: failed & !KINDS, lane: (failed & KINDS) as usize - 1, element: None };
    FAILURE.set(FAILURE.get().or(Some(failure)));
}

/// If an assertion is among `faults` and has just failed, notes the element of its lane.
#[inline(always)]
pub(crate) fn locate_failure(faults: u32, element_of_lane: &dyn Fn(usize) -> usize) {
    if faults & ASSERTION != 0 {
        let locate =
            |failure: Failure| Failure { element: failure.element.or(Some(element_of_lane(failure.lane))), ..failure };
        FAILURE.set(FAILURE.get().map(locate));
    }
}

/// The code and the element of the assertion that failed on this thread, if one did.
pub(crate) fn take_failure() -> Option<(u32, usize)> {
    FAILURE.take().map(|failure| (failure.code, failure.element.unwrap_or_default()))
}
