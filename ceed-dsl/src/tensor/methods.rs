//! The methods of tensors that give way to a program's own.
//!
//! Programs add what they miss through traits of their own. An inherent method of the same name would silently take its
//! place, and a trait in the prelude would make the call ambiguous. Rust tries the methods behind `Deref` after both.

use std::ops::{Deref, DerefMut};

use super::{Real, SMatrix, SVector, SymMatrix, each, tabulate};

/// More methods of the tensor `T`, which are called on the tensor itself, as in `stress.dev()`.
///
/// If a trait of yours gives tensors a method of the same name, plain Rust calls yours, and operators refuse the call.
#[derive(Debug)]
#[repr(transparent)]
pub struct Methods<T>(pub(crate) T);

macro_rules! with_methods {
    ($($Tensor:ident<$($N:ident),+>)*) => {$(
        impl<$(const $N: usize,)+ S> Deref for $Tensor<$($N,)+ S> {
            type Target = Methods<Self>;

            #[inline(always)]
            fn deref(&self) -> &Methods<Self> {
                // SAFETY: `Methods` is transparent.
                unsafe { &*std::ptr::from_ref(self).cast() }
            }
        }
    )*};
}

with_methods!(SVector<N> SMatrix<R, C> SymMatrix<D>);

impl<const D: usize, S> DerefMut for SymMatrix<D, S> {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut Methods<Self> {
        // SAFETY: `Methods` is transparent.
        unsafe { &mut *std::ptr::from_mut(self).cast() }
    }
}

impl<const N: usize, S: Real> Methods<SVector<N, S>> {
    /// The vector over its length. That of the zero vector has NaN entries.
    #[inline(always)]
    pub fn normalize(&self) -> SVector<N, S> {
        self.0 / self.0.norm()
    }

    /// The vector with `function` applied to each entry, in order.
    #[inline(always)]
    pub fn map(&self, mut function: impl FnMut(S) -> S) -> SVector<N, S> {
        SVector(tabulate!(S::ZERO; N, |i| function(self.0[i])))
    }

    /// The entries, in order.
    #[inline(always)]
    pub fn iter(&self) -> std::slice::Iter<'_, S> {
        self.0.0.iter()
    }
}

impl<const R: usize, const C: usize, S: Real> Methods<SMatrix<R, C, S>> {
    /// The matrix over its Frobenius norm.
    #[inline(always)]
    pub fn normalize(&self) -> SMatrix<R, C, S> {
        self.0 / self.0.norm()
    }

    /// Column `c`.
    #[inline(always)]
    pub fn column(&self, c: usize) -> SVector<R, S> {
        SVector(tabulate!(S::ZERO; R, |r| self.0[r][c]))
    }
}

impl<const D: usize, S: Real> Methods<SMatrix<D, D, S>> {
    /// The deviator, `self - trace / D * I`.
    #[inline(always)]
    pub fn dev(&self) -> SMatrix<D, D, S> {
        let (mut deviator, mean) = (self.0, self.0.trace() / S::constant(D as f64));
        each!(D, |i| deviator[i][i] = deviator[i][i] - mean);
        deviator
    }

    /// The skew part, `(self - selfᵀ) / 2`.
    #[inline(always)]
    pub fn skew(&self) -> SMatrix<D, D, S> {
        (self.0 - self.0.transpose()) * S::constant(0.5)
    }

    /// The matrix of cofactors. It is `det * inverseᵀ`, but also exists where the matrix is singular.
    #[inline(always)]
    pub fn cofactor(&self) -> SMatrix<D, D, S> {
        self.0.cofactors()
    }

    /// The `x` with `self * x = rhs`, by elimination with pivoting. For a singular matrix it has infinite or NaN entries.
    #[inline(always)]
    pub fn solve(&self, rhs: SVector<D, S>) -> SVector<D, S> {
        self.0.solution(rhs)
    }
}

impl<const D: usize, S: Real> Methods<SymMatrix<D, S>> {
    /// The matrix over its Frobenius norm, such as the direction of plastic flow.
    #[inline(always)]
    pub fn normalize(&self) -> SymMatrix<D, S> {
        self.0 / self.0.norm()
    }

    /// Column `c`, which is also row `c`.
    #[inline(always)]
    pub fn column(&self, c: usize) -> SVector<D, S> {
        self.0[c]
    }

    /// The deviator, `self - trace / D * I`.
    #[inline(always)]
    pub fn dev(&self) -> SymMatrix<D, S> {
        SymMatrix(self.0.0.dev())
    }

    /// The matrix of cofactors. It is `det * inverse`, but also exists where the matrix is singular.
    #[inline(always)]
    pub fn cofactor(&self) -> SymMatrix<D, S> {
        SymMatrix::from_upper(self.0.0.cofactors())
    }

    /// The `x` with `self * x = rhs`, by elimination with pivoting. For a singular matrix it has infinite or NaN entries.
    #[inline(always)]
    pub fn solve(&self, rhs: SVector<D, S>) -> SVector<D, S> {
        self.0.0.solution(rhs)
    }

    /// Writes the entries `[r][c]` and `[c][r]`.
    #[inline(always)]
    pub fn set(&mut self, r: usize, c: usize, value: S) {
        self.0.0[r][c] = value;
        self.0.0[c][r] = value;
    }
}
