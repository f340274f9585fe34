//! Dual numbers as reals: their slots, and the slope of each function. `dual.hip` has the same rules for the GPU.

use std::any::Any;
use std::f64::consts::{LN_2, LOG2_E, LOG10_E};

use super::Real;
use super::dual::{Dual, Tangent, tame};

/// In a slope, `$x` and `$y` are the arguments, `$f` is the result, and `$one` is 1.
macro_rules! rules {
    (
        $x:ident $y:ident $f:ident $one:ident;
        unary { $($unary:ident: $slope:expr,)* }
        binary { $($binary:ident: $by_x:expr, $by_y:expr,)* }
        steps { $($step:ident)* }
    ) => {
        $(#[inline(always)]
        #[allow(unused_variables)]
        fn $unary(self) -> Self {
            let ($x, $one) = (self.value, S::ONE);
            let $f = $x.$unary();
            let slope = $slope;
            Self { value: $f, tangent: self.tangent.under(slope) }
        })*
        $(#[inline(always)]
        #[allow(unused_variables)]
        fn $binary(self, other: Self) -> Self {
            let ($x, $y, $one) = (self.value, other.value, S::ONE);
            let $f = $x.$binary($y);
            let (by_x, by_y) = (tame($by_x), tame($by_y));
            Self { value: $f, tangent: self.tangent.under(by_x).plus(other.tangent.under(by_y)) }
        })*
        $(#[inline(always)]
        fn $step(self) -> Self {
            Self::constant(self.value().$step())
        })*
    };
}

impl<S: Real, const G: bool> Real for Dual<S, G> {
    const ZERO: Self = Self::of(S::ZERO);
    const ONE: Self = Self::of(S::ONE);
    const NUM_SLOTS: usize = S::NUM_SLOTS + 1;
    const GRADIENT_SLOTS: u32 = S::GRADIENT_SLOTS | (G as u32) << S::NUM_SLOTS;

    #[inline(always)]
    fn constant(value: f64) -> Self {
        Self::of(S::constant(value))
    }

    #[inline(always)]
    fn value(self) -> f64 {
        self.value.value()
    }

    #[inline(always)]
    fn with_value(self, value: f64) -> Self {
        Self { value: self.value.with_value(value), ..self }
    }

    #[inline(always)]
    fn embed(number: impl Real) -> Self {
        match (&number as &dyn Any).downcast_ref() {
            Some(same) => *same,
            None => Self::of(S::embed(number)),
        }
    }

    #[inline(always)]
    fn select(condition: bool, yes: Self, no: Self) -> Self {
        let slope = S::select(condition, yes.tangent.slope, no.tangent.slope);
        let varies = condition & yes.tangent.varies | !condition & no.tangent.varies;
        Self { value: S::select(condition, yes.value, no.value), tangent: Tangent { slope, varies } }
    }

    #[inline(always)]
    fn zero_if(self, condition: bool) -> Self {
        Self {
            value: self.value.zero_if(condition),
            tangent: Tangent { slope: self.tangent.slope.zero_if(condition), ..self.tangent },
        }
    }

    #[inline(always)]
    fn slots(self) -> u32 {
        self.value.slots() | self.tangent.slope.slots() | u32::from(self.tangent.varies) << S::NUM_SLOTS
    }

    #[inline(always)]
    fn before(self, slot: usize) -> Self {
        Self::of(if slot < S::NUM_SLOTS { self.value.before(slot) } else { self.value })
    }

    #[inline(always)]
    fn tangent(self, slot: usize) -> Self {
        Self::of(if slot < S::NUM_SLOTS { self.value.tangent(slot) } else { self.tangent.slope })
    }

    #[inline(always)]
    fn with_tangent(self, slot: usize, tangent: Self) -> Self {
        match slot < S::NUM_SLOTS {
            true => Self::of(self.value.with_tangent(slot, tangent.value)),
            false => Self::along(self.value, tangent.value),
        }
    }

    #[inline(always)]
    fn powi(self, exponent: i32) -> Self {
        let slope = tame(S::constant(exponent.into()) * self.value.powi(exponent.wrapping_sub(1)));
        Self { value: self.value.powi(exponent), tangent: self.tangent.under(slope) }
    }

    #[inline(always)]
    fn mul_add(self, factor: Self, term: Self) -> Self {
        Self { value: self.value.mul_add(factor.value, term.value), ..self * factor + term }
    }

    #[inline(always)]
    fn log(self, base: Self) -> Self {
        self.ln() / base.ln()
    }

    #[inline(always)]
    fn min(self, other: Self) -> Self {
        if other < self || self.value().is_nan() { other } else { self }
    }

    #[inline(always)]
    fn max(self, other: Self) -> Self {
        if other > self || self.value().is_nan() { other } else { self }
    }

    #[inline(always)]
    fn rem_euclid(self, divisor: Self) -> Self {
        self.remainder(divisor, self.value.rem_euclid(divisor.value))
    }

    rules! {
        x y f one;
        unary {
            sqrt: tame(S::constant(0.5) / f),
            cbrt: tame(one / (S::constant(3.0) * f * f)),
            recip: -f * f,
            exp: f,
            exp2: f * S::constant(LN_2),
            exp_m1: x.exp(),
            ln: one / x,
            ln_1p: one / (one + x),
            log2: S::constant(LOG2_E) / x,
            log10: S::constant(LOG10_E) / x,
            sin: x.cos(),
            cos: -x.sin(),
            tan: one + f * f,
            asin: tame(one / ((one - x) * (one + x)).sqrt()),
            acos: tame(-one / ((one - x) * (one + x)).sqrt()),
            atan: one / (one + x * x),
            to_degrees: one.to_degrees(),
            to_radians: one.to_radians(),
            sinh: x.cosh(),
            cosh: x.sinh(),
            tanh: x.cosh().powi(-2),
            asinh: one / x.hypot(one),
            acosh: tame(one / ((x - one) * (x + one)).sqrt()),
            atanh: one / ((one - x) * (one + x)),
            abs: x.signum().zero_if(x == S::ZERO),
            fract: one,
        }
        binary {
            powf: y * x.powf(y - one), f * x.ln(),
            hypot: x / f, y / f,
            atan2: y / x.hypot(y) / x.hypot(y), -x / x.hypot(y) / x.hypot(y),
            copysign: (x.signum() * f.signum()).zero_if(x == S::ZERO), S::ZERO,
        }
        steps { signum floor ceil round round_ties_even trunc }
    }
}
