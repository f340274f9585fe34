//! Copies, and tables with one or two rows or columns.

#![allow(clippy::needless_range_loop, reason = "counted loops unroll, and inline without fail")]

use super::{Form, Kernel, Lines, Matrix, kernel, put};
use crate::simd::{Simd, Wide};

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

pub(super) unsafe fn copy<S: Simd>(_: &Matrix, lines: &Lines) {
    kernel!(|simd| {
        let Lines { starts, cols, from, to, adds, strides: [col_stride, row_stride], .. } = *lines;
        for &[first_read, first_written] in starts {
            let (from, to) = (from.add(first_read as usize), to.add(first_written as usize));
            for n in 0..cols.len() {
                put(simd, Wide::read(simd, from.add(n * col_stride), 0), adds, to.add(n * row_stride));
            }
        }
    })
}

unsafe fn thin<S: Simd, const ROWS: usize, const COLS: usize>(matrix: &Matrix, lines: &Lines) {
    kernel!(|simd| {
        let Form::Thin(entries) = &matrix.form else { return };
        let Lines { starts, from, to, adds, strides: [col_stride, row_stride], mut ahead, .. } = *lines;
        // The copy can stay in registers.
        let table = entries.as_ptr().cast::<[[f64; COLS]; ROWS]>().read();
        for &[first_read, first_written] in starts {
            ahead.turn();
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
        let mut ahead = lines.ahead;
        for &[first_read, first_written] in lines.starts {
            ahead.turn();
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
