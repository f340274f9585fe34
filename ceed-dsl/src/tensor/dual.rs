//! Reals that carry their derivative in one direction. `dual.hip` has the same rules for the GPU.

use std::cmp::Ordering;
use std::f64::consts::{LN_2, LOG2_E, LOG10_E};
use std::ops::{Add, Div, Mul, Neg, Rem, Sub};

use super::Real;

/// A real and its tangent.
#[derive(Clone, Copy, Debug)]
pub struct Dual {
    value: f64,
    tangent: f64,
    /// Nearly always known to the compiler, which then drops the terms that `0.0 * x` would keep.
    varies: bool,
}

impl Dual {
    #[inline(always)]
    fn new(value: f64, tangent: f64, varies: bool) -> Self {
        Self { value, tangent: if varies { tangent } else { 0.0 }, varies }
    }

    /// A function of `self` with this value and slope.
    #[inline(always)]
    fn chain(self, value: f64, slope: f64) -> Self {
        Self::new(value, slope * self.tangent, self.varies)
    }

    /// A function of two numbers, each with its slope.
    #[inline(always)]
    fn chain2(value: f64, (x, by_x): (Self, f64), (y, by_y): (Self, f64)) -> Self {
        let (dx, dy) = (by_x * x.tangent, by_y * y.tangent);
        let tangent = match (x.varies, y.varies) {
            (_, false) => dx,
            (false, true) => dy,
            (true, true) => dx + dy,
        };
        Self::new(value, tangent, x.varies || y.varies)
    }

    /// This number, as a function with `slope` sees it. Where that is flat, as `exp` is at `-1 / 0`,
    /// even an infinite tangent has no effect.
    #[inline(always)]
    fn under(self, slope: f64) -> (Self, f64) {
        let tangent = if slope == 0.0 { 0.0 } else { self.tangent };
        (Self { tangent, ..self }, slope)
    }

    #[inline(always)]
    fn remainder(self, divisor: Self, rest: f64) -> Self {
        Self::chain2(rest, (self, 1.0), divisor.under(tame(((rest - self.value) / divisor.value).round())))
    }
}

/// A slope that is infinite or undefined counts as zero, so that `u * u.sqrt()` has one at zero.
#[inline(always)]
fn tame(slope: f64) -> f64 {
    if slope.is_finite() { slope } else { 0.0 }
}

