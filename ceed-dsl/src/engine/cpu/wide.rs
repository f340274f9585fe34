//! A SIMD register of reals, with arithmetic operators.

use std::ops::{Add, Div, Mul, Neg, Sub};

use pulp::Simd;

/// Runs `$body` compiled for the instruction set of `$arch`, whose token is `$simd`.
///
/// Only what is inlined into the body has that instruction set, hence `#[inline(always)]` on every
/// function over [`Wide`], and plain loops in place of closures.
macro_rules! with_simd {
    ($arch:expr, |$simd:ident| $body:expr) => {
        match $arch {
            #[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
            pulp::Arch::V4($simd) => pulp::Simd::vectorize(
                $simd,
                #[inline(always)]
                move || $body,
            ),
            #[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
            pulp::Arch::V3($simd) => pulp::Simd::vectorize(
                $simd,
                #[inline(always)]
                move || $body,
            ),
            #[cfg(target_arch = "aarch64")]
            pulp::Arch::Neon($simd) => pulp::Simd::vectorize(
                $simd,
                #[inline(always)]
                move || $body,
            ),
            _ => {
                let $simd = pulp::Scalar::new();
                $body
            }
        }
    };
}
pub(super) use with_simd;

#[derive(Clone, Copy)]
pub(super) struct Wide<S: Simd>(S, S::f64s);

impl<S: Simd> Wide<S> {
    #[inline(always)]
    pub fn splat(simd: S, value: f64) -> Self {
        Self(simd, simd.splat_f64s(value))
    }

    /// Register `n` of an array `[register][lane]`.
    #[inline(always)]
    pub fn load(simd: S, reals: &[f64], n: usize) -> Self {
        // SAFETY: the slice has one real for each lane.
        unsafe { Self::read(simd, reals[n * S::F64_LANES..][..S::F64_LANES].as_ptr(), 0) }
    }

    #[inline(always)]
    pub fn store(self, reals: &mut [f64], n: usize) {
        // SAFETY: the slice has one real for each lane.
        unsafe { self.write(reals[n * S::F64_LANES..][..S::F64_LANES].as_mut_ptr(), 0) }
    }

    /// # Safety
    /// Register `n` from `reals` on must be readable.
    #[inline(always)]
    pub unsafe fn read(simd: S, reals: *const f64, n: usize) -> Self {
        // SAFETY: the caller's promise.
        Self(simd, unsafe {
            reals.cast::<S::f64s>().add(n).read_unaligned()
        })
    }

    /// # Safety
    /// Register `n` from `reals` on must be writable.
    #[inline(always)]
    pub unsafe fn write(self, reals: *mut f64, n: usize) {
        // SAFETY: the caller's promise.
        unsafe { reals.cast::<S::f64s>().add(n).write_unaligned(self.1) }
    }

    /// `self * factor + term`, fused where the hardware can.
    #[inline(always)]
    pub fn mul_add(self, factor: Self, term: Self) -> Self {
        Self(self.0, self.0.mul_add_e_f64s(self.1, factor.1, term.1))
    }

    #[inline(always)]
    pub fn sqrt(self) -> Self {
        Self(self.0, self.0.sqrt_f64s(self.1))
    }

    #[inline(always)]
    pub fn abs(self) -> Self {
        Self(self.0, self.0.abs_f64s(self.1))
    }
}

macro_rules! operators {
    ($($trait:ident $method:ident $lanewise:ident),*) => {$(
        impl<S: Simd> $trait for Wide<S> {
            type Output = Self;

            #[inline(always)]
            fn $method(self, other: Self) -> Self {
                Self(self.0, self.0.$lanewise(self.1, other.1))
            }
        }
    )*};
}
operators!(Add add add_f64s, Sub sub sub_f64s, Mul mul mul_f64s, Div div div_f64s);

impl<S: Simd> Neg for Wide<S> {
    type Output = Self;

    #[inline(always)]
    fn neg(self) -> Self {
        Self(self.0, self.0.neg_f64s(self.1))
    }
}
