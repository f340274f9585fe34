//! A SIMD register of reals, with arithmetic operators.

use std::ops::{Add, Div, Mul, Neg, Sub};

use super::{MAX_LANES, Simd};

#[derive(Clone, Copy)]
pub(crate) struct Wide<S: Simd>(S, S::Register);

impl<S: Simd> Wide<S> {
    #[inline(always)]
    pub fn splat(simd: S, value: f64) -> Self {
        Self(simd, simd.splat(value))
    }

    /// Register `n` of an array `[register][lane]`.
    #[inline(always)]
    pub fn load(simd: S, reals: &[f64], n: usize) -> Self {
        // SAFETY: the slice has one real for each lane.
        unsafe { Self::read(simd, reals[n * S::LANES..][..S::LANES].as_ptr(), 0) }
    }

    #[inline(always)]
    pub fn store(self, reals: &mut [f64], n: usize) {
        // SAFETY: the slice has one real for each lane.
        unsafe { self.write(reals[n * S::LANES..][..S::LANES].as_mut_ptr(), 0) }
    }

    /// # Safety
    /// Register `n` from `reals` on must be readable.
    #[inline(always)]
    pub unsafe fn read(simd: S, reals: *const f64, n: usize) -> Self {
        // SAFETY: the caller's promise.
        Self(simd, unsafe { reals.cast::<S::Register>().add(n).read_unaligned() })
    }

    /// # Safety
    /// Register `n` from `reals` on must be writable.
    #[inline(always)]
    pub unsafe fn write(self, reals: *mut f64, n: usize) {
        // SAFETY: the caller's promise.
        unsafe { reals.cast::<S::Register>().add(n).write_unaligned(self.1) }
    }

    /// Transposes the square of as many registers as there are lanes.
    #[inline(always)]
    pub fn transpose(simd: S, square: &mut [Self; MAX_LANES]) {
        let mut registers = [square[0].1; MAX_LANES];
        for (register, wide) in registers.iter_mut().zip(&*square) {
            *register = wide.1;
        }
        simd.transpose(&mut registers);
        for (wide, register) in square.iter_mut().zip(registers) {
            wide.1 = register;
        }
    }

    /// # Safety
    /// As for [`Simd::read_pairs`].
    #[inline(always)]
    pub unsafe fn read_pairs(simd: S, addresses: &[*mut f64; MAX_LANES]) -> [Self; 2] {
        // SAFETY: the caller's promise.
        let [first, second] = unsafe { simd.read_pairs(addresses) };
        [Self(simd, first), Self(simd, second)]
    }

    /// # Safety
    /// As for [`Simd::add_pairs`].
    #[inline(always)]
    pub unsafe fn add_pairs(addresses: &[*mut f64; MAX_LANES], [first, second]: [Self; 2]) {
        // SAFETY: the caller's promise.
        unsafe { first.0.add_pairs(addresses, [first.1, second.1]) }
    }

    /// `self * factor + term`, fused where the hardware can.
    #[inline(always)]
    pub fn mul_add(self, factor: Self, term: Self) -> Self {
        Self(self.0, self.0.mul_add(self.1, factor.1, term.1))
    }

    /// The product with 1 or -1.
    #[inline(always)]
    pub fn times_sign(self, sign: Self) -> Self {
        Self(self.0, self.0.times_sign(self.1, sign.1))
    }

    #[inline(always)]
    pub fn sqrt(self) -> Self {
        Self(self.0, self.0.sqrt(self.1))
    }

    #[inline(always)]
    pub fn abs(self) -> Self {
        Self(self.0, self.0.max(self.1, (-self).1))
    }
}

/// An entry of a table, for all lanes. AVX2 can multiply by a whole register in memory, but not by one real there.
#[derive(Clone, Copy)]
#[repr(align(32))]
pub(crate) struct Repeated([f64; 4]);

impl Repeated {
    pub fn new(value: f64) -> Self {
        Self([value; 4])
    }

    #[inline(always)]
    pub fn load<S: Simd>(&self, simd: S) -> Wide<S> {
        if S::LANES <= self.0.len() { Wide::load(simd, &self.0, 0) } else { Wide::splat(simd, self.0[0]) }
    }
}

macro_rules! operators {
    ($($trait:ident $method:ident),*) => {$(
        impl<S: Simd> $trait for Wide<S> {
            type Output = Self;

            #[inline(always)]
            fn $method(self, other: Self) -> Self {
                Self(self.0, self.0.$method(self.1, other.1))
            }
        }
    )*};
}
operators!(Add add, Sub sub, Mul mul, Div div);

impl<S: Simd> Neg for Wide<S> {
    type Output = Self;

    #[inline(always)]
    fn neg(self) -> Self {
        Self::splat(self.0, -0.0) - self
    }
}
