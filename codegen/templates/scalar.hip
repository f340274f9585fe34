// Rust's numbers. Integers wrap, casts saturate, and what would panic sets a bit of `fault`.

constexpr u32 FAULT_INDEX = 1, FAULT_DIVISION = 2, FAULT_CLAMP = 4;

struct Unit {};

// A class, because overflow of `int` is undefined.
struct i32 {
  int value;
  i32() = default;
  INLINE constexpr explicit i32(long long wide) : value((int)(u32)wide) {}
};

INLINE i32 operator+(i32 a, i32 b) { return i32((u32)a.value + (u32)b.value); }
INLINE i32 operator-(i32 a, i32 b) { return i32((u32)a.value - (u32)b.value); }
INLINE i32 operator*(i32 a, i32 b) { return i32((u32)a.value * (u32)b.value); }
INLINE i32 operator&(i32 a, i32 b) { return i32(a.value & b.value); }
INLINE i32 operator|(i32 a, i32 b) { return i32(a.value | b.value); }
INLINE i32 operator^(i32 a, i32 b) { return i32(a.value ^ b.value); }
INLINE i32 operator-(i32 a) { return i32(0) - a; }
INLINE i32 operator~(i32 a) { return i32(~a.value); }
INLINE void operator++(i32 &a) { a = a + i32(1); }
INLINE bool operator==(i32 a, i32 b) { return a.value == b.value; }
INLINE bool operator!=(i32 a, i32 b) { return a.value != b.value; }
INLINE bool operator<(i32 a, i32 b) { return a.value < b.value; }
INLINE bool operator<=(i32 a, i32 b) { return a.value <= b.value; }
INLINE bool operator>(i32 a, i32 b) { return a.value > b.value; }
INLINE bool operator>=(i32 a, i32 b) { return a.value >= b.value; }

template <class A, class B> INLINE void operator+=(A &a, B b) { a = a + b; }
template <class A, class B> INLINE void operator-=(A &a, B b) { a = a - b; }
template <class A, class B> INLINE void operator*=(A &a, B b) { a = a * b; }

// `x as T` and `T::from(x)`.
template <class T> INLINE void Assign(T &to, T x) { to = x; }
INLINE void Assign(Scalar &to, i32 x) { to = x.value; }
INLINE void Assign(Scalar &to, usize x) { to = x; }
INLINE void Assign(Scalar &to, bool x) { to = x; }
INLINE void Assign(i32 &to, Scalar x) { to = i32(x != x ? 0 : x >= Scalar(0x1p31) ? 0x7fffffff : (int)fmax(x, Scalar(-0x1p31))); }
INLINE void Assign(i32 &to, usize x) { to = i32((u32)x); }
INLINE void Assign(i32 &to, bool x) { to = i32(x); }
INLINE void Assign(usize &to, Scalar x) { to = x >= Scalar(0x1p64) ? ~0ull : x > 0 ? (usize)x : 0; }
INLINE void Assign(usize &to, i32 x) { to = x.value; }
INLINE void Assign(usize &to, bool x) { to = x; }
template <class To, class From> INLINE To As(From x) { To to; Assign(to, x); return to; }

INLINE Scalar FromBits(usize bits) {
  union { usize bits; double real; } both = {bits};
  return both.real;
}

// The test of a `while` or a `loop`. C++ may assume that a loop without a side effect ends, and Rust
// may not. The empty statement counts as one, and takes no instruction.
INLINE bool MayRepeat(u32 fault) {
  asm volatile("");
  return !fault;
}

// Plain Rust would not reach an assertion after another fault.
INLINE void Fail(u32 &fault, u32 assertion) { fault = fault ? fault : assertion; }

// What a pattern compares: the variant of an enum, or else the value itself.
template <class T> INLINE auto Variant(T x, int) -> decltype(x.variant) { return x.variant; }
template <class T> INLINE T Variant(T x, long) { return x; }

INLINE usize Within(u32 &fault, usize index, usize len) {
  if (index < len) return index;
  fault |= FAULT_INDEX;
  return 0;
}

template <class T> INLINE bool IsZeroDivisor(u32 &fault, T b) {
  if (b == T(0)) fault |= FAULT_DIVISION;
  return b == T(0);
}
INLINE usize Divide(u32 &fault, usize a, usize b) { return IsZeroDivisor(fault, b) ? 0 : a / b; }
INLINE i32 Divide(u32 &fault, i32 a, i32 b) {
  return IsZeroDivisor(fault, b) ? b : b.value == -1 ? -a : i32(a.value / b.value);
}
template <class T> INLINE T Rem(u32 &fault, T a, T b) { return IsZeroDivisor(fault, b) ? b : a - Divide(fault, a, b) * b; }
INLINE Scalar Rem(u32 &, Scalar a, Scalar b) { return fmod(a, b); }

template <class T> INLINE T BitAnd(T a, T b) { return a & b; }
template <class T> INLINE T BitOr(T a, T b) { return a | b; }
template <class T> INLINE T BitXor(T a, T b) { return a ^ b; }
template <class T> INLINE usize Shl(usize a, T bits) { return a << (As<usize>(bits) & 63); }
template <class T> INLINE usize Shr(usize a, T bits) { return a >> (As<usize>(bits) & 63); }
template <class T> INLINE i32 Shl(i32 a, T bits) { return i32((u32)a.value << (As<usize>(bits) & 31)); }
template <class T> INLINE i32 Shr(i32 a, T bits) { return i32(a.value >> (As<usize>(bits) & 31)); }

