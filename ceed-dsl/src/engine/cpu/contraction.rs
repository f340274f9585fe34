//! The inner loops: one small matrix applied to many lines of SIMD registers.

#![allow(clippy::needless_range_loop, reason = "counted loops unroll, and inline without fail")]

use crate::simd::{Arch, Simd, Wide, lanes_of, prefetch, with_simd};

/// A matrix, and the loop that suits it.
#[derive(Clone)]
pub(super) struct Matrix {
    kernel: Kernel,
    pub rows: usize,
    pub cols: usize,
    table: Vec<f64>,
    /// What reversing both the rows and the columns multiplies the matrix by.
    symmetry: f64,
}

type Kernel = unsafe fn(Arch, &Matrix, &Lines, *const f64, *mut f64, &mut Stream);

/// Memory that will soon be read. Each line that is contracted asks for a little of it, so that the
/// transfer overlaps the arithmetic.
#[derive(Clone, Copy)]
pub(super) struct Stream {
    pub next: *const f64,
    pub end: *const f64,
    pub cache_lines_per_line: usize,
}

impl Stream {
    pub const CACHE_LINE_REALS: usize = 8;
    pub const EMPTY: Self = Self { next: std::ptr::null(), end: std::ptr::null(), cache_lines_per_line: 0 };

    pub fn is_spent(&self) -> bool {
        self.next >= self.end
    }

    #[inline(always)]
    fn advance(&mut self) {
        let mut left = self.cache_lines_per_line;
        while left > 0 && self.next < self.end {
            prefetch(self.next);
            self.next = self.next.wrapping_add(Self::CACHE_LINE_REALS);
            left -= 1;
        }
    }
}

/// A grid of lines. Strides count registers: along a line, then between inner and outer neighbours.
#[derive(Clone, Copy)]
pub(super) struct Lines {
    pub inner: usize,
    pub outer: usize,
    pub from: [usize; 3],
    pub to: [usize; 3],
    /// Whether the result is added to what is there.
    pub adds: bool,
}

impl Matrix {
    pub fn identity(size: usize) -> Self {
        Self { kernel: copy, rows: size, cols: size, table: Vec::new(), symmetry: 1.0 }
    }

    /// With a `symmetry` it has at most 16 columns, and `at(rows - 1 - r, cols - 1 - c) == symmetry * at(r, c)`.
    pub fn new(rows: usize, cols: usize, symmetry: Option<i8>, at: impl Fn(usize, usize) -> f64) -> Self {
        match symmetry {
            // From the two vertices of an edge, even and odd parts save no arithmetic.
            Some(_) if cols == 2 && (4..=9).contains(&rows) => Self::thin(rows, cols, at),
            Some(sign) => Self::symmetric(rows, cols, sign.into(), &at),
            None => Self::dense(rows, cols, &at),
        }
    }

    /// A matrix with few rows or few columns, such as those across a facet.
    pub fn thin(rows: usize, cols: usize, at: impl Fn(usize, usize) -> f64) -> Self {
        macro_rules! select {
            ($($long:literal)*) => {
                match (rows, cols) {
                    $((1, $long) => small::<1, $long>, ($long, 1) => small::<$long, 1>,)*
                    $((2, $long) => small::<2, $long>, ($long, 2) => small::<$long, 2>,)*
                    (1, 2) => small::<1, 2>,
                    (2, 1) => small::<2, 1>,
                    (2, 2) => small::<2, 2>,
                    _ => return Self::dense(rows, cols, &at),
                }
            };
        }
        let table = (0..rows * cols).map(|n| at(n / cols, n % cols)).collect();
        Self { kernel: select!(3 4 5 6 7 8 9), rows, cols, table, symmetry: 0.0 }
    }

    fn dense(rows: usize, cols: usize, at: &dyn Fn(usize, usize) -> f64) -> Self {
        // Blocks of rows, each `[col][row]`, padded with zeros.
        let mut table = vec![0.0; rows.next_multiple_of(ROW_BLOCK) * cols];
        for (r, c) in (0..rows).flat_map(|r| (0..cols).map(move |c| (r, c))) {
            table[(r / ROW_BLOCK * cols + c) * ROW_BLOCK + r % ROW_BLOCK] = at(r, c);
        }
        Self { kernel: dense, rows, cols, table, symmetry: 0.0 }
    }