macro_rules! operators {
    ($($Trait:ident $name:ident($a:ident, $b:ident) = $result:expr;)*) => {$(
        impl $Trait for Dual {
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
    Add add(x, y) = Self::chain2(x.value + y.value, (x, 1.0), (y, 1.0));
    Sub sub(x, y) = Self::chain2(x.value - y.value, (x, 1.0), (y, -1.0));
    Mul mul(x, y) = Self::chain2(x.value * y.value, (x, y.value), (y, x.value));
    Div div(x, y) = {
        let (quotient, recip) = (x.value / y.value, 1.0 / y.value);
        Self::chain2(quotient, (x, recip), y.under(-quotient * recip))
    };
    Rem rem(x, y) = x.remainder(y, x.value % y.value);
}

impl Neg for Dual {
    type Output = Self;

    #[inline(always)]
    fn neg(self) -> Self {
        self.chain(-self.value, -1.0)
    }
}

impl PartialEq for Dual {
    #[inline(always)]
    fn eq(&self, other: &Self) -> bool {
        self.value == other.value
    }
}

impl PartialOrd for Dual {
    #[inline(always)]
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        self.value.partial_cmp(&other.value)
    }
}

/// In a slope, `$x` and `$y` are the arguments and `$f` is the result.
macro_rules! rules {
    (
        $x:ident $y:ident $f:ident;
        unary { $($unary:ident: $slope:expr,)* }
        binary { $($binary:ident: $by_x:expr, $by_y:expr,)* }
        steps { $($step:ident)* }
    ) => {
        $(#[inline(always)]
        fn $unary(self) -> Self {
            let $x = self.value;
            let $f = $x.$unary();
            let (argument, slope) = self.under($slope);
            argument.chain($f, slope)
        })*
        $(#[inline(always)]
        fn $binary(self, other: Self) -> Self {
            let ($x, $y) = (self.value, other.value);
            let $f = $x.$binary($y);
            Self::chain2($f, self.under(tame($by_x)), other.under(tame($by_y)))
        })*
        $(#[inline(always)]
        fn $step(self) -> Self {
            Self::constant(self.value.$step())
        })*
    };
}

impl Real for Dual {
    const ZERO: Self = Self { value: 0.0, tangent: 0.0, varies: false };
    const ONE: Self = Self { value: 1.0, ..Self::ZERO };

    #[inline(always)]
    fn constant(value: f64) -> Self {
        Self { value, ..Self::ZERO }
    }

    #[inline(always)]
    fn value(self) -> f64 {
        self.value
    }

    #[inline(always)]
    fn tangent(self) -> Option<f64> {
        self.varies.then_some(self.tangent)
    }

    #[inline(always)]
    fn with_tangent(self, tangent: f64) -> Self {
        Self::new(self.value, tangent, true)
    }

    #[inline(always)]
    fn powi(self, exponent: i32) -> Self {
        let slope = f64::from(exponent) * self.value.powi(exponent.wrapping_sub(1));
        let (argument, slope) = self.under(tame(slope));
        argument.chain(self.value.powi(exponent), slope)
    }

    #[inline(always)]
    fn mul_add(self, factor: Self, term: Self) -> Self {
        Self::chain2(self.value.mul_add(factor.value, term.value), (self * factor, 1.0), (term, 1.0))
    }

    #[inline(always)]
    fn log(self, base: Self) -> Self {
        self.ln() / base.ln()
    }

    #[inline(always)]
    fn min(self, other: Self) -> Self {
        if other < self || self.value.is_nan() { other } else { self }
    }

    #[inline(always)]
    fn max(self, other: Self) -> Self {
        if other > self || self.value.is_nan() { other } else { self }
    }

    #[inline(always)]
    fn rem_euclid(self, divisor: Self) -> Self {
        self.remainder(divisor, self.value.rem_euclid(divisor.value))
    }

    rules! {
        x y f;
        unary {
            sqrt: tame(0.5 / f),
            cbrt: tame(1.0 / (3.0 * f * f)),
            recip: -f * f,
            exp: f,
            exp2: f * LN_2,
            exp_m1: x.exp(),
            ln: 1.0 / x,
            ln_1p: 1.0 / (1.0 + x),
            log2: LOG2_E / x,
            log10: LOG10_E / x,
            sin: x.cos(),
            cos: -x.sin(),
            tan: 1.0 + f * f,
            asin: tame(1.0 / ((1.0 - x) * (1.0 + x)).sqrt()),
            acos: tame(-1.0 / ((1.0 - x) * (1.0 + x)).sqrt()),
            atan: 1.0 / (1.0 + x * x),
            to_degrees: 1.0_f64.to_degrees(),
            to_radians: 1.0_f64.to_radians(),
            sinh: x.cosh(),
            cosh: x.sinh(),
            tanh: x.cosh().powi(-2),
            asinh: 1.0 / x.hypot(1.0),
            acosh: tame(1.0 / ((x - 1.0) * (x + 1.0)).sqrt()),
            atanh: 1.0 / ((1.0 - x) * (1.0 + x)),
            abs: if x == 0.0 { 0.0 } else { x.signum() },
            fract: 1.0,
        }
        binary {
            powf: y * x.powf(y - 1.0), f * x.ln(),
            hypot: x / f, y / f,
            atan2: y / x.hypot(y) / x.hypot(y), -x / x.hypot(y) / x.hypot(y),
            copysign: if x == 0.0 { 0.0 } else { x.signum() * f.signum() }, 0.0,
        }
        steps { signum floor ceil round round_ties_even trunc }
    }
}
