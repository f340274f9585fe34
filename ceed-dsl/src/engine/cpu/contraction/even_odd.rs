//! A table that reversing its rows and columns leaves as it is, or negates, takes half the multiplications.
//!
//! A line is folded into the part that gives the same to two mirrored rows, and the part that gives them opposites.

#![allow(clippy::needless_range_loop, reason = "counted loops unroll, and inline without fail")]

use super::line::Line;
use super::{Form, Kernel, Lines, Matrix, kernel, put};
use crate::simd::{MAX_LANES, Repeated, Simd, Wide};

/// The upper half of the rows, each acting on the first part of a line and then, backwards, on the second.
pub(super) fn folded(rows: usize, cols: usize, symmetry: f64, at: &dyn Fn(usize, usize) -> f64) -> Vec<Repeated> {
    let entry = |n: usize| {
        let (r, c, mirror) = (n / cols, n % cols, cols - 1 - n % cols);
        Repeated::new(match c.cmp(&mirror) {
            std::cmp::Ordering::Less => 0.5 * (at(r, c) + symmetry * at(r, mirror)),
            std::cmp::Ordering::Equal => at(r, c),
            std::cmp::Ordering::Greater => 0.5 * (at(r, mirror) - symmetry * at(r, c)),
        })
    };
    (0..rows.div_ceil(2) * cols).map(entry).collect()
}

/// The usual rules have as many points as nodes, or one or two more, and get loops of fixed length. Those that add are
/// loops of their own, since a branch before the stores would cost a tenth of the time.
pub(super) fn kernel_of<S: Simd>(rows: usize, cols: usize, symmetry: f64, adds: bool) -> Kernel {
    let has_skew_middle = symmetry < 0.0 && cols % 2 == 1;
    macro_rules! fixed {
        ($skew:literal, $adds:literal => $($cols:literal: $($rows:literal)*;)*) => {
            match (rows, cols, has_skew_middle, adds && !is_rare(rows, cols)) {
                $($(($rows, $cols, $skew, $adds) => return apply::<S, $rows, $cols, $skew, $adds>,)*)*
                _ => {}
            }
        };
    }
    macro_rules! any {
        ($($cols:literal)*) => {
            match cols {
                $($cols => by_rows::<S, $cols>,)*
                _ => unreachable!("rules and bases have at most 16 points in a direction"),
            }
        };
    }
    if const { !S::IS_FALLBACK } {
        fixed! { false, false =>
            3: 3 4 5; 4: 2 3 4 5 6; 5: 3 4 5 6 7; 6: 4 5 6 7 8; 7: 5 6 7 8 9; 8: 6 7 8 9 10; 9: 7 8 9 10 11;
            10: 8 9 10 11 12;
        }
        fixed! { false, true => 3: 3; 4: 3 4; 5: 4 5; 6: 5 6; 7: 6 7; 8: 7 8; 9: 8 9; 10: 9 10; }
        fixed! { true, false => 3: 3 4 5; 5: 3 4 5 6 7; 7: 5 6 7 8 9; 9: 7 8 9 10 11; }
        fixed! { true, true => 3: 3; 5: 4 5; 7: 6 7; 9: 8 9; }
    }
    any!(1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16)
}

/// Such a size has one loop, which takes that branch.
const fn is_rare(rows: usize, cols: usize) -> bool {
    rows + 2 == cols
}

/// A table, of which spare registers keep the first entries. `SKEW` counts only if there is a middle column.
pub(super) struct Table<S: Simd, const ROWS: usize, const COLS: usize, const SKEW: bool> {
    simd: S,
    entries: *const Repeated,
    kept: [Wide<S>; MOST_KEPT],
    sign: Wide<S>,
}

const MOST_KEPT: usize = 16;

impl<S: Simd, const ROWS: usize, const COLS: usize, const SKEW: bool> Table<S, ROWS, COLS, SKEW> {
    const KEPT: usize = {
        let (spare, all) = (S::REGISTERS - 4 - if ROWS > COLS { ROWS } else { COLS }, ROWS.div_ceil(2) * COLS);
        let kept = if spare < all { spare } else { all };
        if kept < MOST_KEPT { kept } else { MOST_KEPT }
    };

    /// # Safety
    /// The entries must be those of a matrix of this size and symmetry, and outlive it.
    #[inline(always)]
    pub unsafe fn new(simd: S, entries: &[Repeated], symmetry: f64) -> Self {
        let sign = Wide::splat(simd, symmetry);
        let (mut kept, entries) = ([sign; MOST_KEPT], entries.as_ptr());
        for n in 0..Self::KEPT {
            // SAFETY: the caller's promise.
            kept[n] = unsafe { (*entries.add(n)).load(simd) };
        }
        Self { simd, entries, kept, sign }
    }

    #[inline(always)]
    fn at(&self, r: usize, c: usize) -> Wide<S> {
        let n = r * COLS + c;
        // SAFETY: the promise made to `new`, and this is one of the upper rows.
        if n < Self::KEPT { self.kept[n] } else { unsafe { (*self.entries.add(n)).load(self.simd) } }
    }

