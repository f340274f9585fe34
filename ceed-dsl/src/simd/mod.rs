//! Registers of reals at the widths that the CPU engine uses, chosen at run time.
//!
//! The general SIMD crates would take a third of a user's first build, for these few operations.

mod portable;
mod wide;
#[cfg(target_arch = "x86_64")]
mod x86;

pub(crate) use portable::Portable;
pub(crate) use wide::Wide;
#[cfg(target_arch = "x86_64")]
pub(crate) use x86::{Avx2, Avx512};

/// The reals in the widest register.
pub(crate) const MAX_LANES: usize = 8;

/// An instruction set. A value of the type is proof that the CPU has it.
pub trait Simd: Copy {
    /// The reals in a register.
    const LANES: usize;
    /// That many reals, and nothing else.
    type Register: Copy;

    /// Runs `work`, compiled for this instruction set as far as it is inlined.
    ///
    /// As a parameter of a real function, `out` is known to overlap nothing that `work` reads,
    /// without which the compiler keeps scalar code scalar.
    fn run<R>(self, out: &mut [f64], work: impl FnOnce(&mut [f64]) -> R) -> R;

    fn splat(self, value: f64) -> Self::Register;
    fn add(self, a: Self::Register, b: Self::Register) -> Self::Register;
    fn sub(self, a: Self::Register, b: Self::Register) -> Self::Register;
    fn mul(self, a: Self::Register, b: Self::Register) -> Self::Register;
    fn div(self, a: Self::Register, b: Self::Register) -> Self::Register;
    fn max(self, a: Self::Register, b: Self::Register) -> Self::Register;
    fn sqrt(self, a: Self::Register) -> Self::Register;
    /// `a * b + c`, fused where the hardware can.
    fn mul_add(self, a: Self::Register, b: Self::Register, c: Self::Register) -> Self::Register;
}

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