    fn symmetric(rows: usize, cols: usize, symmetry: f64, at: &dyn Fn(usize, usize) -> f64) -> Self {
        // The upper half of the rows, each acting on the folded line that `fold` makes.
        let folded = |r, c: usize| {
            let mirror = cols - 1 - c;
            match c.cmp(&mirror) {
                std::cmp::Ordering::Less => 0.5 * (at(r, c) + at(r, mirror)),
                std::cmp::Ordering::Equal => at(r, c),
                std::cmp::Ordering::Greater => 0.5 * (at(r, mirror) - at(r, c)),
            }
        };
        let table = (0..rows.div_ceil(2) * cols).map(|n| folded(n / cols, n % cols)).collect();
        Self { kernel: even_odd_kernel(rows, cols), rows, cols, table, symmetry }
    }

    /// # Safety
    /// Every register that `lines` reaches from `from` must be readable, and from `to` writable.
    #[inline]
    pub unsafe fn apply(&self, arch: Arch, lines: &Lines, from: *const f64, to: *mut f64, stream: &mut Stream) {
        // SAFETY: the caller's promise.
        unsafe { (self.kernel)(arch, self, lines, from, to, stream) }
    }
}

/// The usual rules have as many points as nodes, or one or two more, and get loops of fixed length.
fn even_odd_kernel(rows: usize, cols: usize) -> Kernel {
    macro_rules! select {
        (fixed: $($fixed:literal)*; any: $($any:literal)*) => {
            match cols {
                $($fixed if rows == cols => even_odd::<$fixed, $fixed>,)*
                $($fixed if rows == cols + 1 => even_odd::<{ $fixed + 1 }, $fixed>,)*
                $($fixed if rows + 1 == cols => even_odd::<{ $fixed - 1 }, $fixed>,)*
                $($fixed if rows == cols + 2 => even_odd::<{ $fixed + 2 }, $fixed>,)*
                $($fixed if rows + 2 == cols => even_odd::<{ $fixed - 2 }, $fixed>,)*
                $($any => even_odd::<0, $any>,)*
                _ => unreachable!("rules and bases have at most 16 points in a direction"),
            }
        };
    }
    select!(fixed: 2 3 4 5 6 7 8 9 10; any: 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16)
}

/// Visits each line, with `$from` and `$to` at its first registers.
macro_rules! for_each_line {
    ($simd:ident, $lines:ident, $from:ident, $to:ident, $stream:ident, $body:block) => {
        let mut stream = *$stream;
        for outer in 0..$lines.outer {
            for inner in 0..$lines.inner {
                let lanes = lanes_of($simd);
                let $from = $from.add((outer * $lines.from[2] + inner * $lines.from[1]) * lanes);
                let $to = $to.add((outer * $lines.to[2] + inner * $lines.to[1]) * lanes);
                stream.advance();
                $body
            }
        }
        *$stream = stream;
    };
}

/// # Safety
/// Register `n` of `to` must be readable and writable.
#[inline(always)]
unsafe fn put<S: Simd>(simd: S, value: Wide<S>, adds: bool, to: *mut f64, n: usize) {
    // SAFETY: the caller's promise.
    unsafe { if adds { value + Wide::read(simd, to, n) } else { value }.write(to, n) }
}

/// The sums of mirrored entries in the lower half, and their differences in the upper.
///
/// # Safety
/// `COLS` registers, `stride` apart, must be readable.
#[inline(always)]
unsafe fn fold<S: Simd, const COLS: usize>(simd: S, from: *const f64, stride: usize) -> [Wide<S>; COLS] {
    let mut line = [Wide::splat(simd, 0.0); COLS];
    for c in 0..COLS {
        // SAFETY: the caller's promise.
        line[c] = unsafe { Wide::read(simd, from, c * stride) };
    }
    for c in 0..COLS / 2 {
        let (low, high) = (line[c], line[COLS - 1 - c]);
        (line[c], line[COLS - 1 - c]) = (low + high, low - high);
    }
    line
}