    /// Applies it to one line. Each column goes to all rows, whose sums are independent.
    ///
    /// # Safety
    /// The line must be readable, and its result writable. They may overlap.
    #[inline(always)]
    pub unsafe fn apply(&self, from: Line, to: Line, adds: bool) {
        let (simd, sign) = (self.simd, self.sign);
        let (mut sums, mut opposite) = ([sign; ROWS], [sign; COLS]);
        // The lower rows first get what they have in common with their mirror images.
        for c in 0..COLS.div_ceil(2) {
            let mirror = COLS - 1 - c;
            // SAFETY: the caller's promise.
            let (low, high) = unsafe { (Wide::read(simd, from.at(c), 0), Wide::read(simd, from.at(mirror), 0)) };
            let common;
            (common, opposite[c]) = match (c < mirror, COLS % 2 == 1) {
                (false, _) => (low, low),
                (true, true) if SKEW => (low - high, low + high),
                (true, true) => (low + high, low - high),
                (true, false) => fold(sign, low, high),
            };
            for r in 0..if c == mirror && SKEW { 0 } else { ROWS.div_ceil(2) } {
                let (entry, sum) = (self.at(r, c), &mut sums[ROWS - 1 - r]);
                *sum = if c == 0 { entry * common } else { entry.mul_add(common, *sum) };
            }
        }
        for r in 0..ROWS / 2 {
            // Carrying the sum on saves an addition.
            let common = sums[ROWS - 1 - r];
            sums[r] = common;
            for c in 0..if SKEW { COLS.div_ceil(2) } else { COLS / 2 } {
                sums[r] = self.at(r, COLS - 1 - c).mul_add(opposite[c], sums[r]);
            }
            sums[ROWS - 1 - r] = Wide::splat(simd, 2.0).mul_add(common, -sums[r]);
        }
        for r in 0..ROWS {
            // SAFETY: the caller's promise.
            unsafe { put(simd, sums[r], adds, to.at(r)) };
        }
    }
}

/// `low + sign * high` and `low - sign * high`, for a sign of 1 or -1.
#[inline(always)]
fn fold<S: Simd>(sign: Wide<S>, low: Wide<S>, high: Wide<S>) -> (Wide<S>, Wide<S>) {
    // The widest registers have no unit to spare for a third instruction.
    if S::LANES == MAX_LANES {
        return (sign.mul_add(high, low), (-sign).mul_add(high, low));
    }
    let high = high.times_sign(sign);
    (low + high, low - high)
}

unsafe fn apply<S: Simd, const ROWS: usize, const COLS: usize, const SKEW: bool, const ADDS: bool>(
    matrix: &Matrix,
    lines: &Lines,
) {
    kernel!(|simd| {
        let Form::EvenOdd { ref table, symmetry } = matrix.form else { return };
        let Lines { starts, from, to, strides: [col_stride, row_stride], mut ahead, .. } = *lines;
        let table = Table::<S, ROWS, COLS, SKEW>::new(simd, table, symmetry);
        let adds = if const { is_rare(ROWS, COLS) } { lines.adds } else { ADDS };
        let (col_stride, row_stride) = (Line::stride(col_stride), Line::stride(row_stride));
        for &[read, written] in starts {
            ahead.turn();
            let from = Line::from_two_bases(from.add(read as usize).cast_mut(), col_stride, COLS);
            table.apply(from, Line::from_two_bases(to.add(written as usize), row_stride, ROWS), adds);
        }
    })
}

/// The same for any number of rows.
unsafe fn by_rows<S: Simd, const COLS: usize>(matrix: &Matrix, lines: &Lines) {
    kernel!(|simd| {
        let Form::EvenOdd { ref table, symmetry } = matrix.form else { return };
        let Lines { starts, from, to, adds, strides: [col_stride, row_stride], mut ahead, .. } = *lines;
        let (rows, table, sign) = (matrix.rows, table.as_chunks::<COLS>().0, Wide::splat(simd, symmetry));
        for &[first_read, first_written] in starts {
            ahead.turn();
            let (from, to) = (from.add(first_read as usize), to.add(first_written as usize));
            let mut line = [sign; COLS];
            for c in 0..COLS {
                line[c] = Wide::read(simd, from.add(c * col_stride), 0);
            }
            for c in 0..COLS / 2 {
                (line[c], line[COLS - 1 - c]) = fold(sign, line[c], line[COLS - 1 - c]);
            }
            for (r, row) in table.iter().enumerate() {
                let (mut common, mut opposite) = (Wide::splat(simd, -0.0), Wide::splat(simd, -0.0));
                for c in 0..COLS / 2 {
                    common = row[c].load(simd).mul_add(line[c], common);
                    opposite = row[COLS - 1 - c].load(simd).mul_add(line[COLS - 1 - c], opposite);
                }
                let (mut own, mut mirror) = (common + opposite, common - opposite);
                if COLS % 2 == 1 {
                    let middle = row[COLS / 2].load(simd) * line[COLS / 2];
                    (own, mirror) = (own + middle, sign.mul_add(middle, mirror));
                }
                put(simd, own, adds, to.add(r * row_stride));
                if 2 * r + 1 < rows {
                    put(simd, mirror, adds, to.add((rows - 1 - r) * row_stride));
                }
            }
        }
    })
}
