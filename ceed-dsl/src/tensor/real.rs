//! The scalar that stands for `f64` in a translated body.

use std::ops::{Add, Div, Mul, Neg, Rem, Sub};

macro_rules! real {
    ($($name:ident($($argument:ident),*))*) => {
        /// `f64`, or a number that carries more along with one. Each method means what `f64`'s does.
        #[allow(missing_docs)]
        pub trait Real:
            Copy
            + PartialOrd
            + Add<Output = Self>
            + Sub<Output = Self>
            + Mul<Output = Self>
            + Div<Output = Self>
            + Rem<Output = Self>
            + Neg<Output = Self>
            + 'static
        {
            const ZERO: Self;
            const ONE: Self;

            /// A number that depends on nothing.
            fn constant(value: f64) -> Self;
            /// The number without what it carries.
            fn value(self) -> f64;
            /// Its derivative, if it depends on what is being varied.
            fn tangent(self) -> Option<f64>;
            /// The same number with this derivative, if it can carry one.
            fn with_tangent(self, tangent: f64) -> Self;
            fn powi(self, exponent: i32) -> Self;
            $(fn $name(self $(, $argument: Self)*) -> Self;)*
        }

        impl Real for f64 {
            const ZERO: Self = 0.0;
            const ONE: Self = 1.0;

            #[inline(always)]
            fn constant(value: f64) -> Self {
                value
            }

            #[inline(always)]
            fn value(self) -> f64 {
                self
            }

            #[inline(always)]
            fn tangent(self) -> Option<f64> {
                None
            }

            #[inline(always)]
            fn with_tangent(self, _: f64) -> Self {
                self
            }

            #[inline(always)]
            fn powi(self, exponent: i32) -> Self {
                f64::powi(self, exponent)
            }

            $(#[inline(always)]
            fn $name(self $(, $argument: Self)*) -> Self {
                f64::$name(self $(, $argument)*)
            })*
        }
    };
}

real! {
    sqrt() cbrt() powf(exponent) hypot(other) recip() mul_add(factor, term)
    exp() exp2() exp_m1() ln() ln_1p() log2() log10() log(base)
    sin() cos() tan() asin() acos() atan() atan2(x) to_degrees() to_radians()
    sinh() cosh() tanh() asinh() acosh() atanh()
    abs() signum() copysign(sign) min(other) max(other)
    floor() ceil() round() round_ties_even() trunc() fract() rem_euclid(divisor)
}
