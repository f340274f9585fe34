//! The builtins of complex numbers, vectors and matrices. `complex.hip` defines them for the GPU.
#![allow(non_camel_case_types, missing_docs)]

use num_complex::Complex;

use super::builtin::*;
use super::{Real, Shared};
use crate::tensor::complex::{self as z, Part, linear};
use crate::tensor::{CMatrix, CVector, SMatrix, SVector};

macro_rules! arithmetic {
    ($($A:ty, $B:ty;)*) => {$(overloads! { _shared;
        [S: Real] add(a: $A, b: $B) -> Complex<S> = z::add(a, b);
        [S: Real] sub(a: $A, b: $B) -> Complex<S> = z::sub(a, b);
        [S: Real] mul(a: $A, b: $B) -> Complex<S> = z::mul(a, b);
    })*};
}

arithmetic! {
    Complex<S>, Complex<S>;
    Complex<S>, S;
    S, Complex<S>;
}

overloads! { _shared;
    [S: Real] pair(_to: Complex<S>, x: S, y: S) -> Complex<S> = Complex::new(x, y);
    [S: Real] imaginary_unit(_to: Complex<S>) -> Complex<S> = Complex::new(S::ZERO, S::ONE);
    [S: Real] from_polar(_to: Complex<S>, radius: S, angle: S) -> Complex<S> = z::from_polar(radius, angle);
    [S: Real] cis(_to: Complex<S>, angle: S) -> Complex<S> = z::from_polar(S::ONE, angle);
    [S: Real] convert(_to: Complex<S>, x: S) -> Complex<S> = Complex::new(x, S::ZERO);
    [S: Real] convert(_to: Complex<S>, same: Complex<S>) -> Complex<S> = same;

    [S: Real] div(a: Complex<S>, b: Complex<S>) -> Complex<S> = z::div(a, b);
    [S: Real] div(a: S, b: Complex<S>) -> Complex<S> = z::div(a, b);
    [S: Real] div(a: Complex<S>, b: S) -> Complex<S> = linear!(a, |x| x / b);
    [S: Real] neg(a: Complex<S>) -> Complex<S> = linear!(a, |x| -x);
    [S: Real] eq(a: Complex<S>, b: Complex<S>) -> bool = a == b;
    [S: Real] ne(a: Complex<S>, b: Complex<S>) -> bool = a != b;

    [S: Real] conj(a: Complex<S>) -> Complex<S> = z::conj(a);
    [S: Real] inv(a: Complex<S>) -> Complex<S> = z::div(S::ONE, a);
    [S: Real] norm(a: Complex<S>) -> S = a.re.hypot(a.im);
    [S: Real] norm_sqr(a: Complex<S>) -> S = z::norm_sqr(a);
    [S: Real] arg(a: Complex<S>) -> S = a.im.atan2(a.re);
    [S: Real] exp(a: Complex<S>) -> Complex<S> = z::from_polar(a.re.exp(), a.im);
    [S: Real] ln(a: Complex<S>) -> Complex<S> = Complex::new(a.re.hypot(a.im).ln(), a.im.atan2(a.re));
    [S: Real] sqrt(a: Complex<S>) -> Complex<S> =
        z::from_polar(a.re.hypot(a.im).sqrt(), a.im.atan2(a.re) * S::constant(0.5));
    [S: Real] powf(a: Complex<S>, exponent: S) -> Complex<S> =
        z::from_polar(a.re.hypot(a.im).powf(exponent), a.im.atan2(a.re) * exponent);
    [S: Real] powi(a: Complex<S>, exponent: i32) -> Complex<S> = z::powi(a, exponent);
    [S: Real] sin(a: Complex<S>) -> Complex<S> = Complex::new(a.re.sin() * a.im.cosh(), a.re.cos() * a.im.sinh());
    [S: Real] cos(a: Complex<S>) -> Complex<S> = Complex::new(a.re.cos() * a.im.cosh(), -a.re.sin() * a.im.sinh());
    [S: Real] sinh(a: Complex<S>) -> Complex<S> = Complex::new(a.re.sinh() * a.im.cos(), a.re.cosh() * a.im.sin());
    [S: Real] cosh(a: Complex<S>) -> Complex<S> = Complex::new(a.re.cosh() * a.im.cos(), a.re.sinh() * a.im.sin());
}

