//! Registers of reals at the widths that the CPU engine uses, chosen at run time.
//!
//! The general SIMD crates would take a third of a user's first build, for these few operations.

mod instruction_set;
mod portable;
mod wide;
#[cfg(target_arch = "x86_64")]
mod x86;

pub use instruction_set::Simd;
pub(crate) use portable::Portable;
pub(crate) use wide::{Repeated, Wide};
#[cfg(target_arch = "x86_64")]
pub(crate) use x86::{Avx2, Avx512};

/// The reals in the widest register.
pub(crate) const MAX_LANES: usize = 8;

#[derive(Clone, Copy)]
pub(crate) enum Arch {
    Portable(Portable),
    #[cfg(target_arch = "x86_64")]
    Avx2(Avx2),
    #[cfg(target_arch = "x86_64")]
    Avx512(Avx512),
}

impl Arch {
    /// Those that this CPU has, widest first.
    pub fn available() -> impl Iterator<Item = Self> {
        let candidates = [
            #[cfg(target_arch = "x86_64")]
            Avx512::detect().map(Self::Avx512),
            #[cfg(target_arch = "x86_64")]
            Avx2::detect().map(Self::Avx2),
            Some(Self::Portable(Portable)),
        ];
        candidates.into_iter().flatten()
    }

    pub fn widest() -> Self {
        Self::available().next().unwrap_or(Self::Portable(Portable))
    }

    pub fn lanes(self) -> usize {
        for_arch!(self, |simd| lanes_of(simd))
    }

    /// Whether it is not [only a fallback](Simd::IS_FALLBACK).
    pub fn has_fixed_loops(self) -> bool {
        !matches!(self, Self::Portable(_)) || !Portable::IS_FALLBACK
    }
}

#[inline(always)]
pub(crate) fn lanes_of<S: Simd>(_: S) -> usize {
    S::LANES
}

/// Evaluates `$body` with `$simd` as the token of `$arch`.
macro_rules! for_arch {
    ($arch:expr, |$simd:ident| $body:expr) => {
        match $arch {
            $crate::simd::Arch::Portable($simd) => $body,
            #[cfg(target_arch = "x86_64")]
            $crate::simd::Arch::Avx2($simd) => $body,
            #[cfg(target_arch = "x86_64")]
            $crate::simd::Arch::Avx512($simd) => $body,
        }
    };
}
pub(crate) use for_arch;

/// Runs `$body` compiled for the instruction set of `$arch`, whose token is `$simd`.
///
/// Only what is inlined into the body has that instruction set, hence `#[inline(always)]` on every
/// function over [`Wide`], and plain loops in place of closures.
macro_rules! with_simd {
    ($arch:expr, |$simd:ident| $body:expr) => {
        $crate::simd::for_arch!($arch, |$simd| $crate::simd::Simd::run(
            $simd,
            &mut [],
            #[inline(always)]
            move |_| $body
        ))
    };
}
pub(crate) use with_simd;

/// The same number, of which the compiler knows nothing. That keeps it from unrolling a loop of a few turns.
#[inline(always)]
pub(crate) fn opaque(number: usize) -> usize {
    #[cfg(target_arch = "x86_64")]
    {
        let same;
        // SAFETY: it does nothing.
        unsafe { std::arch::asm!("/* {} */", inout(reg) number => same, options(nomem, nostack, preserves_flags)) };
        same
    }
    #[cfg(not(target_arch = "x86_64"))]
    number
}

/// Asks for the cache line at `address` to be brought into the second-level cache.
#[inline(always)]
pub(crate) fn prefetch(address: *const f64) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: every x86-64 CPU has the instruction, and it reads nothing.
    unsafe {
        std::arch::x86_64::_mm_prefetch::<{ std::arch::x86_64::_MM_HINT_T1 }>(address.cast());
    }
    #[cfg(not(target_arch = "x86_64"))]
    let _ = address;
}
