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
INLINE void Assign(double &to, i32 x) { to = x.value; }
INLINE void Assign(double &to, usize x) { to = x; }
INLINE void Assign(double &to, bool x) { to = x; }
INLINE void Assign(i32 &to, double x) { to = i32(x != x ? 0 : (int)fmin(fmax(x, -0x1p31), 0x1p31 - 1)); }
INLINE void Assign(i32 &to, usize x) { to = i32((u32)x); }
INLINE void Assign(i32 &to, bool x) { to = i32(x); }
INLINE void Assign(usize &to, double x) { to = x >= 0x1p64 ? ~0ull : x > 0 ? (usize)x : 0; }
INLINE void Assign(usize &to, i32 x) { to = x.value; }
INLINE void Assign(usize &to, bool x) { to = x; }
template <class To, class From> INLINE To As(From x) { To to; Assign(to, x); return to; }

INLINE double FromBits(usize bits) {
  union { usize bits; double real; } both = {bits};
  return both.real;
}

// The test of a `while` or a `loop`. C++ may assume that a loop without a side effect ends, and Rust
// may not. The empty statement counts as one, and takes no instruction.
INLINE bool MayRepeat(u32 fault) {
  asm volatile("");
  return !fault;
}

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
INLINE double Rem(u32 &, double a, double b) { return fmod(a, b); }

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
INLINE double Abs(double x) { return fabs(x); }
INLINE double Signum(double x) { return x != x ? x : copysign(1.0, x); }
INLINE double Min(double x, double y) { return fmin(x, y); }
INLINE double Max(double x, double y) { return fmax(x, y); }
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

INLINE double Sqrt(double x) { return sqrt(x); }
INLINE double Cbrt(double x) { return cbrt(x); }
INLINE double Powf(double x, double y) { return pow(x, y); }
INLINE double Powi(double x, i32 n) {
  double power = 1;
  for (u32 bits = Abs(n).value; bits; bits /= 2, x *= x)
    if (bits & 1) power *= x;
  return n.value < 0 ? 1 / power : power;
}
INLINE double Hypot(double x, double y) { return hypot(x, y); }
INLINE double Recip(double x) { return 1 / x; }
INLINE double MulAdd(double x, double y, double z) { return fma(x, y, z); }
INLINE double Exp(double x) { return exp(x); }
INLINE double Exp2(double x) { return exp2(x); }
INLINE double ExpM1(double x) { return expm1(x); }
INLINE double Ln(double x) { return log(x); }
INLINE double Ln1p(double x) { return log1p(x); }
INLINE double Log2(double x) { return log2(x); }
INLINE double Log10(double x) { return log10(x); }
INLINE double Log(double x, double base) { return log(x) / log(base); }
INLINE double Sin(double x) { return sin(x); }
INLINE double Cos(double x) { return cos(x); }
INLINE double Tan(double x) { return tan(x); }
INLINE double Asin(double x) { return asin(x); }
INLINE double Acos(double x) { return acos(x); }
INLINE double Atan(double x) { return atan(x); }
INLINE double Atan2(double y, double x) { return atan2(y, x); }
INLINE double ToDegrees(double x) { return x * (180 / 3.141592653589793); }
INLINE double ToRadians(double x) { return x * (3.141592653589793 / 180); }
INLINE double Sinh(double x) { return sinh(x); }
INLINE double Cosh(double x) { return cosh(x); }
INLINE double Tanh(double x) { return tanh(x); }
INLINE double Asinh(double x) { return asinh(x); }
INLINE double Acosh(double x) { return acosh(x); }
INLINE double Atanh(double x) { return atanh(x); }
INLINE double Copysign(double x, double y) { return copysign(x, y); }
INLINE double Floor(double x) { return floor(x); }
INLINE double Ceil(double x) { return ceil(x); }
INLINE double Round(double x) { return round(x); }
INLINE double RoundTiesEven(double x) { return rint(x); }
INLINE double Trunc(double x) { return trunc(x); }
INLINE double Fract(double x) { return x - trunc(x); }
INLINE bool IsNan(double x) { return x != x; }
INLINE bool IsFinite(double x) { return fabs(x) <= 1.7976931348623157e308; }
INLINE bool IsInfinite(double x) { return fabs(x) > 1.7976931348623157e308; }
template <class Pair, class T> INLINE Pair SinCos(T x) { return {Sin(x), Cos(x)}; }
