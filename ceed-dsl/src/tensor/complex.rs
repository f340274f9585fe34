//! Complex numbers over any real, and the rule by which an operation on reals extends to them.
//!
//! `complex.hip` has the same for the GPU. `num-complex`'s own arithmetic asks more of its reals than dual numbers have.

use std::ops::{Add, Neg, Sub};

use num_complex::Complex;

use super::Real;

/// A real or complex number, vector or matrix.
pub trait Operand: Copy {
    /// Its real counterpart.
    type Part: Part;

    /// The real part, and the imaginary one if the type has one.
    fn parts(self) -> (Self::Part, Option<Self::Part>);
}

/// A real number, vector or matrix.
pub trait Part: Copy + Add<Output = Self> + Sub<Output = Self> + Neg<Output = Self> {
    /// Its complex counterpart.
    type Complex;
    const NOTHING: Self;

    /// `self + i im`
    fn plus_i(self, im: Self) -> Self::Complex;
}

impl<S: Real> Part for S {
    type Complex = Complex<S>;
    const NOTHING: Self = S::ZERO;

    #[inline(always)]
    fn plus_i(self, im: S) -> Complex<S> {
        Complex::new(self, im)
    }
}

impl<P: Part> Operand for P {
    type Part = P;

    #[inline(always)]
    fn parts(self) -> (P, Option<P>) {
        (self, None)
    }
}

impl<S: Real> Operand for Complex<S> {
    type Part = S;

    #[inline(always)]
    fn parts(self) -> (S, Option<S>) {
        (self.re, Some(self.im))
    }
}

/// `a + b`, where `None` is a zero that takes no arithmetic.
#[inline(always)]
pub fn sum_of<P: Part>(a: Option<P>, b: Option<P>) -> P {
    match (a, b) {
        (Some(a), Some(b)) => a + b,
        (Some(one), None) | (None, Some(one)) => one,
        (None, None) => P::NOTHING,
    }
}

/// Extends a linear function of reals.
macro_rules! linear {
    ($z:expr, |$x:ident| $value:expr) => {{
        let ($x, imaginary) = $crate::tensor::complex::Operand::parts($z);
        let real = $value;
        let $x = $crate::tensor::complex::sum_of(imaginary, None);
        $crate::tensor::complex::Part::plus_i(real, $value)
    }};
}

/// Extends a product of reals. Closures would stand between it and the SIMD loop over lanes.
macro_rules! bilinear {
    ($a:expr, $b:expr, |$x:ident, $y:ident| $value:expr) => {{
        use $crate::tensor::complex::{Operand, Part, sum_of};
        let ((a_re, a_im), (b_re, b_im)) = (Operand::parts($a), Operand::parts($b));
        macro_rules! term {
            ($first:expr, $second:expr) => {
                match ($first, $second) {
                    (Some($x), Some($y)) => Some($value),
                    _ => None,
                }
            };
        }
        let re = sum_of(term!(Some(a_re), Some(b_re)), None);
        let re = match term!(a_im, b_im) {
            Some(both) => re - both,
            None => re,
        };
        Part::plus_i(re, sum_of(term!(Some(a_re), b_im), term!(a_im, Some(b_re))))
    }};
}

pub(crate) use {bilinear, linear};

#[inline(always)]
pub fn add<P: Part>(a: impl Operand<Part = P>, b: impl Operand<Part = P>) -> P::Complex {
    let ((a_re, a_im), (b_re, b_im)) = (a.parts(), b.parts());
    (a_re + b_re).plus_i(sum_of(a_im, b_im))
}

#[inline(always)]
pub fn sub<P: Part>(a: impl Operand<Part = P>, b: impl Operand<Part = P>) -> P::Complex {
    let ((a_re, a_im), (b_re, b_im)) = (a.parts(), b.parts());
    (a_re - b_re).plus_i(sum_of(a_im, b_im.map(P::neg)))
}

#[inline(always)]
pub fn conj<P: Part>(z: impl Operand<Part = P>) -> P::Complex {
    let (re, im) = z.parts();
    re.plus_i(-sum_of(im, None))
}

#[inline(always)]
pub fn mul<S: Real>(a: impl Operand<Part = S>, b: impl Operand<Part = S>) -> Complex<S> {
    bilinear!(a, b, |x, y| x * y)
}

#[inline(always)]
pub fn div<S: Real>(a: impl Operand<Part = S>, b: Complex<S>) -> Complex<S> {
    linear!(mul(a, conj(b)), |x| x / norm_sqr(b))
}

#[inline(always)]
pub fn norm_sqr<S: Real>(z: Complex<S>) -> S {
    z.re * z.re + z.im * z.im
}

#[inline(always)]
pub fn from_polar<S: Real>(radius: S, angle: S) -> Complex<S> {
    Complex::new(radius * angle.cos(), radius * angle.sin())
}

#[inline(always)]
pub fn powi<S: Real>(z: Complex<S>, exponent: i32) -> Complex<S> {
    let mut square = if exponent < 0 { div(S::ONE, z) } else { z };
    let (mut power, mut bits) = (Complex::new(S::ONE, S::ZERO), exponent.unsigned_abs());
    while bits > 0 {
        if bits & 1 == 1 {
            power = mul(power, square);
        }
        (square, bits) = (mul(square, square), bits / 2);
    }
    power
}
