//! The primitive types of a body, with arithmetic that wraps or faults but never panics.

use super::{Local, Real};

/// A real, an integer or a `bool`.
pub trait Primitive: Local + PartialOrd {
    /// `other as Self`
    fn cast(other: impl Primitive) -> Self;
    /// `self as f64`
    fn to_real<S: Real>(self) -> S;
    /// `self as i32`
    fn to_i32(self) -> i32;
    /// `self as usize`
    fn to_usize(self) -> usize;
}

/// A real or an integer.
pub trait Number: Primitive {
    fn add(self, other: Self) -> Self;
    fn sub(self, other: Self) -> Self;
    fn mul(self, other: Self) -> Self;
    /// None for an integer division by zero.
    fn div(self, other: Self) -> Option<Self>;
    fn rem(self, other: Self) -> Option<Self>;
    fn rem_euclid(self, other: Self) -> Option<Self>;
    fn neg(self) -> Self;
    fn abs(self) -> Self;
    fn signum(self) -> Self;
    fn min(self, other: Self) -> Self;
    fn max(self, other: Self) -> Self;
}

/// `i32` or `usize`.
#[diagnostic::on_unimplemented(message = "an operator's integers are `i32` and `usize`, not `{Self}`")]
pub trait Integer: Number {
    fn shl(self, bits: u32) -> Self;
    fn shr(self, bits: u32) -> Self;
    /// The length of `self..end`.
    fn distance(self, end: Self) -> usize;
}

impl<S: Real> Primitive for S {
    #[inline(always)]
    fn cast(other: impl Primitive) -> Self {
        other.to_real()
    }

    #[inline(always)]
    fn to_real<T: Real>(self) -> T {
        T::embed(self)
    }

    #[inline(always)]
    fn to_i32(self) -> i32 {
        self.value() as i32
    }

    #[inline(always)]
    fn to_usize(self) -> usize {
        self.value() as usize
    }
}

/// Defines methods that are inlined into the loop over lanes.
macro_rules! inlined {
    ($($name:ident($($parameter:tt)*) -> $Output:ty = $value:expr;)*) => {
        $(#[inline(always)]
        fn $name($($parameter)*) -> $Output {
            $value
        })*
    };
}

impl<S: Real> Number for S {
    inlined! {
        add(self, other: Self) -> Self = self + other;
        sub(self, other: Self) -> Self = self - other;
        mul(self, other: Self) -> Self = self * other;
        div(self, other: Self) -> Option<Self> = Some(self / other);
        rem(self, other: Self) -> Option<Self> = Some(self % other);
        rem_euclid(self, other: Self) -> Option<Self> = Some(Real::rem_euclid(self, other));
        neg(self) -> Self = -self;
        abs(self) -> Self = Real::abs(self);
        signum(self) -> Self = Real::signum(self);
        min(self, other: Self) -> Self = Real::min(self, other);
        max(self, other: Self) -> Self = Real::max(self, other);
    }
}

macro_rules! integer {
    ($T:ty, $to:ident) => {
        impl Primitive for $T {
            #[inline(always)]
            fn to_real<S: Real>(self) -> S {
                S::constant(self as f64)
            }

            inlined! {
                cast(other: impl Primitive) -> Self = other.$to();
                to_i32(self) -> i32 = self as i32;
                to_usize(self) -> usize = self as usize;
            }
        }

        impl Number for $T {
            inlined! {
                add(self, other: Self) -> Self = self.wrapping_add(other);
                sub(self, other: Self) -> Self = self.wrapping_sub(other);
                mul(self, other: Self) -> Self = self.wrapping_mul(other);
                div(self, other: Self) -> Option<Self> =
                    if other == 0 { None } else { Some(self.wrapping_div(other)) };
                rem(self, other: Self) -> Option<Self> =
                    if other == 0 { None } else { Some(self.wrapping_rem(other)) };
                rem_euclid(self, other: Self) -> Option<Self> =
                    if other == 0 { None } else { Some(self.wrapping_rem_euclid(other)) };
                neg(self) -> Self = self.wrapping_neg();
                abs(self) -> Self = self.abs_diff(0) as Self;
                signum(self) -> Self = Ord::cmp(&self, &0) as Self;
                min(self, other: Self) -> Self = Ord::min(self, other);
                max(self, other: Self) -> Self = Ord::max(self, other);
            }
        }

        impl Integer for $T {
            inlined! {
                shl(self, bits: u32) -> Self = self.wrapping_shl(bits);
                shr(self, bits: u32) -> Self = self.wrapping_shr(bits);
                distance(self, end: Self) -> usize =
                    if self < end { self.abs_diff(end) as usize } else { 0 };
            }
        }
    };
}

integer!(i32, to_i32);
integer!(usize, to_usize);

impl Primitive for bool {
    #[inline(always)]
    fn to_real<S: Real>(self) -> S {
        if self { S::ONE } else { S::ZERO }
    }

    inlined! {
        cast(other: impl Primitive) -> Self = other.to_usize() != 0;
        to_i32(self) -> i32 = self.into();
        to_usize(self) -> usize = self.into();
    }
}
