//! What the loops ask of an instruction set.

/// An instruction set. A value of the type is proof that the CPU has it.
pub trait Simd: Copy {
    /// The reals in a register.
    const LANES: usize;
    /// Whether nearly every CPU of the target has a wider one, so that it is not worth loops of fixed length.
    const IS_FALLBACK: bool = false;
    /// The registers that there are.
    const REGISTERS: usize = if Self::LANES == 8 || cfg!(target_arch = "aarch64") { 32 } else { 16 };
    /// That many reals, and nothing else.
    type Register: Copy;

    /// # Safety
    /// The CPU must have the instruction set.
    unsafe fn assumed() -> Self;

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
    /// `a * sign`, for a sign of 1 or -1.
    #[inline(always)]
    fn times_sign(self, a: Self::Register, sign: Self::Register) -> Self::Register {
        self.mul(a, sign)
    }
    fn sqrt(self, a: Self::Register) -> Self::Register;
    /// `a * b + c`, fused where the hardware can.
    fn mul_add(self, a: Self::Register, b: Self::Register, c: Self::Register) -> Self::Register;

    /// Transposes the square of the first [`Self::LANES`] registers.
    fn transpose(self, square: &mut [Self::Register; super::MAX_LANES]);

    /// The reals at each lane's address, and those after them.
    ///
    /// # Safety
    /// They must be readable.
    unsafe fn read_pairs(self, addresses: &[*mut f64; super::MAX_LANES]) -> [Self::Register; 2];

    /// Adds to the same places, one lane after another.
    ///
    /// # Safety
    /// They must be readable and writable.
    unsafe fn add_pairs(self, addresses: &[*mut f64; super::MAX_LANES], pairs: [Self::Register; 2]);
}
