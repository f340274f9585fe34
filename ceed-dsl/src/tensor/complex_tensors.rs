//! Complex vectors and matrices.
//!
//! They are types of their own, since a second choice of entries would leave `SVector::zeros()` and the like ambiguous.

use std::ops::{Add, AddAssign, Div, DivAssign, Index, IndexMut, Mul, MulAssign, Neg, Sub, SubAssign};

use num_complex::{Complex, Complex64};

use super::complex::{self, Operand, Part, bilinear, linear};
use super::{Real, SMatrix, SVector, tabulate};

/// A column vector of `N` complex numbers, indexed as `v[i]`. Products conjugate nothing.
///
/// ```
/// use ceed_dsl::{CVector, Complex64, SVector};
///
/// let v: CVector<2> = Complex64::new(0.0, 1.0) * SVector::new([3.0, 4.0]);
/// assert_eq!((v.dot(v).re, v.conj().dot(v).re, v.norm()), (-25.0, 25.0, 5.0));
/// ```
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct CVector<const N: usize, S = f64>(pub(crate) [Complex<S>; N]);

/// A complex matrix of `R` rows and `C` columns, indexed as `m[r][c]`. `m[r]` is a row, and `*` is the matrix product.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct CMatrix<const R: usize, const C: usize, S = f64>(pub(crate) [CVector<C, S>; R]);

impl<const N: usize> CVector<N> {
    /// The vector with these entries.
    #[inline(always)]
    pub const fn new(entries: [Complex64; N]) -> Self {
        Self(entries)
    }

    /// The zero vector.
    #[inline(always)]
    pub const fn zeros() -> Self {
        Self::ZERO
    }

    /// The vector whose entry `i` is `entry(i)`.
    #[inline(always)]
    pub fn from_fn(entry: impl FnMut(usize) -> Complex64) -> Self {
        Self(std::array::from_fn(entry))
    }
}

impl<const R: usize, const C: usize> CMatrix<R, C> {
    /// The matrix with these rows.
    #[inline(always)]
    pub fn new(rows: [[Complex64; C]; R]) -> Self {
        Self::from_rows(rows)
    }

    /// The zero matrix.
    #[inline(always)]
    pub const fn zeros() -> Self {
        Self::ZERO
    }

    /// The matrix whose entry `[r][c]` is `entry(r, c)`, filled row by row.
    #[inline(always)]
    pub fn from_fn(mut entry: impl FnMut(usize, usize) -> Complex64) -> Self {
        Self(std::array::from_fn(|r| CVector::from_fn(|c| entry(r, c))))
    }
}

impl<const D: usize> CMatrix<D, D> {
    /// The identity matrix.
    #[inline(always)]
    pub fn identity() -> Self {
        SMatrix::identity().into()
    }

    /// The matrix with this diagonal, which is an array or a vector.
    #[inline(always)]
    pub fn from_diagonal(diagonal: impl Into<CVector<D>>) -> Self {
        Self::with_diagonal(diagonal.into())
    }
}

impl<const N: usize, S: Real> CVector<N, S> {
    pub(crate) const ZERO: Self = Self([Complex::new(S::ZERO, S::ZERO); N]);

    /// The real parts.
    #[inline(always)]
    pub fn re(self) -> SVector<N, S> {
        SVector(tabulate!(S::ZERO; N, |i| self[i].re))
    }

    /// The imaginary parts.
    #[inline(always)]
    pub fn im(self) -> SVector<N, S> {
        SVector(tabulate!(S::ZERO; N, |i| self[i].im))
    }

    /// The sum of the products with the entries of a real or complex vector. Neither is conjugated.
    #[inline(always)]
    pub fn dot(self, other: impl Operand<Part = SVector<N, S>>) -> Complex<S> {
        bilinear!(self, other, |a, b| a.dot(b))
    }

    /// The matrix whose entry `[r][c]` is `self[r] * other[c]`, for a real or complex vector.
    #[inline(always)]
    pub fn outer<const C: usize>(self, other: impl Operand<Part = SVector<C, S>>) -> CMatrix<N, C, S> {
        bilinear!(self, other, |a, b| a.outer(b))
    }
}

impl<S: Real> CVector<3, S> {
    /// The cross product with a real or complex vector.
    #[inline(always)]
    pub fn cross(self, other: impl Operand<Part = SVector<3, S>>) -> Self {
        bilinear!(self, other, |a, b| a.cross(b))
    }
}

impl<const R: usize, const C: usize, S: Real> CMatrix<R, C, S> {
    pub(crate) const ZERO: Self = Self([CVector::ZERO; R]);

    #[inline(always)]
    pub(crate) fn from_rows(rows: [[Complex<S>; C]; R]) -> Self {
        Self(tabulate!(CVector::ZERO; R, |r| CVector(rows[r])))
    }

