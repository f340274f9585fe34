//! Takes the vectors at a chunk of points between reference and physical space.

#![allow(clippy::needless_range_loop, reason = "counted loops unroll, and inline without fail")]

use crate::simd::{Arch, Simd, Wide, with_simd};

/// Multiplies several small vectors at each point by that point's matrix.
pub(super) struct Transform<'a> {
    /// `[point][row][col][lane]`, or `[point][col][row][lane]` on the way back to reference space.
    pub matrices: &'a [f64],
    /// The consecutive points that have each.
    pub shared: usize,
    pub is_transposed: bool,
    pub rows: usize,
    pub cols: usize,
    /// A factor for each point, unless it is empty.
    pub weights: &'a [f64],
    pub num_vectors: usize,
    /// The registers from one point to the next, in what is read and in what is written.
    pub strides: (usize, usize),
}

impl Transform<'_> {
    pub fn apply(&self, arch: Arch, from: &[f64], to: &mut [f64]) {
        macro_rules! select {
            ($(($rows:literal, $cols:literal))*) => {
                match (self.rows, self.cols) {
                    $(($rows, $cols) => transform::<$rows, $cols>,)*
                    _ => unreachable!("a space has at most three dimensions"),
                }
            };
        }
        select!((1, 1)(1, 2)(1, 3)(2, 1)(2, 2)(2, 3)(3, 1)(3, 2)(3, 3))(arch, self, from, to);
    }
}

fn transform<const ROWS: usize, const COLS: usize>(arch: Arch, job: &Transform, from: &[f64], to: &mut [f64]) {
    with_simd!(arch, |simd| transform_points::<_, ROWS, COLS>(simd, job, from, to));
}

#[inline(always)]
fn transform_points<V: Simd, const ROWS: usize, const COLS: usize>(
    simd: V,
    job: &Transform,
    from: &[f64],
    to: &mut [f64],
) {
    let Transform { matrices, shared, is_transposed, weights, num_vectors, strides, .. } = *job;
    let (lanes, len) = (V::LANES, ROWS * COLS * V::LANES);
    let count = matrices.len() / len * shared;
    if count == 0 {
        return;
    }
    assert!(((count - 1) * strides.0 + num_vectors * COLS) * lanes <= from.len());
    assert!(((count - 1) * strides.1 + num_vectors * ROWS) * lanes <= to.len());
    assert!(weights.is_empty() || weights.len() >= count * lanes);
    let (mut from, mut to, ones) = (from.as_ptr(), to.as_mut_ptr(), [1.0; crate::simd::MAX_LANES]);
    let (mut weight, weight_stride) = if weights.is_empty() { (ones.as_ptr(), 0) } else { (weights.as_ptr(), lanes) };
    // SAFETY: the last vector of the last point has been checked, and so have the weights.
    unsafe {
        macro_rules! each_point {
            ($is_transposed:expr, $shared:expr, $num_vectors:expr) => {
                for matrix in matrices.chunks_exact(len) {
                    let m = load::<_, ROWS, COLS>(simd, matrix, $is_transposed);
                    for _ in 0..$shared {
                        let factor = Wide::read(simd, weight, 0);
                        for vector in 0..$num_vectors {
                            multiply(simd, &m, factor, from.add(vector * COLS * lanes), to.add(vector * ROWS * lanes));
                        }
                        (from, to) = (from.wrapping_add(strides.0 * lanes), to.wrapping_add(strides.1 * lanes));
                        weight = weight.wrapping_add(weight_stride);
                    }
                }
            };
        }
        // One vector for each matrix is common, and would take as long for the loops as for the product.
        match (ROWS == COLS && shared == 1 && num_vectors == 1, is_transposed) {
            (true, true) => each_point!(true, 1, 1),
            (true, false) => each_point!(false, 1, 1),
            _ => each_point!(is_transposed, shared, num_vectors),
        }
    }
}

#[inline(always)]
fn load<V: Simd, const ROWS: usize, const COLS: usize>(
    simd: V,
    matrix: &[f64],
    is_transposed: bool,
) -> [[Wide<V>; COLS]; ROWS] {
    let mut m = [[Wide::splat(simd, 0.0); COLS]; ROWS];
    for n in 0..ROWS * COLS {
        let (r, c) = (n / COLS, n % COLS);
        m[r][c] = Wide::load(simd, matrix, if is_transposed { c * ROWS + r } else { n });
    }
    m
}

/// # Safety
/// `from` must have a register for each column, and `to` one for each row.
#[inline(always)]
unsafe fn multiply<V: Simd, const ROWS: usize, const COLS: usize>(
    simd: V,
    m: &[[Wide<V>; COLS]; ROWS],
    factor: Wide<V>,
    from: *const f64,
    to: *mut f64,
) {
    let mut read = [factor; COLS];
    // SAFETY: the caller's promise.
    unsafe {
        for c in 0..COLS {
            read[c] = factor * Wide::read(simd, from, c);
        }
        for r in 0..ROWS {
            let mut sum = m[r][0] * read[0];
            for c in 1..COLS {
                sum = m[r][c].mul_add(read[c], sum);
            }
            sum.write(to, r);
        }
    }
}
