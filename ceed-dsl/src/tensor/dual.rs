//! Reals that carry their derivatives, and their arithmetic. `dual.hip` has the same for the GPU.

use std::cmp::Ordering;
use std::ops::{Add, Div, Mul, Neg, Rem, Sub};

use super::Real;

/// An `S` with a tangent in one more slot, which may be that of a `gradient`.
#[derive(Clone, Copy, Debug)]
pub struct Dual<S = f64, const IS_GRADIENT: bool = false> {
    pub(super) value: S,
    pub(super) tangent: Tangent<S>,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Tangent<S> {
    /// Zero unless it varies.
    pub slope: S,
    /// Nearly always known to the compiler, which then drops the terms that `0.0 * x` would keep.
    pub varies: bool,
}

impl<S: Real> Tangent<S> {
    pub const NONE: Self = Self { slope: S::ZERO, varies: false };

    #[inline(always)]
    pub fn of(slope: S) -> Self {
        Self { slope, varies: true }
    }

    #[inline(always)]
    pub fn times(self, factor: S) -> Self {
        Self { slope: S::select(self.varies, factor * self.slope, S::ZERO), ..self }
    }

    #[inline(always)]
    pub fn plus(self, other: Self) -> Self {
        let with_other = S::select(self.varies, self.slope + other.slope, other.slope);
        Self { slope: S::select(other.varies, with_other, self.slope), varies: self.varies | other.varies }
    }

    /// Times the slope of a function. Where that is flat, as `exp` is at `-1 / 0`, even an infinite tangent has no effect.
    #[inline(always)]
    pub fn under(self, slope: S) -> Self {
        // A slope of zero may have a derivative of its own, which a finite tangent must keep.
        let is_lost = (slope.value() == 0.0) & (S::NUM_SLOTS == 0 || !self.slope.value().is_finite());
        Self { slope: self.slope.zero_if(is_lost), ..self }.times(slope)
    }
}

impl<S: Real, const G: bool> Dual<S, G> {
    /// The number, as a constant in the new slot.
    #[inline(always)]
    pub(super) const fn of(value: S) -> Self {
        Self { value, tangent: Tangent::NONE }
    }

    /// The number with this slope in the new slot.
    #[inline(always)]
    pub(crate) fn along(value: S, slope: S) -> Self {
        Self { value, tangent: Tangent::of(slope) }
    }

    /// The number without the new slot, and its slope there.
    #[inline(always)]
    pub(crate) fn parts(self) -> (S, S) {
        (self.value, self.tangent.slope)
    }

    #[inline(always)]
    pub(super) fn remainder(self, divisor: Self, rest: S) -> Self {
        let by_divisor = tame(((rest - self.value) / divisor.value).round());
        Self { value: rest, tangent: self.tangent.plus(divisor.tangent.under(by_divisor)) }
    }
}

/// A slope that is infinite or undefined counts as zero, so that `u * u.sqrt()` has one at zero.
#[inline(always)]
pub(super) fn tame<S: Real>(slope: S) -> S {
    slope.zero_if(!slope.value().is_finite())
}

// These are small enough to be inlined by choice. They are then simplified first, which halves the time to compile a gradient.
macro_rules! operators {
    ($($Trait:ident $name:ident($a:ident, $b:ident) = $result:expr;)*) => {$(
        impl<S: Real, const G: bool> $Trait for Dual<S, G> {
            type Output = Self;

            #[inline]
            fn $name(self, $b: Self) -> Self {
                let $a = self;
                $result
            }
        }
    )*};
}

operators! {
    Add add(x, y) = Self { value: x.value + y.value, tangent: x.tangent.plus(y.tangent) };
    Sub sub(x, y) = x + -y;
    Mul mul(x, y) = Self { value: x.value * y.value, tangent: x.tangent.times(y.value).plus(y.tangent.times(x.value)) };
    Div div(x, y) = {
        let (quotient, recip) = (x.value / y.value, S::ONE / y.value);
        let by_y = -quotient * recip;
        Self { value: quotient, tangent: x.tangent.times(recip).plus(y.tangent.under(by_y)) }
    };
    Rem rem(x, y) = x.remainder(y, x.value % y.value);
}

impl<S: Real, const G: bool> Neg for Dual<S, G> {
    type Output = Self;

    #[inline]
    fn neg(self) -> Self {
        let Tangent { slope, varies } = self.tangent;
        Self { value: -self.value, tangent: Tangent { slope: S::select(varies, -slope, S::ZERO), varies } }
    }
}

impl<S: Real, const G: bool> PartialEq for Dual<S, G> {
    #[inline(always)]
    fn eq(&self, other: &Self) -> bool {
        self.value == other.value
    }
}

impl<S: Real, const G: bool> PartialOrd for Dual<S, G> {
    #[inline(always)]
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        self.value.partial_cmp(&other.value)
    }
}
