// Complex numbers, vectors and matrices, by the rules of `tensor/complex.rs`.

struct Complex { Real re, im; };
template <int N> struct CVector { ITEMS(Complex, N) };
template <int R, int C> struct CMatrix { ITEMS(CVector<C>, R) };

INLINE Real Re(Complex z) { return z.re; }
INLINE Real Im(Complex z) { return z.im; }
INLINE Complex PlusI(Real re, Real im) { return {re, im}; }
template <int N> INLINE SVector<N> Re(CVector<N> z) { SVector<N> x; UNROLL(i, N) x[i] = z[i].re; return x; }
template <int N> INLINE SVector<N> Im(CVector<N> z) { SVector<N> x; UNROLL(i, N) x[i] = z[i].im; return x; }
template <int N> INLINE CVector<N> PlusI(SVector<N> re, SVector<N> im) { CVector<N> z; UNROLL(i, N) z[i] = {re[i], im[i]}; return z; }
template <int R, int C> INLINE SMatrix<R, C> Re(CMatrix<R, C> z) { SMatrix<R, C> x; UNROLL(r, R) x[r] = Re(z[r]); return x; }
template <int R, int C> INLINE SMatrix<R, C> Im(CMatrix<R, C> z) { SMatrix<R, C> x; UNROLL(r, R) x[r] = Im(z[r]); return x; }
template <int R, int C> INLINE CMatrix<R, C> PlusI(SMatrix<R, C> re, SMatrix<R, C> im) {
  CMatrix<R, C> z;
  UNROLL(r, R) z[r] = PlusI(re[r], im[r]);
  return z;
}
template <class Z> INLINE Z Conj(Z z) { return PlusI(Re(z), -Im(z)); }

template <class Z> INLINE Z Pair(Real re, Real im) { return {re, im}; }
template <class Z> INLINE Z ImaginaryUnit() { return {Real(0), Real(1)}; }
template <class Z> INLINE Z FromPolar(Real radius, Real angle) { return {radius * Cos(angle), radius * Sin(angle)}; }
template <class Z> INLINE Z Cis(Real angle) { return {Cos(angle), Sin(angle)}; }
INLINE void Assign(Complex &to, Real x) { to = {x, Real(0)}; }
template <int N> INLINE void Assign(CVector<N> &to, CVector<N> x) { to = x; }
template <int R, int C> INLINE void Assign(CMatrix<R, C> &to, CMatrix<R, C> x) { to = x; }
template <class From, class Edit> INLINE void Zip(Complex &to, const From &from, Edit &edit) { Zip(to.re, from.re, edit), Zip(to.im, from.im, edit); }

// The product `Name` of reals extends to a complex `a` with a real `b`, and with a complex one.
#define BY_REAL(Name) { return PlusI(Name(Re(a), b), Name(Im(a), b)); }
#define BY_COMPLEX(Name) { return PlusI(Name(Re(a), Re(b)) - Name(Im(a), Im(b)), Name(Re(a), Im(b)) + Name(Im(a), Re(b))); }
#define TIMES(a, b) ((a) * (b))

INLINE Complex operator+(Complex a, Complex b) { return {a.re + b.re, a.im + b.im}; }
INLINE Complex operator+(Complex a, Real b) { return {a.re + b, a.im}; }
INLINE Complex operator+(Real a, Complex b) { return b + a; }
INLINE Complex operator-(Complex a) { return {-a.re, -a.im}; }
INLINE Complex operator-(Complex a, Complex b) { return {a.re - b.re, a.im - b.im}; }
INLINE Complex operator-(Complex a, Real b) { return {a.re - b, a.im}; }
INLINE Complex operator-(Real a, Complex b) { return {a - b.re, -b.im}; }
INLINE Complex operator*(Complex a, Complex b) BY_COMPLEX(TIMES)
INLINE Complex operator*(Complex a, Real b) BY_REAL(TIMES)
INLINE Complex operator*(Real a, Complex b) { return b * a; }
INLINE Real NormSqr(Complex z) { return z.re * z.re + z.im * z.im; }
INLINE Complex operator/(Complex a, Real b) { return {a.re / b, a.im / b}; }
INLINE Complex operator/(Complex a, Complex b) { return a * Conj(b) / NormSqr(b); }
INLINE Complex operator/(Real a, Complex b) { return a * Conj(b) / NormSqr(b); }
INLINE bool operator==(Complex a, Complex b) { return a.re == b.re && a.im == b.im; }
INLINE bool operator!=(Complex a, Complex b) { return !(a == b); }

INLINE Complex Inv(Complex z) { return Real(1) / z; }
INLINE Real Norm(Complex z) { return Hypot(z.re, z.im); }
INLINE Real Arg(Complex z) { return Atan2(z.im, z.re); }
INLINE Complex Exp(Complex z) { return FromPolar<Complex>(Exp(z.re), z.im); }
INLINE Complex Ln(Complex z) { return {Ln(Norm(z)), Arg(z)}; }
INLINE Complex Sqrt(Complex z) { return FromPolar<Complex>(Sqrt(Norm(z)), Arg(z) * Scalar(0.5)); }
INLINE Complex Powf(Complex z, Real exponent) { return FromPolar<Complex>(Powf(Norm(z), exponent), Arg(z) * exponent); }
INLINE Complex Powi(Complex z, i32 n) {
  Complex power = {Real(1), Real(0)}, square = n.value < 0 ? Inv(z) : z;
  for (u32 bits = Abs(n).value; bits; bits /= 2, square = square * square)
    if (bits & 1) power = power * square;
  return power;
}
INLINE Complex Sin(Complex z) { return {Sin(z.re) * Cosh(z.im), Cos(z.re) * Sinh(z.im)}; }
INLINE Complex Cos(Complex z) { return {Cos(z.re) * Cosh(z.im), -Sin(z.re) * Sinh(z.im)}; }
INLINE Complex Sinh(Complex z) { return {Sinh(z.re) * Cos(z.im), Cosh(z.re) * Sin(z.im)}; }
INLINE Complex Cosh(Complex z) { return {Cosh(z.re) * Cos(z.im), Sinh(z.re) * Sin(z.im)}; }

