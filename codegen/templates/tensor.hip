// Arrays and tensors, with the arithmetic in the order that the CPU uses.

#define ITEMS(T, N)                                                  \
  T items[N];                                                        \
  static constexpr int LEN = N;                                      \
  INLINE T &operator[](usize i) { return items[i]; }                 \
  INLINE const T &operator[](usize i) const { return items[i]; }

template <class T, int N> struct Array { ITEMS(T, N) };
template <int N> struct SVector { ITEMS(Real, N) };
template <int R, int C> struct SMatrix { ITEMS(SVector<C>, R) };
template <int D> struct SymMatrix { ITEMS(SVector<D>, D) };

template <class T> INLINE usize Len(const T &) { return T::LEN; }
template <class T, class Item> INLINE T Repeat(Item x) { T all; UNROLL(i, T::LEN) all[i] = x; return all; }
template <class T> INLINE T Zeros() { return T{}; }
template <class T> INLINE T Identity() { T m{}; UNROLL(i, T::LEN) Assign(m[i][i], Real(1)); return m; }
template <class To, class From> INLINE auto Assign(To &to, From x) -> decltype(void(To::LEN + From::LEN)) {
  UNROLL(i, To::LEN) Assign(to[i], x[i]);
}
template <int N> INLINE void Assign(SVector<N> &to, SVector<N> x) { to = x; }
template <int R, int C> INLINE void Assign(SMatrix<R, C> &to, SMatrix<R, C> x) { to = x; }
template <int D> INLINE void Assign(SymMatrix<D> &to, SymMatrix<D> x) { to = x; }

// `SymMatrix::from_fn`
template <int D> INLINE void Assign(SymMatrix<D> &to, Array<Array<Real, D>, D> x) { UNROLL(r, D) UNROLL(c, D) to[r][c] = c < r ? x[c][r] : x[r][c]; }

template <int D> INLINE SMatrix<D, D> Full(SymMatrix<D> s) { return As<SMatrix<D, D>>(s); }
template <int D> INLINE SymMatrix<D> FromUpper(SMatrix<D, D> m) {
  SymMatrix<D> s;
  UNROLL(r, D) UNROLL(c, D) s[r][c] = c < r ? m[c][r] : m[r][c];
  return s;
}

template <int N> INLINE SVector<N> operator+(SVector<N> a, SVector<N> b) { UNROLL(i, N) a[i] += b[i]; return a; }
template <int N> INLINE SVector<N> operator-(SVector<N> a, SVector<N> b) { UNROLL(i, N) a[i] -= b[i]; return a; }
template <int N> INLINE SVector<N> operator-(SVector<N> a) { UNROLL(i, N) a[i] = -a[i]; return a; }
template <int N> INLINE SVector<N> operator*(SVector<N> a, Real s) { UNROLL(i, N) a[i] *= s; return a; }
template <int N> INLINE SVector<N> operator*(Real s, SVector<N> a) { return a * s; }
template <int N> INLINE SVector<N> operator/(SVector<N> a, Real s) { UNROLL(i, N) a[i] /= s; return a; }
template <int N> INLINE Real Dot(SVector<N> a, SVector<N> b) { Real sum = -0.0; UNROLL(i, N) sum += a[i] * b[i]; return sum; }
template <int N> INLINE Real NormSquared(SVector<N> a) { return Dot(a, a); }
template <int R, int C> INLINE SMatrix<R, C> Outer(SVector<R> a, SVector<C> b) { SMatrix<R, C> m; UNROLL(r, R) m[r] = b * a[r]; return m; }
INLINE SVector<3> Cross(SVector<3> a, SVector<3> b) {
  return {{a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]}};
}

template <int R, int C> INLINE SMatrix<R, C> operator+(SMatrix<R, C> a, SMatrix<R, C> b) { UNROLL(r, R) a[r] += b[r]; return a; }
template <int R, int C> INLINE SMatrix<R, C> operator-(SMatrix<R, C> a, SMatrix<R, C> b) { UNROLL(r, R) a[r] -= b[r]; return a; }
template <int R, int C> INLINE SMatrix<R, C> operator-(SMatrix<R, C> a) { UNROLL(r, R) a[r] = -a[r]; return a; }
template <int R, int C> INLINE SMatrix<R, C> operator*(SMatrix<R, C> a, Real s) { UNROLL(r, R) a[r] *= s; return a; }
template <int R, int C> INLINE SMatrix<R, C> operator*(Real s, SMatrix<R, C> a) { return a * s; }
template <int R, int C> INLINE SMatrix<R, C> operator/(SMatrix<R, C> a, Real s) { UNROLL(r, R) a[r] = a[r] / s; return a; }
template <int R, int C> INLINE SVector<R> operator*(SMatrix<R, C> a, SVector<C> v) { SVector<R> w; UNROLL(r, R) w[r] = Dot(a[r], v); return w; }
template <int R, int C> INLINE SMatrix<C, R> Transpose(SMatrix<R, C> a) { SMatrix<C, R> t; UNROLL(r, R) UNROLL(c, C) t[c][r] = a[r][c]; return t; }
template <int R, int K, int C> INLINE SMatrix<R, C> operator*(SMatrix<R, K> a, SMatrix<K, C> b) {
  SMatrix<R, C> m;
  UNROLL(r, R) m[r] = Transpose(b) * a[r];
  return m;
}
template <class T> INLINE Real Ddot(T a, T b) { Real sum = -0.0; UNROLL(r, T::LEN) sum += Dot(a[r], b[r]); return sum; }
template <class T> INLINE Real NormSquared(T a) { return Ddot(a, a); }
template <class T> INLINE Real Norm(T a) { return Sqrt(NormSquared(a)); }
template <class T> INLINE Real Trace(T a) { Real sum = -0.0; UNROLL(i, T::LEN) sum += a[i][i]; return sum; }
template <int D> INLINE SymMatrix<D> Sym(SMatrix<D, D> a) {
  SMatrix<D, D> mean = (a + Transpose(a)) * Scalar(0.5);
  UNROLL(i, D) mean[i][i] = a[i][i];
  return FromUpper(mean);
}

