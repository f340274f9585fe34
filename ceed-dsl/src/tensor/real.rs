//! The scalar that stands for `f64` in a translated body.
//!
//! Each derivative that is being taken adds a *slot* for a tangent. Slots are numbered from the outermost derivative on:
//! `linearize` has slot 0, and a `gradient` in it the next. A tangent has tangents of its own in the earlier slots.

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
            const NUM_SLOTS: usize;
            /// A bit for each slot that belongs to a `gradient`.
            const GRADIENT_SLOTS: u32;

            /// A number that depends on nothing.
            fn constant(value: f64) -> Self;
            /// The number without what it carries.
            fn value(self) -> f64;
            /// Another value with the same tangents.
            fn with_value(self, value: f64) -> Self;
            /// A number of this type, or of one with fewer slots, with all that it carries.
            fn embed(number: impl Real) -> Self;
            /// `if condition { yes } else { no }`. With no branch, a gradient takes far less time to compile.
            fn select(condition: bool, yes: Self, no: Self) -> Self;
            /// Zero if the condition holds. Unlike a choice between two numbers, this leaves the slots known to the compiler.
            fn zero_if(self, condition: bool) -> Self;
            /// A bit for each slot in which it varies.
            fn slots(self) -> u32;
            /// The number without this slot and the later ones.
            fn before(self, slot: usize) -> Self;
            /// Its derivative in the slot, which carries only the earlier slots.
            fn tangent(self, slot: usize) -> Self;
            /// The number with this derivative in the slot, and without the later slots.
            fn with_tangent(self, slot: usize, tangent: Self) -> Self;
            fn powi(self, exponent: i32) -> Self;
            $(fn $name(self $(, $argument: Self)*) -> Self;)*
        }

        impl Real for f64 {
            const ZERO: Self = 0.0;
            const ONE: Self = 1.0;
            const NUM_SLOTS: usize = 0;
            const GRADIENT_SLOTS: u32 = 0;

            #[inline(always)]
            fn constant(value: f64) -> Self {
                value
            }

            #[inline(always)]
            fn value(self) -> f64 {
                self
            }

            #[inline(always)]
            fn with_value(self, value: f64) -> Self {
                value
            }

            #[inline(always)]
            fn embed(number: impl Real) -> Self {
                number.value()
            }

            #[inline(always)]
            fn select(condition: bool, yes: Self, no: Self) -> Self {
                if condition { yes } else { no }
            }

            #[inline(always)]
            fn zero_if(self, condition: bool) -> Self {
                if condition { 0.0 } else { self }
            }

            #[inline(always)]
            fn slots(self) -> u32 {
                0
            }

            #[inline(always)]
            fn before(self, _: usize) -> Self {
                self
            }

            #[inline(always)]
            fn tangent(self, _: usize) -> Self {
                0.0
            }

            #[inline(always)]
            fn with_tangent(self, _: usize, _: Self) -> Self {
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
