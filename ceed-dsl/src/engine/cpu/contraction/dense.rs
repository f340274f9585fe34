//! The loop for a table with no structure, such as that of a simplex.

#![allow(clippy::needless_range_loop, reason = "counted loops unroll, and inline without fail")]

use super::{Form, Lines, Matrix, kernel, put};
use crate::simd::{Simd, Wide};

const ROW_BLOCK: usize = 4;
/// These lines share each entry that is loaded, and their sums just fit the 16 registers of AVX2.
pub(in crate::engine::cpu) const LINES_AT_ONCE: usize = 3;

impl Matrix {
    pub fn dense(rows: usize, cols: usize, at: &dyn Fn(usize, usize) -> f64) -> Self {
        let mut table = vec![0.0; rows.next_multiple_of(ROW_BLOCK) * cols];
        for r in 0..rows {
            (0..cols).for_each(|c| table[(r / ROW_BLOCK * cols + c) * ROW_BLOCK + r % ROW_BLOCK] = at(r, c));
        }
        Self { rows, cols, form: Form::Dense(table) }
    }
}

/// Those of the loops in [`apply`].
pub(super) fn turns(rows: usize, lines: usize) -> usize {
    lines / LINES_AT_ONCE * rows.div_ceil(ROW_BLOCK) + lines % LINES_AT_ONCE * rows.div_ceil(2 * ROW_BLOCK)
}

pub(super) unsafe fn apply<S: Simd>(matrix: &Matrix, lines: &Lines) {
    kernel!(|simd| {
        let Form::Dense(table) = &matrix.form else { return };
        let (lines, table, mut ahead) = (*lines, table.as_ptr(), lines.ahead);
        let (several, rest) = lines.starts.as_chunks::<LINES_AT_ONCE>();
        for starts in several {
            for first in (0..lines.rows.len()).step_by(ROW_BLOCK) {
                ahead.turn();
                blocks::<_, LINES_AT_ONCE, 1>(simd, table, &lines, starts, first);
            }
        }
        // A lone line takes two blocks, to have enough sums for the latency of a multiply-add.
        for &start in rest {
            for first in (0..lines.rows.len()).step_by(2 * ROW_BLOCK) {
                ahead.turn();
                match first + ROW_BLOCK < lines.rows.len() {
                    true => blocks::<_, 1, 2>(simd, table, &lines, &[start], first),
                    false => blocks::<_, 1, 1>(simd, table, &lines, &[start], first),
                }
            }
        }
    })
}

/// # Safety
/// As for a [`Kernel`](super::Kernel), and the table must have `BLOCKS` blocks from row `first` on.
#[inline(always)]
unsafe fn blocks<S: Simd, const LINES: usize, const BLOCKS: usize>(
    simd: S,
    table: *const f64,
    lines: &Lines,
    starts: &[[u32; 2]; LINES],
    first: usize,
) {
    let (zero, num_cols) = (Wide::splat(simd, 0.0), lines.cols.len());
    let (mut sums, mut from, mut to) = ([[[zero; LINES]; ROW_BLOCK]; BLOCKS], [lines.from; LINES], [lines.to; LINES]);
    // SAFETY: the caller's promise.
    unsafe {
        for line in 0..LINES {
            (from[line], to[line]) = (from[line].add(starts[line][0] as usize), to[line].add(starts[line][1] as usize));
        }
        let mut column = table.add(first * num_cols);
        for &col in lines.cols {
            let mut values = [zero; LINES];
            for line in 0..LINES {
                values[line] = Wide::read(simd, from[line].add(col as usize), 0);
            }
            for block in 0..BLOCKS {
                for r in 0..ROW_BLOCK {
                    let entry = Wide::splat(simd, *column.add(block * num_cols * ROW_BLOCK + r));
                    for line in 0..LINES {
                        sums[block][r][line] = entry.mul_add(values[line], sums[block][r][line]);
                    }
                }
            }
            column = column.add(ROW_BLOCK);
        }
        for block in 0..BLOCKS {
            for r in 0..ROW_BLOCK {
                if let Some(&row) = lines.rows.get(first + block * ROW_BLOCK + r) {
                    for line in 0..LINES {
                        put(simd, sums[block][r][line], lines.adds, to[line].add(row as usize));
                    }
                }
            }
        }
    }
}
