// A function's reals where it is differentiated, by the rules of `tensor/dual.rs`.

// The flag is nearly always known to the compiler, which then drops the terms that `0.0 * x` would keep.
struct Real {
  Scalar value, tangent;
  bool varies;
  Real() = default;
  INLINE constexpr Real(Scalar constant) : value(constant), tangent(0), varies(false) {}
  INLINE constexpr Real(Scalar x, Scalar dx, bool has_tangent) : value(x), tangent(has_tangent ? dx : 0), varies(has_tangent) {}
  INLINE explicit operator Scalar() const { return value; }
};

INLINE Real Chain(Scalar value, Real x, Scalar slope) { return {value, slope * x.tangent, x.varies}; }
INLINE Real Chain(Scalar value, Real x, Scalar by_x, Real y, Scalar by_y) {
  const Scalar dx = by_x * x.tangent, dy = by_y * y.tangent;
  return {value, !y.varies ? dx : x.varies ? dx + dy : dy, x.varies || y.varies};
}
// A slope that is infinite or undefined counts as zero.
INLINE Scalar Tame(Scalar slope) { return IsFinite(slope) ? slope : 0; }
// Where a function is flat, as `exp` is at `-1 / 0`, even an infinite tangent has no effect.
INLINE Real Under(Real x, Scalar slope) { return {x.value, slope == 0 ? 0 : x.tangent, x.varies}; }
INLINE Real Apply(Scalar value, Real x, Scalar slope) { return Chain(value, Under(x, slope), slope); }
INLINE Real Apply(Scalar value, Real x, Scalar by_x, Real y, Scalar by_y) { return Chain(value, Under(x, by_x), by_x, Under(y, by_y), by_y); }

INLINE Real operator+(Real x, Real y) { return Chain(x.value + y.value, x, 1, y, 1); }
INLINE Real operator-(Real x, Real y) { return Chain(x.value - y.value, x, 1, y, -1); }
INLINE Real operator*(Real x, Real y) { return Chain(x.value * y.value, x, y.value, y, x.value); }
INLINE Real operator/(Real x, Real y) {
  const Scalar quotient = x.value / y.value, recip = 1 / y.value, by_y = -quotient * recip;
  return Chain(quotient, x, recip, Under(y, by_y), by_y);
}
INLINE void operator/=(Real &x, Real y) { x = x / y; }
INLINE Real operator-(Real x) { return Chain(-x.value, x, -1); }
INLINE bool operator==(Real x, Real y) { return x.value == y.value; }
INLINE bool operator!=(Real x, Real y) { return x.value != y.value; }
INLINE bool operator<(Real x, Real y) { return x.value < y.value; }
INLINE bool operator<=(Real x, Real y) { return x.value <= y.value; }
INLINE bool operator>(Real x, Real y) { return x.value > y.value; }
INLINE bool operator>=(Real x, Real y) { return x.value >= y.value; }

INLINE void Assign(Real &to, Scalar x) { to = x; }
INLINE void Assign(Real &to, i32 x) { to = As<Scalar>(x); }
INLINE void Assign(Real &to, usize x) { to = As<Scalar>(x); }
INLINE void Assign(Real &to, bool x) { to = As<Scalar>(x); }
INLINE void Assign(i32 &to, Real x) { Assign(to, x.value); }
INLINE void Assign(usize &to, Real x) { Assign(to, x.value); }

INLINE Real Remainder(Scalar rest, Real x, Real y) { return Apply(rest, x, 1, y, Tame(round((rest - x.value) / y.value))); }
INLINE Real Rem(u32 &fault, Real x, Real y) { return Remainder(Rem(fault, x.value, y.value), x, y); }
INLINE Real RemEuclid(u32 &fault, Real x, Real y) { return Remainder(RemEuclid(fault, x.value, y.value), x, y); }
INLINE Real Min(Real x, Real y) { return y < x || x != x ? y : x; }
INLINE Real Max(Real x, Real y) { return y > x || x != x ? y : x; }
INLINE Real Clamp(u32 &fault, Real x, Real low, Real high) { return Clamp<Real>(fault, x, low, high); }
INLINE Real MulAdd(Real x, Real y, Real z) { return Chain(fma(x.value, y.value, z.value), x * y, 1, z, 1); }
INLINE Real Powi(Real x, i32 n) { return Apply(Powi(x.value, n), x, Tame(n.value * Powi(x.value, n - i32(1)))); }
INLINE bool IsNan(Real x) { return IsNan(x.value); }
INLINE bool IsFinite(Real x) { return IsFinite(x.value); }
INLINE bool IsInfinite(Real x) { return IsInfinite(x.value); }

