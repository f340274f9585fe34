//! Reals that carry their derivatives, and their arithmetic. `dual.hip` has the same for the GPU.

use std::cmp::Ordering;
use std::ops::{Add, Div, Mul, Neg, Rem, Sub};

use super::{Real, unrolled};

/// An `S` with one more level: its tangents in `R` by `C` directions.
#[derive(Clone, Copy, Debug)]
pub struct Dual<S = f64, const R: usize = 1, const C: usize = 1> {
    pub(crate) value: S,
    pub(crate) tangents: [[Tangent<S>; C]; R],
}

/// The derivative in one direction.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Tangent<S> {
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
        if self.varies { Self::of(factor * self.slope) } else { Self::NONE }
    }

    #[inline(always)]
    pub fn plus(self, other: Self) -> Self {
        match (self.varies, other.varies) {
            (_, false) => self,
            (false, true) => other,
            (true, true) => Self::of(self.slope + other.slope),
        }
    }

    /// Times the slope of a function. Where that is flat, as `exp` is at `-1 / 0`, even an infinite tangent has no effect.
    #[inline(always)]
    pub fn under(self, slope: S) -> Self {
        // A slope of zero may have a derivative of its own, which a finite tangent must keep.
        let is_lost = slope.value() == 0.0 && (S::NUM_SLOTS == 0 || !self.slope.value().is_finite());
        Self { slope: self.slope.zero_if(is_lost), ..self }.times(slope)
    }
}

/// The dual number with this value, and with a tangent for each direction `[r][c]`.
macro_rules! dual {
    ($value:expr, |$r:ident, $c:ident| $tangent:expr) => {{
        let mut dual = Dual::<S, R, C>::of($value);
        Dual::<S, R, C>::each_direction(
            #[inline(always)]
            |$r, $c| dual.tangents[$r][$c] = $tangent,
        );
        dual
    }};
}

pub(super) use dual;

impl<S: Real, const R: usize, const C: usize> Dual<S, R, C> {
    /// The number, as a constant in the new level.
    #[inline(always)]
    pub(crate) const fn of(value: S) -> Self {
        Self { value, tangents: [[Tangent::NONE; C]; R] }
    }

    /// The number, as the variable of direction `[r][c]`.
    #[inline(always)]
    pub fn variable(value: S, r: usize, c: usize) -> Self {
        let mut variable = Self::of(value);
        variable.tangents[r][c] = Tangent::of(S::ONE);
        variable
    }

    #[inline(always)]
    pub(crate) fn each_direction(mut step: impl FnMut(usize, usize)) {
        if const { R * C == 1 } {
            return step(0, 0);
        }
        unrolled::<R>(
            #[inline(always)]
            |r| {
                unrolled::<C>(
                    #[inline(always)]
                    |c| step(r, c),
                );
            },
        );
    }

    #[inline(always)]
    pub(super) fn remainder(self, divisor: Self, rest: S) -> Self {
        let by_divisor = tame(((rest - self.value) / divisor.value).round());
        dual!(rest, |r, c| self.tangents[r][c].plus(divisor.tangents[r][c].under(by_divisor)))
    }
}

/// A slope that is infinite or undefined counts as zero, so that `u * u.sqrt()` has one at zero.
#[inline(always)]
pub(super) fn tame<S: Real>(slope: S) -> S {
    slope.zero_if(!slope.value().is_finite())
}

macro_rules! operators {
    ($($Trait:ident $name:ident($a:ident, $b:ident) = $result:expr;)*) => {$(
        impl<S: Real, const R: usize, const C: usize> $Trait for Dual<S, R, C> {
            type Output = Self;

            #[inline(always)]
            fn $name(self, $b: Self) -> Self {
                let $a = self;
                $result
            }
        }
    )*};
}

operators! {
    Add add(x, y) = dual!(x.value + y.value, |r, c| x.tangents[r][c].plus(y.tangents[r][c]));
    Sub sub(x, y) = x + -y;
    Mul mul(x, y) = dual!(x.value * y.value, |r, c| x.tangents[r][c].times(y.value).plus(y.tangents[r][c].times(x.value)));
    Div div(x, y) = {
        let (quotient, recip) = (x.value / y.value, S::ONE / y.value);
        let by_y = -quotient * recip;
        dual!(quotient, |r, c| x.tangents[r][c].times(recip).plus(y.tangents[r][c].under(by_y)))
    };
    Rem rem(x, y) = x.remainder(y, x.value % y.value);
}

impl<S: Real, const R: usize, const C: usize> Neg for Dual<S, R, C> {
    type Output = Self;

    #[inline(always)]
    fn neg(self) -> Self {
        dual!(-self.value, |r, c| match self.tangents[r][c] {
            Tangent { slope, varies: true } => Tangent::of(-slope),
            _ => Tangent::NONE,
        })
    }
}

impl<S: Real, const R: usize, const C: usize> PartialEq for Dual<S, R, C> {
    #[inline(always)]
    fn eq(&self, other: &Self) -> bool {
        self.value == other.value
    }
}

impl<S: Real, const R: usize, const C: usize> PartialOrd for Dual<S, R, C> {
    #[inline(always)]
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        self.value.partial_cmp(&other.value)
    }
}
