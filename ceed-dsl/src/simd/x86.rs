//! AVX2 and AVX-512.

use std::arch::x86_64::*;

use super::{MAX_LANES, Simd};

macro_rules! instruction_set {
    (
        $name:ident($($feature:tt),*): $register:ty, $splat:ident, $transpose:ident, $join:ident, $split:ident;
        $low:ident, $high:ident, $and:ident, $xor:ident;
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
            unsafe fn assumed() -> Self {
                Self(())
            }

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

            #[inline(always)]
            fn times_sign(self, a: $register, sign: $register) -> $register {
                // SAFETY: only `detect` makes a `Self`.
                unsafe { $xor(a, $and(sign, $splat(-0.0))) }
            }

            #[inline(always)]
            fn transpose(self, square: &mut [$register; MAX_LANES]) {
                // SAFETY: only `detect` makes a `Self`.
                unsafe { $transpose(square) }
            }

            #[inline(always)]
            unsafe fn read_pairs(self, addresses: &[*mut f64; MAX_LANES]) -> [$register; 2] {
                // SAFETY: the caller's promise, and only `detect` makes a `Self`.
                unsafe {
                    let (even, odd) = ($join(&addresses[0..]), $join(&addresses[1..]));
                    [$low(even, odd), $high(even, odd)]
                }
            }

            #[inline(always)]
            unsafe fn add_pairs(self, addresses: &[*mut f64; MAX_LANES], [first, second]: [$register; 2]) {
                // SAFETY: the caller's promise, and only `detect` makes a `Self`.
                unsafe {
                    let pairs = [$split($low(first, second)), $split($high(first, second))];
                    for lane in 0..Self::LANES {
                        _mm_storeu_pd(addresses[lane], _mm_add_pd(_mm_loadu_pd(addresses[lane]), pairs[lane % 2][lane / 2]));
                    }
                }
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
    Avx2("avx2", "fma"): __m256d, _mm256_set1_pd, transpose_4, join_2, split_2;
    _mm256_unpacklo_pd, _mm256_unpackhi_pd, _mm256_and_pd, _mm256_xor_pd;
    add(a, b) = _mm256_add_pd;
    sub(a, b) = _mm256_sub_pd;
    mul(a, b) = _mm256_mul_pd;
    div(a, b) = _mm256_div_pd;
    max(a, b) = _mm256_max_pd;
    sqrt(a) = _mm256_sqrt_pd;
    mul_add(a, b, c) = _mm256_fmadd_pd;
}

instruction_set! {
    Avx512("avx512f", "avx512dq", "avx512vl"): __m512d, _mm512_set1_pd, transpose_8, join_4, split_4;
    _mm512_unpacklo_pd, _mm512_unpackhi_pd, _mm512_and_pd, _mm512_xor_pd;
    add(a, b) = _mm512_add_pd;
    sub(a, b) = _mm512_sub_pd;
    mul(a, b) = _mm512_mul_pd;
    div(a, b) = _mm512_div_pd;
    max(a, b) = _mm512_max_pd;
    sqrt(a) = _mm512_sqrt_pd;
    mul_add(a, b, c) = _mm512_fmadd_pd;
}

/// The pairs at every other address.
///
/// # Safety
/// The CPU must have AVX2, and the pairs be readable.
#[inline(always)]
unsafe fn join_2(addresses: &[*mut f64]) -> __m256d {
    // SAFETY: the caller's promise.
    unsafe { _mm256_loadu2_m128d(addresses[2], addresses[0]) }
}

/// # Safety
/// The same with AVX-512.
#[inline(always)]
unsafe fn join_4(addresses: &[*mut f64]) -> __m512d {
    // SAFETY: the caller's promise.
    unsafe { _mm512_insertf64x4::<1>(_mm512_castpd256_pd512(join_2(addresses)), join_2(&addresses[4..])) }
}

#[inline(always)]
fn split_2(register: __m256d) -> [__m128d; 2] {
    // SAFETY: both are four reals.
    unsafe { std::mem::transmute(register) }
}

#[inline(always)]
fn split_4(register: __m512d) -> [__m128d; 4] {
    // SAFETY: both are eight reals.
    unsafe { std::mem::transmute(register) }
}

/// # Safety
/// The CPU must have AVX2.
#[inline(always)]
unsafe fn transpose_4([a, b, c, d, ..]: &mut [__m256d; MAX_LANES]) {
    // SAFETY: the caller's promise.
    unsafe {
        let evens = (_mm256_unpacklo_pd(*a, *b), _mm256_unpacklo_pd(*c, *d));
        let odds = (_mm256_unpackhi_pd(*a, *b), _mm256_unpackhi_pd(*c, *d));
        (*a, *c) = (_mm256_permute2f128_pd::<0x20>(evens.0, evens.1), _mm256_permute2f128_pd::<0x31>(evens.0, evens.1));
        (*b, *d) = (_mm256_permute2f128_pd::<0x20>(odds.0, odds.1), _mm256_permute2f128_pd::<0x31>(odds.0, odds.1));
    }
}

/// Each round interleaves the two halves of all 64 numbers, which rotates the six bits of their places by one.
///
/// # Safety
/// The CPU must have AVX-512.
#[inline(always)]
unsafe fn transpose_8(square: &mut [__m512d; MAX_LANES]) {
    // SAFETY: the caller's promise, and any eight integers are a register.
    unsafe {
        let low = std::mem::transmute::<[i64; 8], __m512i>([0, 8, 1, 9, 2, 10, 3, 11]);
        let high = std::mem::transmute::<[i64; 8], __m512i>([4, 12, 5, 13, 6, 14, 7, 15]);
        for _ in 0..3 {
            let old = *square;
            for n in 0..4 {
                square[2 * n] = _mm512_permutex2var_pd(old[n], low, old[n + 4]);
                square[2 * n + 1] = _mm512_permutex2var_pd(old[n], high, old[n + 4]);
            }
        }
    }
}
