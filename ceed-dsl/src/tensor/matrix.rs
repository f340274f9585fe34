//! Dense matrices.

use std::ops::{Index, IndexMut};

use super::{Real, SVector, each, sum, tabulate};

/// A matrix of `R` rows and `C` columns, indexed as `m[r][c]`. `m[r]` is a row, and `*` is the
/// matrix product.
///
/// ```
/// use ceed_dsl::SMatrix;
///
/// let m = SMatrix::from([[2.0, 1.0], [0.0, 4.0]]);
/// assert_eq!(m * m.inverse(), SMatrix::identity());
/// ```
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct SMatrix<const R: usize, const C: usize, S = f64>(pub(crate) [SVector<C, S>; R]);

impl<const R: usize, const C: usize> SMatrix<R, C> {
    /// The matrix with these rows. Unlike `from`, it can define a `const`.
    #[inline(always)]
    pub const fn new(rows: [[f64; C]; R]) -> Self {
        Self::from_rows(rows)
    }

    /// The zero matrix.
    #[inline(always)]
    pub const fn zeros() -> Self {
        Self::ZERO
    }

    /// The matrix whose entry `[r][c]` is `entry(r, c)`, filled row by row.
    #[inline(always)]
    pub fn from_fn(mut entry: impl FnMut(usize, usize) -> f64) -> Self {
        Self(tabulate!(SVector::ZERO; R, |r| SVector(tabulate!(0.0; C, |c| entry(r, c)))))
    }
}

impl<const D: usize> SMatrix<D, D> {
    /// The identity matrix.
    #[inline(always)]
    pub const fn identity() -> Self {
        Self::IDENTITY
    }

    /// The matrix with this diagonal, which is an array or a vector.
    #[inline(always)]
    pub fn from_diagonal(diagonal: impl Diagonal<D>) -> Self {
        Self::with_diagonal(diagonal.vector())
    }
}

impl<const R: usize, const C: usize, S: Real> SMatrix<R, C, S> {
    pub(crate) const ZERO: Self = Self([SVector::ZERO; R]);

    #[inline(always)]
    pub(crate) const fn from_rows(rows: [[S; C]; R]) -> Self {
        let mut matrix = Self::ZERO;
        let mut r = 0;
        while r < R {
            matrix.0[r] = SVector(rows[r]);
            r += 1;
        }
        matrix
    }

    #[inline(always)]
    pub(crate) fn into_rows(self) -> [[S; C]; R] {
        tabulate!([S::ZERO; C]; R, |r| self[r].0)
    }

    /// The transpose.
    #[inline(always)]
    pub fn transpose(self) -> SMatrix<C, R, S> {
        let mut transpose = SMatrix::<C, R, S>::ZERO;
        each!(C, |c| each!(R, |r| transpose[c][r] = self[r][c]));
        transpose
    }

    /// The double contraction `self : other`, the sum of the products of matching entries.
    #[inline(always)]
    pub fn ddot(self, other: Self) -> S {
        sum!(R, |r| self[r].dot(other[r]))
    }

    /// The Frobenius norm.
    #[inline(always)]
    pub fn norm(self) -> S {
        self.norm_squared().sqrt()
    }

    /// The square of the Frobenius norm.
    #[inline(always)]
    pub fn norm_squared(self) -> S {
        self.ddot(self)
    }
}

impl<const D: usize, S: Real> SMatrix<D, D, S> {
    pub(crate) const IDENTITY: Self = {
        let mut matrix = Self::ZERO;
        let mut i = 0;
        while i < D {
            matrix.0[i].0[i] = S::ONE;
            i += 1;
        }
        matrix
    };

    #[inline(always)]
    pub(crate) fn with_diagonal(diagonal: SVector<D, S>) -> Self {
        let mut matrix = Self::ZERO;
        for i in 0..D {
            matrix[i][i] = diagonal[i];
        }
        matrix
    }

    /// The sum of the diagonal.
    #[inline(always)]
    pub fn trace(self) -> S {
        sum!(D, |i| self[i][i])
    }
}

impl<const N: usize, S: Real> SVector<N, S> {
    /// The matrix whose entry `[r][c]` is `self[r] * other[c]`.
    #[inline(always)]
    pub fn outer<const C: usize>(self, other: SVector<C, S>) -> SMatrix<N, C, S> {
        let mut matrix = SMatrix::<N, C, S>::ZERO;
        each!(N, |r| matrix[r] = other * self[r]);
        matrix
    }
}

impl<const R: usize, const C: usize> Default for SMatrix<R, C> {
    fn default() -> Self {
        Self::ZERO
    }
}

impl<const R: usize, const C: usize, S> Index<usize> for SMatrix<R, C, S> {
    type Output = SVector<C, S>;

    #[inline(always)]
    fn index(&self, r: usize) -> &Self::Output {
        &self.0[r]
    }
}

impl<const R: usize, const C: usize, S> IndexMut<usize> for SMatrix<R, C, S> {
    #[inline(always)]
    fn index_mut(&mut self, r: usize) -> &mut Self::Output {
        &mut self.0[r]
    }
}

impl<const R: usize, const C: usize> From<[[f64; C]; R]> for SMatrix<R, C> {
    #[inline(always)]
    fn from(rows: [[f64; C]; R]) -> Self {
        Self::from_rows(rows)
    }
}

impl<const R: usize, const C: usize> From<[SVector<C>; R]> for SMatrix<R, C> {
    #[inline(always)]
    fn from(rows: [SVector<C>; R]) -> Self {
        Self(rows)
    }
}

impl<const R: usize, const C: usize> From<SMatrix<R, C>> for [[f64; C]; R] {
    #[inline(always)]
    fn from(matrix: SMatrix<R, C>) -> Self {
        matrix.into_rows()
    }
}

/// An array or a vector, or a reference to one: whatever a program's own `from_diagonal` may have taken.
pub trait Diagonal<const D: usize>: Copy {
    fn vector(self) -> SVector<D>;
}

impl<const D: usize> Diagonal<D> for SVector<D> {
    #[inline(always)]
    fn vector(self) -> Self {
        self
    }
}

impl<const D: usize> Diagonal<D> for [f64; D] {
    #[inline(always)]
    fn vector(self) -> SVector<D> {
        SVector(self)
    }
}

impl<const D: usize, T: Diagonal<D>> Diagonal<D> for &T {
    #[inline(always)]
    fn vector(self) -> SVector<D> {
        T::vector(*self)
    }
}
