//! What the loops ask of an instruction set.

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

    /// Transposes the square of the first [`Self::LANES`] registers.
    fn transpose(self, square: &mut [Self::Register; super::MAX_LANES]);
}