// What vectors and matrices have in common. `Z` is the complex type, and `X` the real one.
#define VECTOR_SPACE(SIZES, Z, X)                                                                     \
  template <SIZES> INLINE Z operator+(Z a, Z b) { return PlusI(Re(a) + Re(b), Im(a) + Im(b)); }       \
  template <SIZES> INLINE Z operator+(Z a, X b) { return PlusI(Re(a) + b, Im(a)); }                   \
  template <SIZES> INLINE Z operator-(Z a, Z b) { return PlusI(Re(a) - Re(b), Im(a) - Im(b)); }       \
  template <SIZES> INLINE Z operator-(Z a, X b) { return PlusI(Re(a) - b, Im(a)); }                   \
  template <SIZES> INLINE Z operator-(Z a) { return PlusI(-Re(a), -Im(a)); }                          \
  template <SIZES> INLINE Z operator*(Z a, Real b) BY_REAL(TIMES)                                     \
  template <SIZES> INLINE Z operator*(Z a, Complex b) BY_COMPLEX(TIMES)                               \
  template <SIZES> INLINE Z operator*(Complex a, X b) BY_REAL(TIMES)                                  \
  template <SIZES> INLINE Z operator*(Real a, Z b) { return b * a; }                                  \
  template <SIZES> INLINE Z operator*(Complex a, Z b) { return b * a; }                               \
  template <SIZES> INLINE Z operator/(Z a, Real b) { return PlusI(Re(a) / b, Im(a) / b); }            \
  template <SIZES> INLINE Z operator/(Z a, Complex b) { return a * Inv(b); }                          \
  template <SIZES> INLINE Real NormSquared(Z a) { return NormSquared(Re(a)) + NormSquared(Im(a)); }
#define AND ,
VECTOR_SPACE(int N, CVector<N>, SVector<N>)
VECTOR_SPACE(int R AND int C, CMatrix<R AND C>, SMatrix<R AND C>)
#undef AND
#undef VECTOR_SPACE

#define PRODUCTS(Vector, Matrix, BY)                                                                              \
  template <int N> INLINE Complex Dot(CVector<N> a, Vector<N> b) BY(Dot)                                          \
  INLINE CVector<3> Cross(CVector<3> a, Vector<3> b) BY(Cross)                                                    \
  template <int R, int C> INLINE CMatrix<R, C> Outer(CVector<R> a, Vector<C> b) BY(Outer)                         \
  template <int R, int C> INLINE Complex Ddot(CMatrix<R, C> a, Matrix<R, C> b) BY(Ddot)                           \
  template <int R, int C> INLINE CVector<R> operator*(CMatrix<R, C> a, Vector<C> b) BY(TIMES)                     \
  template <int R, int K, int C> INLINE CMatrix<R, C> operator*(CMatrix<R, K> a, Matrix<K, C> b) BY(TIMES)
PRODUCTS(SVector, SMatrix, BY_REAL)
PRODUCTS(CVector, CMatrix, BY_COMPLEX)
#undef PRODUCTS
#undef BY_REAL
#undef BY_COMPLEX
#undef TIMES

template <int R, int C> INLINE CVector<R> operator*(SMatrix<R, C> a, CVector<C> b) { return PlusI(a * Re(b), a * Im(b)); }
template <int R, int K, int C> INLINE CMatrix<R, C> operator*(SMatrix<R, K> a, CMatrix<K, C> b) { return PlusI(a * Re(b), a * Im(b)); }
template <int R, int C> INLINE CMatrix<C, R> Transpose(CMatrix<R, C> a) { return PlusI(Transpose(Re(a)), Transpose(Im(a))); }
template <int D> INLINE Complex Trace(CMatrix<D, D> a) { return {Trace(Re(a)), Trace(Im(a))}; }
template <int D> INLINE CMatrix<D, D> Cofactor(CMatrix<D, D> a) {
  CMatrix<D, D> all;
  UNROLL(r, D) UNROLL(c, D) {
    const int r1 = (r + 1) % D, r2 = (r + 2) % D, c1 = (c + 1) % D, c2 = (c + 2) % D;
    all[r][c] = D == 1 ? PlusI(1, 0) : D == 2 ? (r == c ? a[r1][c1] : -a[r1][c1]) : a[r1][c1] * a[r2][c2] - a[r1][c2] * a[r2][c1];
  }
  return all;
}
template <int D> INLINE Complex Det(CMatrix<D, D> a) { return Dot(a[0], Cofactor(a)[0]); }
template <int D> INLINE CMatrix<D, D> Inverse(CMatrix<D, D> a) { return Transpose(Cofactor(a)) / Det(a); }

// A complex component is two real ones, so a vector has all its real parts first.
INLINE int Unflatten(const Scalar *reals, Complex &z) { z = {reals[0], reals[1]}; return 2; }
INLINE int Flatten(const Complex &z, Scalar *reals) { return Flatten(z.re, reals) + Flatten(z.im, reals + 1); }
template <int N> INLINE int Unflatten(const Scalar *reals, CVector<N> &z) { UNROLL(i, N) z[i] = {reals[i], reals[N + i]}; return 2 * N; }
template <int N> INLINE int Flatten(const CVector<N> &z, Scalar *reals) { return Flatten(Re(z), reals) + Flatten(Im(z), reals + N); }