    /// The real parts.
    #[inline(always)]
    pub fn re(self) -> SMatrix<R, C, S> {
        SMatrix(tabulate!(SVector::ZERO; R, |r| self[r].re()))
    }

    /// The imaginary parts.
    #[inline(always)]
    pub fn im(self) -> SMatrix<R, C, S> {
        SMatrix(tabulate!(SVector::ZERO; R, |r| self[r].im()))
    }

    /// The transpose, not conjugated.
    #[inline(always)]
    pub fn transpose(self) -> CMatrix<C, R, S> {
        linear!(self, |a| a.transpose())
    }

    /// The double contraction with a real or complex matrix. Neither is conjugated.
    #[inline(always)]
    pub fn ddot(self, other: impl Operand<Part = SMatrix<R, C, S>>) -> Complex<S> {
        bilinear!(self, other, |a, b| a.ddot(b))
    }
}

impl<const D: usize, S: Real> CMatrix<D, D, S> {
    #[inline(always)]
    pub(crate) fn with_diagonal(diagonal: CVector<D, S>) -> Self {
        linear!(diagonal, |a| SMatrix::with_diagonal(a))
    }

    /// The sum of the diagonal.
    #[inline(always)]
    pub fn trace(self) -> Complex<S> {
        linear!(self, |a| a.trace())
    }

    /// The determinant, up to 3 by 3.
    #[inline(always)]
    pub fn det(self) -> Complex<S> {
        self[0].dot(self.cofactors()[0])
    }

    /// The inverse, up to 3 by 3. That of a singular matrix has infinite or NaN entries.
    #[inline(always)]
    pub fn inverse(self) -> Self {
        self.cofactors().transpose() / self.det()
    }

    #[inline(always)]
    fn cofactors(self) -> Self {
        const { assert!(D <= 3, "a complex matrix has a determinant and an inverse up to 3 by 3") };
        let mut all = Self::ZERO;
        for r in 0..D {
            for c in 0..D {
                let (r1, r2, c1, c2) = ((r + 1) % D, (r + 2) % D, (c + 1) % D, (c + 2) % D);
                all[r][c] = match D {
                    1 => Complex::new(S::ONE, S::ZERO),
                    2 if r == c => self[r1][c1],
                    2 => linear!(self[r1][c1], |a| -a),
                    _ => {
                        complex::sub(complex::mul(self[r1][c1], self[r2][c2]), complex::mul(self[r1][c2], self[r2][c1]))
                    }
                };
            }
        }
        all
    }
}

/// Implements an operator, and in place too where a second trait is named.
macro_rules! operators {
    ($(
        [$($generics:tt)*] $Op:ident::$op:ident $(, $Assign:ident::$assign:ident)?
        ($a:ident: $A:ty, $b:ident: $B:ty) -> $Output:ty = $value:expr;
    )*) => {$(
        impl<$($generics)*> $Op<$B> for $A {
            type Output = $Output;

            #[inline(always)]
            fn $op(self, $b: $B) -> $Output {
                let $a = self;
                $value
            }
        }

        operators!(@assign [$($generics)*] $op, $A, $B $(, $Assign::$assign)?);
    )*};
    (@assign $generics:tt $op:ident, $A:ty, $B:ty) => {};
    (@assign [$($generics:tt)*] $op:ident, $A:ty, $B:ty, $Assign:ident::$assign:ident) => {
        impl<$($generics)*> $Assign<$B> for $A {
            #[inline(always)]
            fn $assign(&mut self, other: $B) {
                *self = (*self).$op(other);
            }
        }
    };
}

