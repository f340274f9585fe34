//! Loops that hold a whole line in registers, as along one direction of an element.

#![allow(clippy::needless_range_loop, reason = "counted loops unroll, and inline without fail")]

use super::{Form, Kernel, Lines, Matrix, kernel, put};
use crate::simd::{Repeated, Simd, Wide};

impl Matrix {
    /// The upper half of the rows, each acting on the sums of mirrored entries and then on their differences.
    pub(super) fn even_odd(rows: usize, cols: usize, symmetry: f64, at: &dyn Fn(usize, usize) -> f64) -> Self {
        let folded = |n: usize| {
            let (r, c, mirror) = (n / cols, n % cols, cols - 1 - n % cols);
            // With this sign, a row and its mirror image each take one multiply-add of the two parts.
            let sign = if 2 * r + 1 < rows { symmetry } else { 1.0 };
            Repeated::new(match c.cmp(&mirror) {
                std::cmp::Ordering::Less => 0.5 * (at(r, c) + at(r, mirror)),
                std::cmp::Ordering::Equal => at(r, c),
                std::cmp::Ordering::Greater => 0.5 * sign * (at(r, mirror) - at(r, c)),
            })
        };
        let table = (0..rows.div_ceil(2) * cols).map(folded).collect();
        Self { rows, cols, form: Form::EvenOdd { table, symmetry } }
    }
}

/// The usual rules have as many points as nodes, or one or two more, and get loops of fixed length.
pub(super) fn even_odd_kernel<S: Simd>(rows: usize, cols: usize) -> Kernel {
    macro_rules! fixed {
        ($($cols:literal: $($rows:literal)*;)*) => {
            match (rows, cols) {
                $($(($rows, $cols) => return even_odd::<S, $rows, $cols>,)*)*
                _ => {}
            }
        };
    }
    macro_rules! any {
        ($($cols:literal)*) => {
            match cols {
                $($cols => even_odd_by_rows::<S, $cols>,)*
                _ => unreachable!("rules and bases have at most 16 points in a direction"),
            }
        };
    }
    if const { !S::IS_FALLBACK } {
        fixed! {
            3: 3 4 5; 4: 2 3 4 5 6; 5: 3 4 5 6 7; 6: 4 5 6 7 8; 7: 5 6 7 8 9; 8: 6 7 8 9 10; 9: 7 8 9 10 11;
            10: 8 9 10 11 12;
        }
    }
    any!(1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16)
}

pub(super) fn thin_kernel<S: Simd>(rows: usize, cols: usize) -> Kernel {
    macro_rules! select {
        ($($long:literal)*) => {
            match (rows, cols) {
                $((1, $long) => thin::<S, 1, $long>, ($long, 1) => thin::<S, $long, 1>,)*
                $((2, $long) => thin::<S, 2, $long>, ($long, 2) => thin::<S, $long, 2>,)*
                (1, 2) => thin::<S, 1, 2>,
                (2, 1) => thin::<S, 2, 1>,
                (2, 2) => thin::<S, 2, 2>,
                _ => unreachable!("any other matrix is dense"),
            }
        };
    }
    if const { S::IS_FALLBACK } { thin_of_any_size::<S> } else { select!(3 4 5 6 7 8 9) }
}

/// Of evenly spaced places.
#[inline(always)]
fn stride(places: &[u32]) -> usize {
    places.get(1).map_or(0, |&place| place as usize)
}

/// Even and odd parts take half the multiplications. Each column goes to all rows, whose sums are independent.
unsafe fn even_odd<S: Simd, const ROWS: usize, const COLS: usize>(matrix: &Matrix, lines: &Lines) {
    kernel!(|simd| {
        let Form::EvenOdd { ref table, symmetry } = matrix.form else { return };
        let Lines { starts, from, to, adds, .. } = *lines;
        let (table, sign) = (table.as_ptr().cast::<[Repeated; COLS]>(), Wide::splat(simd, symmetry));
        let (col_stride, row_stride) = (stride(lines.cols), stride(lines.rows));
        for &[first_read, first_written] in starts {
            let (from, to) = (from.add(first_read as usize), to.add(first_written as usize));
            // The even part of each row, and in the place of its mirror image the odd part.
            let mut sums = [sign; ROWS];
            for c in 0..COLS.div_ceil(2) {
                let (low, mirror) = (Wide::read(simd, from.add(c * col_stride), 0), COLS - 1 - c);
                let high = Wide::read(simd, from.add(mirror * col_stride), 0);
                let (sum, difference) = (if c < mirror { low + high } else { low }, low - high);
                for r in 0..ROWS.div_ceil(2) {
                    let (even, odd, other) =
                        ((*table.add(r))[c].load(simd), (*table.add(r))[mirror].load(simd), ROWS - 1 - r);
                    sums[r] = if c == 0 { even * sum } else { even.mul_add(sum, sums[r]) };
                    if c < mirror {
                        sums[other] =
                            if c == 0 && r < other { odd * difference } else { odd.mul_add(difference, sums[other]) };
                    }
                }
            }
            for r in 0..ROWS / 2 {
                (sums[r], sums[ROWS - 1 - r]) = unfold(sign, sums[r], sums[ROWS - 1 - r]);
            }
            if adds {
                for r in 0..ROWS {
                    sums[r] = sums[r] + Wide::read(simd, to.add(r * row_stride), 0);
                }
            }
            for r in 0..ROWS {
                sums[r].write(to.add(r * row_stride), 0);
            }
        }
    })
}