// In a slope, `x` and `y` are the arguments and `f` is the result.
#define UNARY(Name, slope) \
  INLINE Real Name(Real a) { const Scalar x = a.value, f = Name(x); return Apply(f, a, slope); }
#define BINARY(Name, by_x, by_y) \
  INLINE Real Name(Real a, Real b) { const Scalar x = a.value, y = b.value, f = Name(x, y); return Apply(f, a, Tame(by_x), b, Tame(by_y)); }
#define STEP(Name) INLINE Real Name(Real a) { return Name(a.value); }
UNARY(Sqrt, Tame(Scalar(0.5) / f))
UNARY(Cbrt, Tame(1 / (3 * f * f)))
UNARY(Recip, -f * f)
UNARY(Exp, f)
UNARY(Exp2, f * Scalar(0.6931471805599453))
UNARY(ExpM1, exp(x))
UNARY(Ln, 1 / x)
UNARY(Ln1p, 1 / (1 + x))
UNARY(Log2, Scalar(1.4426950408889634) / x)
UNARY(Log10, Scalar(0.4342944819032518) / x)
UNARY(Sin, cos(x))
UNARY(Cos, -sin(x))
UNARY(Tan, 1 + f * f)
UNARY(Asin, Tame(1 / sqrt((1 - x) * (1 + x))))
UNARY(Acos, Tame(-1 / sqrt((1 - x) * (1 + x))))
UNARY(Atan, 1 / (1 + x * x))
UNARY(ToDegrees, ToDegrees(Scalar(1)))
UNARY(ToRadians, ToRadians(Scalar(1)))
UNARY(Sinh, cosh(x))
UNARY(Cosh, sinh(x))
UNARY(Tanh, 1 / (cosh(x) * cosh(x)))
UNARY(Asinh, 1 / hypot(x, Scalar(1)))
UNARY(Acosh, Tame(1 / sqrt((x - 1) * (x + 1))))
UNARY(Atanh, 1 / ((1 - x) * (1 + x)))
UNARY(Abs, x == 0 ? 0 : Signum(x))
UNARY(Fract, 1)
BINARY(Powf, y * pow(x, y - 1), f * log(x))
BINARY(Hypot, x / f, y / f)
BINARY(Atan2, y / hypot(x, y) / hypot(x, y), -x / hypot(x, y) / hypot(x, y))
BINARY(Copysign, x == 0 ? 0 : Signum(x) * Signum(f), 0)
STEP(Signum) STEP(Floor) STEP(Ceil) STEP(Round) STEP(RoundTiesEven) STEP(Trunc)
#undef UNARY
#undef BINARY
#undef STEP
INLINE Real Log(Real x, Real base) { return Ln(x) / Ln(base); }

// Zip walks two values of one shape, and hands each pair of reals to an edit. Tuples and structs
// bring their own overloads.
template <class From, class Edit> INLINE void Zip(Real &to, const From &from, Edit &edit) { edit.Apply(to, from); }
template <class From, class Edit> INLINE void Zip(i32 &to, const From &from, Edit &) { if (Edit::COPIES) to.value = from.value; }
template <class Edit> INLINE void Zip(usize &to, usize from, Edit &) { if (Edit::COPIES) to = from; }
template <class Edit> INLINE void Zip(bool &to, bool from, Edit &) { if (Edit::COPIES) to = from; }
template <class From, class Edit> INLINE void Zip(Unit &, const From &, Edit &) {}
template <class To, class From, class Edit> INLINE auto Zip(To &to, const From &from, Edit &edit) -> decltype(void(To::LEN)) {
  UNROLL(i, To::LEN) Zip(to[i], from[i], edit);
}

struct TakeValues {
  static constexpr bool COPIES = true;
  template <class From> INLINE void Apply(Real &to, From from) { to = Scalar(from); }
};
struct TakeTangents {
  static constexpr bool COPIES = false;
  bool any = false;
  INLINE void Apply(Real &to, Real from) { to = from.tangent, any |= from.varies; }
};
struct GiveTangents {
  static constexpr bool COPIES = false;
  INLINE void Apply(Real &to, Real from) { to = {to.value, from.value, true}; }
};

template <class T, class From> INLINE T Constant(const From &x) { T to; TakeValues edit; Zip(to, x, edit); return to; }
template <class T> INLINE T Detach(T x) { return Constant<T>(x); }
template <class T> INLINE bool HasTangent(T x) { T to; TakeTangents edit; Zip(to, x, edit); return edit.any; }
template <class T> INLINE T TangentOf(T x) { T to{}; TakeTangents edit; Zip(to, x, edit); return to; }
template <class T> INLINE T WithTangent(T x, T tangent) { GiveTangents edit; Zip(x, tangent, edit); return x; }
INLINE Real Detach(Scalar x) { return x; }
