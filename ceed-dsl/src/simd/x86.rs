//! AVX2 and AVX-512.

use std::arch::x86_64::*;

use super::Simd;

macro_rules! instruction_set {
    (
        $name:ident($($feature:tt),*): $register:ty, $splat:ident;
        $($method:ident($($operand:ident),*) = $intrinsic:ident;)*
    ) => {
        #[derive(Clone, Copy)]
        pub(crate) struct $name(());

        impl $name {
            pub(super) fn detect() -> Option<Self> {
                ($(is_x86_feature_detected!($feature))&&*).then_some(Self(()))
            }
        }

        impl Simd for $name {
            const LANES: usize = size_of::<$register>() / size_of::<f64>();
            type Register = $register;

            #[inline(always)]
            fn run<R>(self, out: &mut [f64], work: impl FnOnce(&mut [f64]) -> R) -> R {
                $(#[target_feature(enable = $feature)])*
                fn enabled<R>(out: &mut [f64], work: impl FnOnce(&mut [f64]) -> R) -> R {
                    work(out)
                }
                // SAFETY: only `detect` makes a `Self`.
                unsafe { enabled(out, work) }
            }

            #[inline(always)]
            fn splat(self, value: f64) -> $register {
                // SAFETY: only `detect` makes a `Self`.
                unsafe { $splat(value) }
            }

            $(#[inline(always)]
            fn $method(self, $($operand: $register),*) -> $register {
                // SAFETY: only `detect` makes a `Self`.
                unsafe { $intrinsic($($operand),*) }
            })*
        }
    };
}

instruction_set! {
    Avx2("avx2", "fma"): __m256d, _mm256_set1_pd;
    add(a, b) = _mm256_add_pd;
    sub(a, b) = _mm256_sub_pd;
    mul(a, b) = _mm256_mul_pd;
    div(a, b) = _mm256_div_pd;
    max(a, b) = _mm256_max_pd;
    sqrt(a) = _mm256_sqrt_pd;
    mul_add(a, b, c) = _mm256_fmadd_pd;
}

instruction_set! {
    Avx512("avx512f", "avx512dq", "avx512vl"): __m512d, _mm512_set1_pd;
    add(a, b) = _mm512_add_pd;
    sub(a, b) = _mm512_sub_pd;
    mul(a, b) = _mm512_mul_pd;
    div(a, b) = _mm512_div_pd;
    max(a, b) = _mm512_max_pd;
    sqrt(a) = _mm512_sqrt_pd;
    mul_add(a, b, c) = _mm512_fmadd_pd;
}