/// A row and its mirror image.
#[inline(always)]
fn unfold<S: Simd>(sign: Wide<S>, even: Wide<S>, odd: Wide<S>) -> (Wide<S>, Wide<S>) {
    (sign.mul_add(odd, even), sign.mul_add(even, -odd))
}

/// The same for any number of rows.
unsafe fn even_odd_by_rows<S: Simd, const COLS: usize>(matrix: &Matrix, lines: &Lines) {
    kernel!(|simd| {
        let Form::EvenOdd { ref table, symmetry } = matrix.form else { return };
        let Lines { starts, from, to, adds, .. } = *lines;
        let (rows, table, sign) = (matrix.rows, table.as_chunks::<COLS>().0, Wide::splat(simd, symmetry));
        let (col_stride, row_stride) = (stride(lines.cols), stride(lines.rows));
        for &[first_read, first_written] in starts {
            let (from, to) = (from.add(first_read as usize), to.add(first_written as usize));
            let mut line = [sign; COLS];
            for c in 0..COLS {
                line[c] = Wide::read(simd, from.add(c * col_stride), 0);
            }
            for c in 0..COLS / 2 {
                (line[c], line[COLS - 1 - c]) = (line[c] + line[COLS - 1 - c], line[c] - line[COLS - 1 - c]);
            }
            for (r, row) in table.iter().enumerate() {
                let (mut even, mut odd) = (row[0].load(simd) * line[0], Wide::splat(simd, -0.0));
                for c in 1..COLS.div_ceil(2) {
                    even = row[c].load(simd).mul_add(line[c], even);
                }
                for c in COLS.div_ceil(2)..COLS {
                    odd = row[c].load(simd).mul_add(line[c], odd);
                }
                if 2 * r + 1 < rows {
                    let (own, mirror) = unfold(sign, even, odd);
                    put(simd, own, adds, to.add(r * row_stride));
                    put(simd, mirror, adds, to.add((rows - 1 - r) * row_stride));
                } else {
                    put(simd, even + odd, adds, to.add(r * row_stride));
                }
            }
        }
    })
}

pub(super) unsafe fn copy<S: Simd>(_: &Matrix, lines: &Lines) {
    kernel!(|simd| {
        let Lines { starts, cols, rows, from, to, adds } = *lines;
        for (&col, &row) in cols.iter().zip(rows) {
            let (from, to) = (from.add(col as usize), to.add(row as usize));
            for &[read, written] in starts {
                put(simd, Wide::read(simd, from.add(read as usize), 0), adds, to.add(written as usize));
            }
        }
    })
}

unsafe fn thin<S: Simd, const ROWS: usize, const COLS: usize>(matrix: &Matrix, lines: &Lines) {
    kernel!(|simd| {
        let Form::Thin(entries) = &matrix.form else { return };
        let Lines { starts, from, to, adds, .. } = *lines;
        // The copy can stay in registers.
        let table = entries.as_ptr().cast::<[[f64; COLS]; ROWS]>().read();
        let (col_stride, row_stride) = (stride(lines.cols), stride(lines.rows));
        for &[first_read, first_written] in starts {
            let (from, to) = (from.add(first_read as usize), to.add(first_written as usize));
            let mut line = [Wide::splat(simd, 0.0); COLS];
            for c in 0..COLS {
                line[c] = Wide::read(simd, from.add(c * col_stride), 0);
            }
            for r in 0..ROWS {
                let mut sum = Wide::splat(simd, table[r][0]) * line[0];
                for c in 1..COLS {
                    sum = Wide::splat(simd, table[r][c]).mul_add(line[c], sum);
                }
                put(simd, sum, adds, to.add(r * row_stride));
            }
        }
    })
}

unsafe fn thin_of_any_size<S: Simd>(matrix: &Matrix, lines: &Lines) {
    kernel!(|simd| {
        let Form::Thin(entries) = &matrix.form else { return };
        for &[first_read, first_written] in lines.starts {
            for (row, &place) in entries.chunks(matrix.cols).zip(lines.rows) {
                let mut sum = Wide::splat(simd, 0.0);
                for (&entry, &col) in row.iter().zip(lines.cols) {
                    let value = Wide::read(simd, lines.from.add((first_read + col) as usize), 0);
                    sum = Wide::splat(simd, entry).mul_add(value, sum);
                }
                put(simd, sum, lines.adds, lines.to.add((first_written + place) as usize));
            }
        }
    })
}
