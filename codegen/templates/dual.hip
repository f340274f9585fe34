// A function's reals where it is differentiated, by the rules of `tensor/dual.rs` and `tensor/slopes.rs`.
//
// Each is a `Base` with a tangent in one more slot. `Base` is a `Scalar`, or the `Real` of another namespace, whose
// functions its arguments bring along.

constexpr int BASE_SLOTS = NUM_SLOTS - 1;

// A `bool` as wide as a real. NVRTC would copy padding byte by byte, and take four times as long over a gradient.
template <bool> struct FlagOf { using Type = usize; };
template <> struct FlagOf<true> { using Type = u32; };

struct Tangent {
  Base slope;
  // Nearly always known to the compiler, which then drops the terms that `0.0 * x` would keep.
  FlagOf<IS_SINGLE>::Type varies;
};

struct Real {
  Base value;
  Tangent tangent;
  Real() = default;
  INLINE Real(Scalar constant) : value(constant), tangent{} {}
  INLINE Real(Base x, Tangent dx) : value(x), tangent(dx) {}
  // From a number with fewer slots.
  template <class Outer, class = decltype(Outer::tangent)> INLINE explicit Real(const Outer &x) : value(x), tangent{} {}
  INLINE explicit operator Scalar() const { return Scalar(value); }
};

// With no branches, a gradient takes far less time to compile.
INLINE Real Select(bool condition, Real yes, Real no) {
  const bool varies = (condition & yes.tangent.varies) | (!condition & no.tangent.varies);
  return {Select(condition, yes.value, no.value), {Select(condition, yes.tangent.slope, no.tangent.slope), varies}};
}
INLINE Tangent Times(Tangent t, Base factor) { return {Select(t.varies, factor * t.slope, Base(0)), t.varies}; }
INLINE Tangent Minus(Tangent t) { return {Select(t.varies, -t.slope, Base(0)), t.varies}; }
INLINE Tangent Plus(Tangent s, Tangent t) {
  return {Select(t.varies, Select(s.varies, s.slope + t.slope, t.slope), s.slope), bool(s.varies | t.varies)};
}
// Where a function is flat, as `exp` is at `-1 / 0`, even an infinite tangent has no effect. But a slope of zero may have
// a derivative of its own, which a finite tangent must keep.
INLINE Tangent Under(Tangent t, Base slope) {
  const bool is_lost = Scalar(slope) == 0 && (BASE_SLOTS == 0 || !IsFinite(t.slope));
  return Times({ZeroIf(t.slope, is_lost), t.varies}, slope);
}
// A slope that is infinite or undefined counts as zero.
INLINE Base Tame(Base slope) { return ZeroIf(slope, !IsFinite(slope)); }
INLINE Real Apply(Base value, Real x, Base slope) { return {value, Under(x.tangent, slope)}; }
INLINE Real Apply(Base value, Real x, Base by_x, Real y, Base by_y) {
  return {value, Plus(Under(x.tangent, by_x), Under(y.tangent, by_y))};
}

INLINE Real operator-(Real x) { return {-x.value, Minus(x.tangent)}; }
INLINE Real operator+(Real x, Real y) { return {x.value + y.value, Plus(x.tangent, y.tangent)}; }
INLINE Real operator-(Real x, Real y) { return {x.value - y.value, Plus(x.tangent, Minus(y.tangent))}; }
INLINE Real operator*(Real x, Real y) {
  return {x.value * y.value, Plus(Times(x.tangent, y.value), Times(y.tangent, x.value))};
}
INLINE Real operator/(Real x, Real y) {
  const Base quotient = x.value / y.value, recip = 1 / y.value, by_y = -quotient * recip;
  return {quotient, Plus(Times(x.tangent, recip), Under(y.tangent, by_y))};
}
INLINE void operator/=(Real &x, Real y) { x = x / y; }
INLINE bool operator==(Real x, Real y) { return x.value == y.value; }
INLINE bool operator!=(Real x, Real y) { return x.value != y.value; }
INLINE bool operator<(Real x, Real y) { return x.value < y.value; }
INLINE bool operator<=(Real x, Real y) { return x.value <= y.value; }
INLINE bool operator>(Real x, Real y) { return x.value > y.value; }
INLINE bool operator>=(Real x, Real y) { return x.value >= y.value; }