template <class T> INLINE T Abs(T a) { return a < T(0) ? -a : a; }
template <class T> INLINE T Signum(T a) { return T((a > T(0)) - (a < T(0))); }
template <class T> INLINE T Min(T a, T b) { return b < a ? b : a; }
template <class T> INLINE T Max(T a, T b) { return b > a ? b : a; }
INLINE Scalar Abs(Scalar x) { return fabs(x); }
INLINE Scalar Signum(Scalar x) { return x != x ? x : copysign(Scalar(1), x); }
INLINE Scalar Min(Scalar x, Scalar y) { return fmin(x, y); }
INLINE Scalar Max(Scalar x, Scalar y) { return fmax(x, y); }
template <class T> INLINE T Clamp(u32 &fault, T x, T low, T high) {
  if (low <= high) return x < low ? low : x > high ? high : x;
  fault |= FAULT_CLAMP;
  return T(0);
}
template <class T> INLINE T RemEuclid(u32 &fault, T a, T b) {
  const T rest = Rem(fault, a, b);
  return rest >= T(0) ? rest : rest + Abs(b);
}

// Ranges that are inclusive, reversed or strided are walked by a counter.
template <class T> INLINE usize Distance(T start, T end) { return start < end ? As<usize>(end) - As<usize>(start) : 0; }
template <class T> INLINE usize DistanceInclusive(T start, T last) {
  return Max(Distance(start, last), Distance(start, last) + (start <= last));
}
INLINE usize Strides(u32 &fault, usize len, usize step) { return Divide(fault, len, step) + (Rem(fault, len, step) != 0); }
template <class T> INLINE T Advance(T start, usize steps) { return start + As<T>(steps); }

INLINE Scalar Sqrt(Scalar x) { return sqrt(x); }
INLINE Scalar Cbrt(Scalar x) { return cbrt(x); }
INLINE Scalar Powf(Scalar x, Scalar y) { return pow(x, y); }
INLINE Scalar Powi(Scalar x, i32 n) {
  Scalar power = 1;
  for (u32 bits = Abs(n).value; bits; bits /= 2, x *= x)
    if (bits & 1) power *= x;
  return n.value < 0 ? 1 / power : power;
}
INLINE Scalar Hypot(Scalar x, Scalar y) { return hypot(x, y); }
INLINE Scalar Recip(Scalar x) { return 1 / x; }
INLINE Scalar MulAdd(Scalar x, Scalar y, Scalar z) { return fma(x, y, z); }
INLINE Scalar Exp(Scalar x) { return exp(x); }
INLINE Scalar Exp2(Scalar x) { return exp2(x); }
INLINE Scalar ExpM1(Scalar x) { return expm1(x); }
INLINE Scalar Ln(Scalar x) { return log(x); }
INLINE Scalar Ln1p(Scalar x) { return log1p(x); }
INLINE Scalar Log2(Scalar x) { return log2(x); }
INLINE Scalar Log10(Scalar x) { return log10(x); }
INLINE Scalar Log(Scalar x, Scalar base) { return log(x) / log(base); }
INLINE Scalar Sin(Scalar x) { return sin(x); }
INLINE Scalar Cos(Scalar x) { return cos(x); }
INLINE Scalar Tan(Scalar x) { return tan(x); }
INLINE Scalar Asin(Scalar x) { return asin(x); }
INLINE Scalar Acos(Scalar x) { return acos(x); }
INLINE Scalar Atan(Scalar x) { return atan(x); }
INLINE Scalar Atan2(Scalar y, Scalar x) { return atan2(y, x); }
INLINE Scalar ToDegrees(Scalar x) { return x * Scalar(180 / 3.141592653589793); }
INLINE Scalar ToRadians(Scalar x) { return x * Scalar(3.141592653589793 / 180); }
INLINE Scalar Sinh(Scalar x) { return sinh(x); }
INLINE Scalar Cosh(Scalar x) { return cosh(x); }
INLINE Scalar Tanh(Scalar x) { return tanh(x); }
INLINE Scalar Asinh(Scalar x) { return asinh(x); }
INLINE Scalar Acosh(Scalar x) { return acosh(x); }
INLINE Scalar Atanh(Scalar x) { return atanh(x); }
INLINE Scalar Copysign(Scalar x, Scalar y) { return copysign(x, y); }
INLINE Scalar Floor(Scalar x) { return floor(x); }
INLINE Scalar Ceil(Scalar x) { return ceil(x); }
INLINE Scalar Round(Scalar x) { return round(x); }
INLINE Scalar RoundTiesEven(Scalar x) { return rint(x); }
INLINE Scalar Trunc(Scalar x) { return trunc(x); }
INLINE Scalar Fract(Scalar x) { return x - trunc(x); }
INLINE bool IsNan(Scalar x) { return x != x; }
constexpr Scalar LARGEST_FINITE = IS_SINGLE ? 3.4028234663852886e38 : 1.7976931348623157e308;
INLINE bool IsFinite(Scalar x) { return fabs(x) <= LARGEST_FINITE; }
INLINE bool IsInfinite(Scalar x) { return fabs(x) > LARGEST_FINITE; }
template <class Pair, class T> INLINE Pair SinCos(T x) { return {Sin(x), Cos(x)}; }
