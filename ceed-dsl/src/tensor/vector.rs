//! Column vectors.

use std::ops::{Index, IndexMut};

use super::{Real, sum, tabulate};

/// A column vector of `N` reals, indexed as `v[i]`.
///
/// ```
/// use ceed_dsl::SVector;
///
/// let v = SVector::from([3.0, 4.0]);
/// assert_eq!((2.0 * v).norm(), 10.0);
/// ```
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct SVector<const N: usize, S = f64>(pub(crate) [S; N]);

// Constructors exist for `f64` alone, so that `SVector::zeros()` leaves no scalar to infer.
impl<const N: usize> SVector<N> {
    /// The vector with these entries. Unlike `from`, it can define a `const`.
    #[inline(always)]
    pub const fn new(entries: [f64; N]) -> Self {
        Self(entries)
    }

    /// The zero vector.
    #[inline(always)]
    pub const fn zeros() -> Self {
        Self::ZERO
    }

    /// The vector whose entry `i` is `entry(i)`.
    #[inline(always)]
    pub fn from_fn(mut entry: impl FnMut(usize) -> f64) -> Self {
        Self(tabulate!(0.0; N, |i| entry(i)))
    }
}

impl<const N: usize, S: Real> SVector<N, S> {
    pub(crate) const ZERO: Self = Self([S::ZERO; N]);

    /// The inner product.
    #[inline(always)]
    pub fn dot(self, other: Self) -> S {
        sum!(N, |i| self[i] * other[i])
    }

    /// The Euclidean length.
    #[inline(always)]
    pub fn norm(self) -> S {
        self.norm_squared().sqrt()
    }

    /// The square of the Euclidean length.
    #[inline(always)]
    pub fn norm_squared(self) -> S {
        self.dot(self)
    }
}

impl<S: Real> SVector<3, S> {
    /// The cross product.
    #[inline(always)]
    pub fn cross(self, other: Self) -> Self {
        Self([
            self[1] * other[2] - self[2] * other[1],
            self[2] * other[0] - self[0] * other[2],
            self[0] * other[1] - self[1] * other[0],
        ])
    }
}

impl<const N: usize> Default for SVector<N> {
    fn default() -> Self {
        Self::ZERO
    }
}

impl<const N: usize, S> Index<usize> for SVector<N, S> {
    type Output = S;

    #[inline(always)]
    fn index(&self, i: usize) -> &S {
        &self.0[i]
    }
}

impl<const N: usize, S> IndexMut<usize> for SVector<N, S> {
    #[inline(always)]
    fn index_mut(&mut self, i: usize) -> &mut S {
        &mut self.0[i]
    }
}

impl<const N: usize> From<[f64; N]> for SVector<N> {
    #[inline(always)]
    fn from(entries: [f64; N]) -> Self {
        Self(entries)
    }
}

impl<const N: usize> From<SVector<N>> for [f64; N] {
    #[inline(always)]
    fn from(vector: SVector<N>) -> Self {
        vector.0
    }
}