INLINE Real WithValue(Real x, Scalar value) { x.value = WithValue(x.value, value); return x; }
INLINE Real ZeroIf(Real x, bool condition) {
  return {ZeroIf(x.value, condition), {ZeroIf(x.tangent.slope, condition), x.tangent.varies}};
}
INLINE u32 Slots(Real x) { return Slots(x.value) | Slots(x.tangent.slope) | u32(x.tangent.varies) << BASE_SLOTS; }
INLINE Real Earlier(Real x, usize slot) { return Real(int(slot) < BASE_SLOTS ? Earlier(x.value, slot) : x.value); }
INLINE Real Slope(Real x, usize slot) { return Real(int(slot) < BASE_SLOTS ? Slope(x.value, slot) : x.tangent.slope); }
INLINE Real WithSlope(Real x, Real slope, usize slot) {
  return int(slot) < BASE_SLOTS ? Real(WithSlope(x.value, slope.value, slot)) : Real(x.value, {slope.value, true});
}

INLINE void Assign(Real &to, Scalar x) { to = x; }
INLINE void Assign(Real &to, i32 x) { to = As<Scalar>(x); }
INLINE void Assign(Real &to, usize x) { to = As<Scalar>(x); }
INLINE void Assign(Real &to, bool x) { to = As<Scalar>(x); }
INLINE void Assign(i32 &to, Real x) { Assign(to, Scalar(x)); }
INLINE void Assign(usize &to, Real x) { Assign(to, Scalar(x)); }

INLINE Real Remainder(Base rest, Real x, Real y) { return Apply(rest, x, 1, y, Tame(Round((rest - x.value) / y.value))); }
INLINE Real Rem(u32 &fault, Real x, Real y) { return Remainder(Rem(fault, x.value, y.value), x, y); }
INLINE Real RemEuclid(u32 &fault, Real x, Real y) { return Remainder(RemEuclid(fault, x.value, y.value), x, y); }
INLINE Real Min(Real x, Real y) { return y < x || x != x ? y : x; }
INLINE Real Max(Real x, Real y) { return y > x || x != x ? y : x; }
INLINE Real Clamp(u32 &fault, Real x, Real low, Real high) { return Clamp<Real>(fault, x, low, high); }
INLINE Real MulAdd(Real x, Real y, Real z) { Real sum = x * y + z; sum.value = MulAdd(x.value, y.value, z.value); return sum; }
// Each namespace has an `i32` of its own, so they pass an `int`.
INLINE Real Power(Real x, int n) { return Apply(Power(x.value, n), x, Tame(Scalar(n) * Power(x.value, (i32(n) - i32(1)).value))); }
INLINE Real Powi(Real x, i32 n) { return Power(x, n.value); }
INLINE bool IsNan(Real x) { return IsNan(x.value); }
INLINE bool IsFinite(Real x) { return IsFinite(x.value); }
INLINE bool IsInfinite(Real x) { return IsInfinite(x.value); }

// In a slope, `x` and `y` are the arguments and `f` is the result.
#define UNARY(Name, slope) \
  INLINE Real Name(Real a) { const Base x = a.value, f = Name(x); return Apply(f, a, slope); }
#define BINARY(Name, by_x, by_y) \
  INLINE Real Name(Real a, Real b) { const Base x = a.value, y = b.value, f = Name(x, y); return Apply(f, a, Tame(by_x), b, Tame(by_y)); }
