//! Symmetric matrices.

use std::ops::Index;

use super::matrix::Diagonal;
use super::{Real, SMatrix, SVector, each};

/// A symmetric `D` by `D` matrix. `s[r][c]` reads an entry, and `s.set(r, c, x)` writes one.
///
/// As a field it takes `D * (D + 1) / 2` reals in Voigt order, unscaled: `00 11 01` in 2D and
/// `00 11 22 12 02 01` in 3D.
///
/// ```
/// use ceed_dsl::SMatrix;
///
/// let strain = SMatrix::from([[1.0, 4.0], [0.0, 3.0]]).sym();
/// let deviator = strain.dev();
/// assert_eq!(SMatrix::from(deviator), SMatrix::from([[-1.0, 2.0], [2.0, 1.0]]));
/// ```
// Stable Rust cannot size an array by `D * (D + 1) / 2`, so both triangles are held.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct SymMatrix<const D: usize, S = f64>(pub(crate) SMatrix<D, D, S>);

impl<const D: usize> SymMatrix<D> {
    /// The zero matrix.
    #[inline(always)]
    pub const fn zeros() -> Self {
        Self(SMatrix::ZERO)
    }

    /// The identity matrix.
    #[inline(always)]
    pub const fn identity() -> Self {
        Self(SMatrix::IDENTITY)
    }

    /// The matrix with this diagonal, which is an array or a vector.
    #[inline(always)]
    pub fn from_diagonal(diagonal: impl Diagonal<D>) -> Self {
        Self::with_diagonal(diagonal.vector())
    }

    /// The matrix whose entries `[r][c]` and `[c][r]` are `entry(r, c)`, for `r <= c`. What it gives below the diagonal
    /// is dropped.
    #[inline(always)]
    pub fn from_fn(entry: impl FnMut(usize, usize) -> f64) -> Self {
        Self::from_upper(SMatrix::from_fn(entry))
    }
}

impl<const D: usize, S: Real> SymMatrix<D, S> {
    /// Mirrors the upper triangle, which leaves the work on the lower one dead.
    #[inline(always)]
    pub(crate) fn from_upper(mut matrix: SMatrix<D, D, S>) -> Self {
        each!(D, |r| each!(D, |c| matrix[r][c] = if c < r { matrix[c][r] } else { matrix[r][c] }));
        Self(matrix)
    }

    #[inline(always)]
    pub(crate) fn with_diagonal(diagonal: SVector<D, S>) -> Self {
        Self(SMatrix::with_diagonal(diagonal))
    }

    /// The matrix itself.
    #[inline(always)]
    pub fn transpose(self) -> Self {
        self
    }

    /// The sum of the diagonal.
    #[inline(always)]
    pub fn trace(self) -> S {
        self.0.trace()
    }

    /// The determinant.
    #[inline(always)]
    pub fn det(self) -> S {
        self.0.det()
    }

    /// The inverse. That of a singular matrix has infinite or NaN entries.
    #[inline(always)]
    pub fn inverse(self) -> Self {
        Self::from_upper(self.0.inverse())
    }

    /// The double contraction `self : other`, over both triangles.
    #[inline(always)]
    pub fn ddot(self, other: Self) -> S {
        self.0.ddot(other.0)
    }

    /// The Frobenius norm.
    #[inline(always)]
    pub fn norm(self) -> S {
        self.0.norm()
    }

    /// The square of the Frobenius norm.
    #[inline(always)]
    pub fn norm_squared(self) -> S {
        self.0.norm_squared()
    }
}

impl<const D: usize, S: Real> SMatrix<D, D, S> {
    /// The symmetric part, `(self + selfᵀ) / 2`.
    #[inline(always)]
    pub fn sym(self) -> SymMatrix<D, S> {
        let mut mean = (self + self.transpose()) * S::constant(0.5);
        each!(D, |i| mean[i][i] = self[i][i]);
        SymMatrix::from_upper(mean)
    }
}

impl<const D: usize> Default for SymMatrix<D> {
    fn default() -> Self {
        Self::zeros()
    }
}

impl<const D: usize, S> Index<usize> for SymMatrix<D, S> {
    type Output = SVector<D, S>;

    #[inline(always)]
    fn index(&self, r: usize) -> &Self::Output {
        &self.0[r]
    }
}

impl<const D: usize> From<SymMatrix<D>> for SMatrix<D, D> {
    #[inline(always)]
    fn from(matrix: SymMatrix<D>) -> Self {
        matrix.0
    }
}
