//! Counted loops that are written out where a derivative is taken. The code generator's `unrolling.rs` says why.

use std::ops::Range;

use super::number::Integer;
use super::value::Indexed;
use super::{Context, Probe, Real};

impl<S: Real> Context<'_, S> {
    /// Runs `step` for each counter, which lies in `0..bound`. The steps are written out if they are at `most` so many.
    #[inline(always)]
    pub fn repeat<T: Integer>(self, range: Range<T>, bound: usize, most: usize, mut step: impl FnMut(T))
    where
        Range<T>: Iterator<Item = T>,
    {
        if const { S::NUM_SLOTS > 0 } && bound <= most {
            macro_rules! steps {
                ($($n:literal)*) => {$(
                    if $n < bound && range.start <= T::cast($n) && T::cast($n) < range.end {
                        step(T::cast($n));
                    }
                )*};
            }
            steps!(0_usize 1_usize 2_usize 3_usize 4_usize 5_usize 6_usize 7_usize);
        } else {
            for counter in range {
                step(counter);
            }
        }
    }

    /// The same, where the length of an `A` is the bound.
    #[inline(always)]
    pub fn repeat_over<T: Integer, A: Indexed>(self, range: Range<T>, _: Probe<A>, most: usize, step: impl FnMut(T))
    where
        Range<T>: Iterator<Item = T>,
    {
        self.repeat(range, A::LEN, most, step);
    }
}