#define STEP(Name) INLINE Real Name(Real a) { return Name(Scalar(a)); }
UNARY(Sqrt, Tame(Scalar(0.5) / f))
UNARY(Cbrt, Tame(1 / (3 * f * f)))
UNARY(Recip, -f * f)
UNARY(Exp, f)
UNARY(Exp2, f * Scalar(0.6931471805599453))
UNARY(ExpM1, Exp(x))
UNARY(Ln, 1 / x)
UNARY(Ln1p, 1 / (1 + x))
UNARY(Log2, Scalar(1.4426950408889634) / x)
UNARY(Log10, Scalar(0.4342944819032518) / x)
UNARY(Sin, Cos(x))
UNARY(Cos, -Sin(x))
UNARY(Tan, 1 + f * f)
UNARY(Asin, Tame(1 / Sqrt((1 - x) * (1 + x))))
UNARY(Acos, Tame(-1 / Sqrt((1 - x) * (1 + x))))
UNARY(Atan, 1 / (1 + x * x))
UNARY(ToDegrees, ToDegrees(Scalar(1)))
UNARY(ToRadians, ToRadians(Scalar(1)))
UNARY(Sinh, Cosh(x))
UNARY(Cosh, Sinh(x))
UNARY(Tanh, 1 / (Cosh(x) * Cosh(x)))
UNARY(Asinh, 1 / Hypot(x, Base(1)))
UNARY(Acosh, Tame(1 / Sqrt((x - 1) * (x + 1))))
UNARY(Atanh, 1 / ((1 - x) * (1 + x)))
UNARY(Abs, ZeroIf(Signum(x), x == 0))
UNARY(Fract, 1)
BINARY(Powf, y * Powf(x, y - 1), f * Ln(x))
BINARY(Hypot, x / f, y / f)
BINARY(Atan2, y / Hypot(x, y) / Hypot(x, y), -x / Hypot(x, y) / Hypot(x, y))
BINARY(Copysign, ZeroIf(Signum(x) * Signum(f), x == 0), 0)
STEP(Signum) STEP(Floor) STEP(Ceil) STEP(Round) STEP(RoundTiesEven) STEP(Trunc)
#undef UNARY
#undef BINARY
#undef STEP
INLINE Real Log(Real x, Real base) { return Ln(x) / Ln(base); }

// Zip walks two values of one shape, and hands each pair of reals to an edit. Tuples and structs bring their own
// overloads. `from` may belong to another namespace, whose Zip must then not match: it takes only its own edits.
struct Editor {
  static constexpr bool COPIES = false;
};
template <class From, class Edit> INLINE void Zip(Real &to, const From &from, Edit &edit) { edit.Apply(to, from); }
template <class From, class Edit> INLINE void Zip(i32 &to, const From &from, Edit &) { if (Edit::COPIES) to.value = from.value; }
template <class Edit> INLINE void Zip(usize &to, usize from, Edit &) { if (Edit::COPIES) to = from; }
template <class Edit> INLINE void Zip(bool &to, bool from, Edit &) { if (Edit::COPIES) to = from; }
template <class From, class Edit> INLINE void Zip(Unit &, const From &, Edit &) {}
template <class To, class From, class Edit>
INLINE auto Zip(To &to, const From &from, Edit &edit) -> decltype(void(To::LEN), void(static_cast<Editor &>(edit))) {
  UNROLL(i, To::LEN) Zip(to[i], from[i], edit);
}

struct TakeValues : Editor {
  static constexpr bool COPIES = true;
  template <class From> INLINE void Apply(Real &to, From from) { to = Scalar(from); }
};
struct TakeAll : Editor {
  static constexpr bool COPIES = true;
  template <class From> INLINE void Apply(Real &to, From from) { to = Real(from); }
};
struct TakeEarlier : Editor {
  usize slot;
  INLINE void Apply(Real &to, Real from) { to = Earlier(from, slot); }
};
struct TakeTangents : Editor {
  usize slot;
  bool any;
  INLINE void Apply(Real &to, Real from) { to = Slope(from, slot), any |= Slots(from) >> slot & 1; }
};
struct GiveTangents : Editor {
  usize slot;
  INLINE void Apply(Real &to, Real from) { to = WithSlope(to, from, slot); }
};

template <class T, class From> INLINE T Constant(const From &x) { T to; TakeValues edit; Zip(to, x, edit); return to; }
// What a closure of this namespace has captured in another.
template <class T, class From> INLINE T Raised(const From &x, bool is_frozen) {
  T to;
  TakeValues values;
  TakeAll all;
  if (is_frozen) Zip(to, x, values);
  else Zip(to, x, all);
  return to;
}
template <class T> INLINE T Detach(T x) { return Constant<T>(x); }
template <class T> INLINE T Before(T x, usize slot) { T to = x; TakeEarlier edit{{}, slot}; Zip(to, x, edit); return to; }
template <class T> INLINE bool HasTangent(T x, usize slot = 0) { T to; TakeTangents edit{{}, slot}; Zip(to, x, edit); return edit.any; }
template <class T> INLINE T TangentOf(T x, usize slot = 0) { T to{}; TakeTangents edit{{}, slot}; Zip(to, x, edit); return to; }
template <class T> INLINE T WithTangent(T x, T tangent, usize slot = 0) { GiveTangents edit{{}, slot}; Zip(x, tangent, edit); return x; }
INLINE Real Detach(Scalar x) { return x; }
INLINE usize NumSlots(Real) { return NUM_SLOTS; }
