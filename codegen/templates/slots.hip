// What `dual.hip` asks of the number under it, for a plain one. `tensor/real.rs` explains slots.

constexpr Scalar EPSILON = IS_SINGLE ? 0x1p-23 : 0x1p-52, SQRT_EPSILON = IS_SINGLE ? 0x1.6p-12 : 0x1p-26;

INLINE Scalar WithValue(Scalar, Scalar value) { return value; }
INLINE Scalar Select(bool condition, Scalar yes, Scalar no) { return condition ? yes : no; }
INLINE Scalar ZeroIf(Scalar x, bool condition) { return condition ? 0 : x; }
INLINE u32 Slots(Scalar) { return 0; }
INLINE Scalar Earlier(Scalar x, usize) { return x; }
INLINE Scalar Slope(Scalar, usize) { return 0; }
INLINE Scalar WithSlope(Scalar x, Scalar, usize) { return x; }
INLINE Scalar Power(Scalar x, int n) { return Powi(x, i32(n)); }