/// `$Z` is a complex tensor, and `$X` the real one of its size.
macro_rules! tensor_functions {
    ($generics:tt $Z:ty, $X:ty) => {
        overloads! { _shared;
            $generics zeros(zero: $Z) -> $Z = zero;
            $generics convert(_to: $Z, same: $Z) -> $Z = same;
            $generics convert(_to: $Z, real: $X) -> $Z = real.plus_i(<$X>::ZERO);
            $generics add(a: $Z, b: $Z) -> $Z = a + b;
            $generics add(a: $Z, b: $X) -> $Z = a + b;
            $generics sub(a: $Z, b: $Z) -> $Z = a - b;
            $generics sub(a: $Z, b: $X) -> $Z = a - b;
            $generics neg(a: $Z) -> $Z = -a;
            $generics mul(a: $Z, s: S) -> $Z = a * s;
            $generics mul(s: S, a: $Z) -> $Z = a * s;
            $generics mul(a: $Z, s: Complex<S>) -> $Z = a * s;
            $generics mul(s: Complex<S>, a: $Z) -> $Z = s * a;
            $generics mul(s: Complex<S>, a: $X) -> $Z = s * a;
            $generics div(a: $Z, s: S) -> $Z = a / s;
            $generics div(a: $Z, s: Complex<S>) -> $Z = a / s;
            $generics re(a: $Z) -> $X = a.re();
            $generics im(a: $Z) -> $X = a.im();
            $generics conj(a: $Z) -> $Z = a.conj();
            $generics norm(a: $Z) -> S = a.norm();
            $generics norm_squared(a: $Z) -> S = a.norm_squared();
        }
    };
}

tensor_functions!([const N: usize, S: Real] CVector<N, S>, SVector<N, S>);
tensor_functions!([const R: usize, const C: usize, S: Real] CMatrix<R, C, S>, SMatrix<R, C, S>);

/// With a real or a complex second operand.
macro_rules! products {
    ($($Vector:ident $Matrix:ident;)*) => {$(overloads! { _shared;
        [const N: usize, S: Real] dot(a: CVector<N, S>, b: $Vector<N, S>) -> Complex<S> = a.dot(b);
        [S: Real] cross(a: CVector<3, S>, b: $Vector<3, S>) -> CVector<3, S> = a.cross(b);
        [const R: usize, const C: usize, S: Real]
            outer(a: CVector<R, S>, b: $Vector<C, S>) -> CMatrix<R, C, S> = a.outer(b);
        [const R: usize, const C: usize, S: Real]
            ddot(a: CMatrix<R, C, S>, b: $Matrix<R, C, S>) -> Complex<S> = a.ddot(b);
        [const R: usize, const C: usize, S: Real] mul(a: CMatrix<R, C, S>, b: $Vector<C, S>) -> CVector<R, S> = a * b;
        [const R: usize, const K: usize, const C: usize, S: Real]
            mul(a: CMatrix<R, K, S>, b: $Matrix<K, C, S>) -> CMatrix<R, C, S> = a * b;
    })*};
}

products! {
    CVector CMatrix;
    SVector SMatrix;
}

overloads! { _shared;
    [const R: usize, const C: usize, S: Real] mul(a: SMatrix<R, C, S>, b: CVector<C, S>) -> CVector<R, S> = a * b;
    [const R: usize, const K: usize, const C: usize, S: Real]
        mul(a: SMatrix<R, K, S>, b: CMatrix<K, C, S>) -> CMatrix<R, C, S> = a * b;
    [const R: usize, const C: usize, S: Real] transpose(a: CMatrix<R, C, S>) -> CMatrix<C, R, S> = a.transpose();
    [const D: usize, S: Real] trace(a: CMatrix<D, D, S>) -> Complex<S> = a.trace();
    [const D: usize, S: Real] det(a: CMatrix<D, D, S>) -> Complex<S> = a.det();
    [const D: usize, S: Real] inverse(a: CMatrix<D, D, S>) -> CMatrix<D, D, S> = a.inverse();

    [const D: usize, S: Real]
        identity(_to: CMatrix<D, D, S>) -> CMatrix<D, D, S> = SMatrix::<D, D, S>::IDENTITY.plus_i(SMatrix::ZERO);
    [const D: usize, S: Real]
        from_diagonal(_to: CMatrix<D, D, S>, d: CVector<D, S>) -> CMatrix<D, D, S> = CMatrix::with_diagonal(d);
    [const D: usize, S: Real]
        from_diagonal(_to: CMatrix<D, D, S>, d: [Complex<S>; D]) -> CMatrix<D, D, S> = CMatrix::with_diagonal(CVector(d));
    [const D: usize, S: Real] from_diagonal(_to: CMatrix<D, D, S>, d: SVector<D, S>) -> CMatrix<D, D, S> =
        CMatrix::with_diagonal(d.plus_i(SVector::ZERO));
    [const N: usize, S: Real] new(_to: CVector<N, S>, a: [Complex<S>; N]) -> CVector<N, S> = CVector(a);
    [const N: usize, S: Real] convert(_to: CVector<N, S>, a: [Complex<S>; N]) -> CVector<N, S> = CVector(a);
    [const N: usize, S: Real] convert(_to: [Complex<S>; N], a: CVector<N, S>) -> [Complex<S>; N] = a.0;
    [const R: usize, const C: usize, S: Real]
        new(_to: CMatrix<R, C, S>, a: [[Complex<S>; C]; R]) -> CMatrix<R, C, S> = CMatrix::from_rows(a);
    [const R: usize, const C: usize, S: Real]
        convert(_to: CMatrix<R, C, S>, a: [[Complex<S>; C]; R]) -> CMatrix<R, C, S> = CMatrix::from_rows(a);
}