/// What vectors and matrices have in common.
macro_rules! complex_tensor {
    ($Z:ident, $X:ident<$First:ident $(, $N:ident)*>, $Item:ty) => {
        complex_tensor!(
            @with [const $First: usize $(, const $N: usize)*], $First, $Item,
            $Z<$First $(, $N)*, S>, $X<$First $(, $N)*, S>, $Z<$First $(, $N)*>, $X<$First $(, $N)*>
        );
    };
    (@with [$($sizes:tt)*], $LEN:ident, $Item:ty, $Z:ty, $X:ty, $Z64:ty, $X64:ty) => {
        impl<$($sizes)*, S: Real> $Z {
            /// The conjugate of each entry.
            #[inline(always)]
            pub fn conj(self) -> Self {
                complex::conj(self)
            }

            /// The root of the sum of the entries' squared moduli.
            #[inline(always)]
            pub fn norm(self) -> S {
                self.norm_squared().sqrt()
            }

            /// The sum of the entries' squared moduli.
            #[inline(always)]
            pub fn norm_squared(self) -> S {
                self.re().norm_squared() + self.im().norm_squared()
            }
        }

        impl<$($sizes)*, S: Real> Operand for $Z {
            type Part = $X;

            #[inline(always)]
            fn parts(self) -> ($X, Option<$X>) {
                (self.re(), Some(self.im()))
            }
        }

        impl<$($sizes)*, S: Real> Part for $X {
            type Complex = $Z;
            const NOTHING: Self = Self::ZERO;

            #[inline(always)]
            fn plus_i(self, im: Self) -> $Z {
                let mut whole = <$Z>::ZERO;
                for i in 0..$LEN {
                    whole[i] = self[i].plus_i(im[i]);
                }
                whole
            }
        }

        impl<$($sizes)*> From<$X64> for $Z64 {
            #[inline(always)]
            fn from(real: $X64) -> Self {
                real.plus_i(<$X64>::ZERO)
            }
        }

        impl<$($sizes)*> Default for $Z64 {
            fn default() -> Self {
                Self::ZERO
            }
        }

        impl<$($sizes)*, S> Index<usize> for $Z {
            type Output = $Item;

            #[inline(always)]
            fn index(&self, i: usize) -> &$Item {
                &self.0[i]
            }
        }

        impl<$($sizes)*, S> IndexMut<usize> for $Z {
            #[inline(always)]
            fn index_mut(&mut self, i: usize) -> &mut $Item {
                &mut self.0[i]
            }
        }

        impl<$($sizes)*, S: Real> Neg for $Z {
            type Output = Self;

            #[inline(always)]
            fn neg(self) -> Self {
                linear!(self, |x| -x)
            }
        }

        // A real tensor stands on the right of these. On the left, it would leave `v += [x, y].into()` ambiguous.
        operators! {
            [$($sizes)*, S: Real] Add::add, AddAssign::add_assign (a: $Z, b: $Z) -> $Z = complex::add(a, b);
            [$($sizes)*, S: Real] Add::add, AddAssign::add_assign (a: $Z, b: $X) -> $Z = complex::add(a, b);
            [$($sizes)*, S: Real] Sub::sub, SubAssign::sub_assign (a: $Z, b: $Z) -> $Z = complex::sub(a, b);
            [$($sizes)*, S: Real] Sub::sub, SubAssign::sub_assign (a: $Z, b: $X) -> $Z = complex::sub(a, b);
            [$($sizes)*, S: Real] Mul::mul, MulAssign::mul_assign (a: $Z, s: S) -> $Z = linear!(a, |x| x * s);
            [$($sizes)*, S: Real] Div::div, DivAssign::div_assign (a: $Z, s: S) -> $Z = linear!(a, |x| x / s);
            [$($sizes)*, S: Real] Mul::mul, MulAssign::mul_assign (a: $Z, z: Complex<S>) -> $Z =
                bilinear!(a, z, |x, s| x * s);
            [$($sizes)*, S: Real] Div::div, DivAssign::div_assign (a: $Z, z: Complex<S>) -> $Z =
                Mul::mul(a, complex::div(S::ONE, z));
            [$($sizes)*] Mul::mul (s: f64, a: $Z64) -> $Z64 = a * s;
            [$($sizes)*, S: Real] Mul::mul (z: Complex<S>, a: $Z) -> $Z = a * z;
            [$($sizes)*, S: Real] Mul::mul (z: Complex<S>, a: $X) -> $Z = bilinear!(a, z, |x, s| x * s);
        }
    };
}

complex_tensor!(CVector, SVector<N>, Complex<S>);
complex_tensor!(CMatrix, SMatrix<R, C>, CVector<C, S>);

macro_rules! products {
    ($($Matrix:ident $Vector:ident $Other:ident;)*) => {$(operators! {
        [const R: usize, const C: usize, S: Real] Mul::mul
            (a: $Matrix<R, C, S>, v: $Vector<C, S>) -> CVector<R, S> = bilinear!(a, v, |a, v| a * v);
        [const R: usize, const K: usize, const C: usize, S: Real] Mul::mul
            (a: $Matrix<R, K, S>, b: $Other<K, C, S>) -> CMatrix<R, C, S> = bilinear!(a, b, |a, b| a * b);
    })*};
}

products! {
    CMatrix CVector CMatrix;
    CMatrix SVector SMatrix;
    SMatrix CVector CMatrix;
}

impl<const N: usize> From<[Complex64; N]> for CVector<N> {
    #[inline(always)]
    fn from(entries: [Complex64; N]) -> Self {
        Self(entries)
    }
}

impl<const N: usize> From<CVector<N>> for [Complex64; N] {
    #[inline(always)]
    fn from(vector: CVector<N>) -> Self {
        vector.0
    }
}