template <int D> INLINE Real Cofactor(SMatrix<D, D> a, int r, int c) {
  const int r1 = (r + 1) % D, r2 = (r + 2) % D, c1 = (c + 1) % D, c2 = (c + 2) % D;
  return D == 1 ? 1 : D == 2 ? (r == c ? a[r1][c1] : -a[r1][c1]) : a[r1][c1] * a[r2][c2] - a[r1][c2] * a[r2][c1];
}
// Gauss-Jordan with row pivoting, for sizes above 3. Returns the determinant.
template <int D> INLINE Real Eliminate(SMatrix<D, D> a, SMatrix<D, D> &inverse) {
  Real det = 1;
  bool singular = false;
  inverse = Identity<SMatrix<D, D>>();
  UNROLL(k, D) {
    UNROLL(r, D) if (r > k && Abs(a[r][k]) > Abs(a[k][k])) {
      const SVector<D> row = a[r], inverse_row = inverse[r];
      a[r] = a[k], inverse[r] = inverse[k];
      a[k] = row, inverse[k] = inverse_row;
      det = -det;
    }
    const Real pivot = a[k][k];
    singular |= pivot == 0;
    det *= pivot;
    a[k] = a[k] / pivot, inverse[k] = inverse[k] / pivot;
    UNROLL(r, D) if (r != k) {
      const Real factor = a[r][k];
      a[r] -= a[k] * factor, inverse[r] -= inverse[k] * factor;
    }
  }
  return singular ? 0 : det;
}
// Bird's algorithm never divides, so it has all its derivatives at a singular matrix too.
template <int D> INLINE Real DetByProducts(SMatrix<D, D> a) {
  SMatrix<D, D> product = a;
  for (int step = 1; step < D; step++) {
    SMatrix<D, D> upper{};
    UNROLL(r, D) UNROLL(c, D) if (c > r) upper[r][c] = -product[r][c], upper[r][r] += product[c][c];
    product = upper * a;
  }
  return product[0][0];
}
template <int D> INLINE Real Det(SMatrix<D, D> a) {
  if constexpr (D > 3) {
    // Elimination has no slope at a pivot of zero. The determinant is linear in each row, so its
    // tangent is the sum of those with one row replaced by that row's tangents.
    SMatrix<D, D> inverse, replaced;
    const Real det = Eliminate(Detach(a), inverse);
    if constexpr (NUM_SLOTS > 1) return WithValue(DetByProducts(a), Scalar(det));
    if (!HasTangent(a)) return det;
    Real tangent = 0;
    for (int row = 0; row < D; row++) {
      bool varies = false;
      UNROLL(r, D) replaced[r] = r == row ? TangentOf(a[r]) : Detach(a[r]), varies |= r == row && HasTangent(a[r]);
      if (varies) tangent += Eliminate(replaced, inverse);
    }
    return WithTangent(det, tangent);
  } else {
    Real sum = -0.0;
    UNROLL(c, D) sum += a[0][c] * Cofactor(a, 0, c);
    return sum;
  }
}
template <int D> INLINE SMatrix<D, D> Inverse(SMatrix<D, D> a) {
  SMatrix<D, D> inverse;
  if constexpr (D > 3) {
    Eliminate(a, inverse);
  } else {
    const Real scale = 1 / Det(a);
    UNROLL(r, D) UNROLL(c, D) inverse[r][c] = Cofactor(a, c, r) * scale;
  }
  return inverse;
}