/// Even and odd parts take half the multiplications. `ROWS` is 0 where it is not fixed.
///
/// # Safety
/// As for [`Matrix::apply`].
unsafe fn even_odd<const ROWS: usize, const COLS: usize>(
    arch: Arch,
    matrix: &Matrix,
    lines: &Lines,
    from: *const f64,
    to: *mut f64,
    stream: &mut Stream,
) {
    // SAFETY: the caller's promise.
    with_simd!(arch, |simd| unsafe {
        let lines = *lines;
        let rows = if ROWS == 0 { matrix.rows } else { ROWS };
        let table = &matrix.table.as_chunks::<COLS>().0[..rows.div_ceil(2)];
        let symmetry = Wide::splat(simd, matrix.symmetry);
        for_each_line!(simd, lines, from, to, stream, {
            let line = fold::<_, COLS>(simd, from, lines.from[0]);
            for r in 0..rows.div_ceil(2) {
                let mut even = Wide::splat(simd, table[r][0]) * line[0];
                for c in 1..COLS.div_ceil(2) {
                    even = Wide::splat(simd, table[r][c]).mul_add(line[c], even);
                }
                let mut odd = Wide::splat(simd, 0.0);
                for c in COLS.div_ceil(2)..COLS {
                    odd = Wide::splat(simd, table[r][c]).mul_add(line[c], odd);
                }
                put(simd, even + odd, lines.adds, to, r * lines.to[0]);
                if 2 * r + 1 < rows {
                    put(simd, symmetry * (even - odd), lines.adds, to, (rows - 1 - r) * lines.to[0]);
                }
            }
        });
    })
}

/// # Safety
/// As for [`Matrix::apply`].
unsafe fn copy(arch: Arch, matrix: &Matrix, lines: &Lines, from: *const f64, to: *mut f64, stream: &mut Stream) {
    // SAFETY: the caller's promise.
    with_simd!(arch, |simd| unsafe {
        let (lines, rows) = (*lines, matrix.rows);
        for_each_line!(simd, lines, from, to, stream, {
            for r in 0..rows {
                put(simd, Wide::read(simd, from, r * lines.from[0]), lines.adds, to, r * lines.to[0]);
            }
        });
    })
}

/// # Safety
/// As for [`Matrix::apply`].
unsafe fn small<const ROWS: usize, const COLS: usize>(
    arch: Arch,
    matrix: &Matrix,
    lines: &Lines,
    from: *const f64,
    to: *mut f64,
    stream: &mut Stream,
) {
    // SAFETY: the caller's promise.
    with_simd!(arch, |simd| unsafe {
        // The copy can stay in registers.
        let (lines, mut table) = (*lines, [[0.0; COLS]; ROWS]);
        table.as_flattened_mut().copy_from_slice(&matrix.table);
        for_each_line!(simd, lines, from, to, stream, {
            let mut line = [Wide::splat(simd, 0.0); COLS];
            for c in 0..COLS {
                line[c] = Wide::read(simd, from, c * lines.from[0]);
            }
            for r in 0..ROWS {
                let mut sum = Wide::splat(simd, table[r][0]) * line[0];
                for c in 1..COLS {
                    sum = Wide::splat(simd, table[r][c]).mul_add(line[c], sum);
                }
                put(simd, sum, lines.adds, to, r * lines.to[0]);
            }
        });
    })
}

/// Enough independent sums to hide the latency of a multiply-add.
const ROW_BLOCK: usize = 8;

/// # Safety
/// As for [`Matrix::apply`].
unsafe fn dense(arch: Arch, matrix: &Matrix, lines: &Lines, from: *const f64, to: *mut f64, stream: &mut Stream) {
    // SAFETY: the caller's promise.
    with_simd!(arch, |simd| unsafe {
        let (lines, rows) = (*lines, matrix.rows);
        let table = matrix.table.as_chunks::<ROW_BLOCK>().0;
        for_each_line!(simd, lines, from, to, stream, {
            for (block, columns) in table.chunks_exact(matrix.cols).enumerate() {
                let mut sums = [Wide::splat(simd, 0.0); ROW_BLOCK];
                for (c, column) in columns.iter().enumerate() {
                    let entry = Wide::read(simd, from, c * lines.from[0]);
                    for r in 0..ROW_BLOCK {
                        sums[r] = Wide::splat(simd, column[r]).mul_add(entry, sums[r]);
                    }
                }
                for r in 0..ROW_BLOCK {
                    let row = block * ROW_BLOCK + r;
                    if row < rows {
                        put(simd, sums[r], lines.adds, to, row * lines.to[0]);
                    }
                }
            }
        });
    })
}
