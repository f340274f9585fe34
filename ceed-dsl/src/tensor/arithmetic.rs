//! The arithmetic operators of tensors.

use std::iter::Sum;
use std::ops::{Add, AddAssign, Div, DivAssign, Mul, MulAssign, Neg, Sub, SubAssign};

use super::{Real, SMatrix, SVector, SymMatrix, each, sum};

/// Implements an operator for values, for references, and in place where a second trait is named.
macro_rules! binary {
    (
        $generics:tt $Op:ident::$op:ident, $Assign:ident::$assign:ident
        ($a:ident: $A:ty, $b:ident: $B:ty) $body:block
    ) => {
        binary!($generics $Op::$op($a: $A, $b: $B) -> $A $body);
        binary!(@assign $generics $Op::$op, $Assign::$assign, $A, $B);
    };
    (
        [$($generics:tt)*] $Op:ident::$op:ident
        ($a:ident: $A:ty, $b:ident: $B:ty) -> $Output:ty $body:block
    ) => {
        impl<$($generics)*> $Op<$B> for $A {
            type Output = $Output;

            #[inline(always)]
            fn $op(self, $b: $B) -> $Output {
                let $a = self;
                $body
            }
        }

        impl<$($generics)*> $Op<$B> for &$A {
            type Output = $Output;

            #[inline(always)]
            fn $op(self, other: $B) -> $Output {
                $Op::$op(*self, other)
            }
        }

        impl<$($generics)*> $Op<&$B> for $A {
            type Output = $Output;

            #[inline(always)]
            fn $op(self, other: &$B) -> $Output {
                $Op::$op(self, *other)
            }
        }

        impl<$($generics)*> $Op<&$B> for &$A {
            type Output = $Output;

            #[inline(always)]
            fn $op(self, other: &$B) -> $Output {
                $Op::$op(*self, *other)
            }
        }
    };
    (@assign [$($generics:tt)*] $Op:ident::$op:ident, $Assign:ident::$assign:ident, $A:ty, $B:ty) => {
        impl<$($generics)*> $Assign<$B> for $A {
            #[inline(always)]
            fn $assign(&mut self, other: $B) {
                *self = $Op::$op(*self, other);
            }
        }
    };
}

/// The operators of a vector space. `$entrywise!(a op b)` applies `op` to each entry or row.
macro_rules! vector_space {
    ($Tensor:ident<$($N:ident),+>, |$i:ident| $entrywise:ident, $part:tt) => {
        binary!([$(const $N: usize,)+ S: Real] Add::add, AddAssign::add_assign
            (a: $Tensor<$($N,)+ S>, b: $Tensor<$($N,)+ S>) { $entrywise!(|$i| a.0 $part + b.0 $part) });
        binary!([$(const $N: usize,)+ S: Real] Sub::sub, SubAssign::sub_assign
            (a: $Tensor<$($N,)+ S>, b: $Tensor<$($N,)+ S>) { $entrywise!(|$i| a.0 $part - b.0 $part) });
        binary!([$(const $N: usize,)+ S: Real] Mul::mul, MulAssign::mul_assign
            (a: $Tensor<$($N,)+ S>, s: S) { $entrywise!(|$i| a.0 $part * s) });
        binary!([$(const $N: usize,)+ S: Real] Div::div, DivAssign::div_assign
            (a: $Tensor<$($N,)+ S>, s: S) { $entrywise!(|$i| a.0 $part / s) });
        binary!([$(const $N: usize),+] Mul::mul(s: f64, a: $Tensor<$($N),+>) -> $Tensor<$($N),+> { a * s });

        impl<$(const $N: usize),+> Sum for $Tensor<$($N),+> {
            /// It starts from `-0.0`, as a sum of reals does.
            fn sum<I: Iterator<Item = Self>>(terms: I) -> Self {
                terms.fold(-Self::zeros(), Add::add)
            }
        }

        impl<'a, $(const $N: usize),+> Sum<&'a Self> for $Tensor<$($N),+> {
            fn sum<I: Iterator<Item = &'a Self>>(terms: I) -> Self {
                terms.copied().sum()
            }
        }

        impl<$(const $N: usize,)+ S: Real> Neg for $Tensor<$($N,)+ S> {
            type Output = Self;

            #[inline(always)]
            fn neg(self) -> Self {
                $entrywise!(|$i| -self.0 $part)
            }
        }

        impl<$(const $N: usize,)+ S: Real> Neg for &$Tensor<$($N,)+ S> {
            type Output = $Tensor<$($N,)+ S>;

            #[inline(always)]
            fn neg(self) -> Self::Output {
                -*self
            }
        }
    };
}

macro_rules! vector {
    (|$i:ident| $entry:expr) => {{
        let mut vector = SVector::<N, S>::ZERO;
        each!(N, |$i| vector.0[$i] = $entry);
        vector
    }};
}

macro_rules! matrix {
    (|$r:ident| $row:expr) => {{
        let mut matrix = SMatrix::<R, _, S>::ZERO;
        each!(R, |$r| matrix.0[$r] = $row);
        matrix
    }};
}

macro_rules! symmetric {
    (|$r:ident| $row:expr) => {{
        let mut matrix = SMatrix::<D, D, S>::ZERO;
        each!(D, |$r| matrix.0[$r] = $row);
        SymMatrix::from_upper(matrix)
    }};
}

vector_space!(SVector<N>, |i| vector, [i]);
vector_space!(SMatrix<R, C>, |r| matrix, [r]);
vector_space!(SymMatrix<D>, |r| symmetric, [r]);

binary!([const N: usize, const C: usize, S: Real] Mul::mul
    (a: SMatrix<N, C, S>, v: SVector<C, S>) -> SVector<N, S> { vector!(|r| a[r].dot(v)) });
binary!([const R: usize, const K: usize, const N: usize, S: Real] Mul::mul
    (a: SMatrix<R, K, S>, b: SMatrix<K, N, S>) -> SMatrix<R, N, S>
    { matrix!(|r| vector!(|c| sum!(K, |k| a[r][k] * b[k][c]))) });

binary!([const D: usize, S: Real] Mul::mul
    (a: SymMatrix<D, S>, v: SVector<D, S>) -> SVector<D, S> { a.0 * v });
binary!([const D: usize, const C: usize, S: Real] Mul::mul
    (a: SymMatrix<D, S>, b: SMatrix<D, C, S>) -> SMatrix<D, C, S> { a.0 * b });
binary!([const R: usize, const D: usize, S: Real] Mul::mul
    (a: SMatrix<R, D, S>, b: SymMatrix<D, S>) -> SMatrix<R, D, S> { a * b.0 });
binary!([const D: usize, S: Real] Mul::mul
    (a: SymMatrix<D, S>, b: SymMatrix<D, S>) -> SMatrix<D, D, S> { a.0 * b.0 });

binary!([const D: usize, S: Real] Add::add, AddAssign::add_assign
    (a: SMatrix<D, D, S>, b: SymMatrix<D, S>) { a + b.0 });
binary!([const D: usize, S: Real] Sub::sub, SubAssign::sub_assign
    (a: SMatrix<D, D, S>, b: SymMatrix<D, S>) { a - b.0 });
binary!([const D: usize, S: Real] Add::add
    (a: SymMatrix<D, S>, b: SMatrix<D, D, S>) -> SMatrix<D, D, S> { a.0 + b });
binary!([const D: usize, S: Real] Sub::sub
    (a: SymMatrix<D, S>, b: SMatrix<D, D, S>) -> SMatrix<D, D, S> { a.0 - b });