template <int D> INLINE SymMatrix<D> operator+(SymMatrix<D> a, SymMatrix<D> b) { return FromUpper(Full(a) + Full(b)); }
template <int D> INLINE SymMatrix<D> operator-(SymMatrix<D> a, SymMatrix<D> b) { return FromUpper(Full(a) - Full(b)); }
template <int D> INLINE SymMatrix<D> operator-(SymMatrix<D> a) { return FromUpper(-Full(a)); }
template <int D> INLINE SymMatrix<D> operator*(SymMatrix<D> a, Real s) { return FromUpper(Full(a) * s); }
template <int D> INLINE SymMatrix<D> operator*(Real s, SymMatrix<D> a) { return a * s; }
template <int D> INLINE SymMatrix<D> operator/(SymMatrix<D> a, Real s) { return FromUpper(Full(a) / s); }
template <int D> INLINE SymMatrix<D> Transpose(SymMatrix<D> a) { return a; }
template <int D> INLINE SymMatrix<D> Inverse(SymMatrix<D> a) { return FromUpper(Inverse(Full(a))); }
template <int D> INLINE Real Det(SymMatrix<D> a) { return Det(Full(a)); }
template <int D> INLINE SVector<D> operator*(SymMatrix<D> a, SVector<D> v) { return Full(a) * v; }
template <int D> INLINE SMatrix<D, D> operator*(SymMatrix<D> a, SymMatrix<D> b) { return Full(a) * Full(b); }
template <int D, int C> INLINE SMatrix<D, C> operator*(SymMatrix<D> a, SMatrix<D, C> b) { return Full(a) * b; }
template <int R, int D> INLINE SMatrix<R, D> operator*(SMatrix<R, D> a, SymMatrix<D> b) { return a * Full(b); }
template <int D> INLINE SMatrix<D, D> operator+(SymMatrix<D> a, SMatrix<D, D> b) { return Full(a) + b; }
template <int D> INLINE SMatrix<D, D> operator+(SMatrix<D, D> a, SymMatrix<D> b) { return a + Full(b); }
template <int D> INLINE SMatrix<D, D> operator-(SymMatrix<D> a, SMatrix<D, D> b) { return Full(a) - b; }
template <int D> INLINE SMatrix<D, D> operator-(SMatrix<D, D> a, SymMatrix<D> b) { return a - Full(b); }

// A field's reals lie row by row, and those of a SymMatrix in Voigt order. Each function returns their number.
INLINE int Unflatten(const Scalar *reals, Real &x) { x = *reals; return 1; }
INLINE int Flatten(const Real &x, Scalar *reals) { *reals = Scalar(x); return 1; }
INLINE int Unflatten(const Scalar *reals, i32 &x) { x = As<i32>(*reals); return 1; }
INLINE int Unflatten(const Scalar *reals, usize &x) { x = As<usize>(*reals); return 1; }
INLINE int Unflatten(const Scalar *reals, bool &x) { x = *reals != 0; return 1; }
INLINE int Flatten(const i32 &x, Scalar *reals) { *reals = As<Scalar>(x); return 1; }
INLINE int Flatten(const usize &x, Scalar *reals) { *reals = As<Scalar>(x); return 1; }
INLINE int Flatten(const bool &x, Scalar *reals) { *reals = As<Scalar>(x); return 1; }
template <class T> INLINE int Unflatten(const Scalar *reals, T &x);
template <class T> INLINE int Flatten(const T &x, Scalar *reals);
INLINE int Voigt(int size, int r, int c) { return r == c ? r : size * (size + 1) / 2 - (r * size - r * (r + 1) / 2 + c - r); }
template <int D> INLINE int Unflatten(const Scalar *reals, SymMatrix<D> &s) {
  UNROLL(r, D) UNROLL(c, D) s[r][c] = reals[c < r ? Voigt(D, c, r) : Voigt(D, r, c)];
  return D * (D + 1) / 2;
}
template <int D> INLINE int Flatten(const SymMatrix<D> &s, Scalar *reals) {
  UNROLL(r, D) UNROLL(c, D) if (r <= c) reals[Voigt(D, r, c)] = Scalar(s[r][c]);
  return D * (D + 1) / 2;
}

// An array has items, and a struct has members, which its `Each` hands over in their order.
struct Unflattener {
  const Scalar *reals;
  int count;
  template <class T> INLINE void operator()(T &x) { count += Unflatten(reals + count, x); }
};
struct Flattener {
  Scalar *reals;
  int count;
  template <class T> INLINE void operator()(const T &x) { count += Flatten(x, reals + count); }
};
template <class T, class Visitor> INLINE auto VisitParts(T &x, Visitor &visitor) -> decltype(void(T::LEN)) { UNROLL(i, T::LEN) visitor(x[i]); }
template <class T, class Visitor> INLINE auto VisitParts(T &x, Visitor &visitor) -> decltype(T::Each(x, visitor)) { T::Each(x, visitor); }
template <class T> INLINE int Unflatten(const Scalar *reals, T &x) { Unflattener parts = {reals, 0}; VisitParts(x, parts); return parts.count; }
template <class T> INLINE int Flatten(const T &x, Scalar *reals) { Flattener parts = {reals, 0}; VisitParts(x, parts); return parts.count; }
