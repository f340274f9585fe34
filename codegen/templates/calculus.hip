// Gradients and local solves, as `tensor/gradient.rs` and `tensor/root.rs` explain.
//
// An `Inner` is a closure in the namespace of a `Real` with more slots. It has that `Number`, its `Argument`, and
// `Call(fault, captures, is_frozen, argument)`. It `IS_LONG` if it has iterations, of which copies could not be merged.

constexpr u32 FAULT_LOCAL_SOLVE = 8;

// The entries of an `X`, and of its like in another namespace. A function would be ambiguous with the one there.
template <class X> struct Entries;
template <> struct Entries<Real> {
  static constexpr int ROWS = 1, COLUMNS = 1;
  static constexpr bool IS_SYMMETRIC = false;
  template <class T> static INLINE T &At(T &x, int, int) { return x; }
};
template <int N> struct Entries<SVector<N>> {
  static constexpr int ROWS = 1, COLUMNS = N;
  static constexpr bool IS_SYMMETRIC = false;
  template <class T> static INLINE auto &At(T &x, int, int c) { return x[c]; }
};
template <int R, int C> struct Entries<SMatrix<R, C>> {
  static constexpr int ROWS = R, COLUMNS = C;
  static constexpr bool IS_SYMMETRIC = false;
  template <class T> static INLINE auto &At(T &x, int r, int c) { return x[r][c]; }
};
template <int D> struct Entries<SymMatrix<D>> : Entries<SMatrix<D, D>> {
  static constexpr bool IS_SYMMETRIC = true;
};

// Puts the derivative by one entry in `slopes`. The other entries have tangents of zero if that one is not known to the compiler.
template <class Inner, class Captures, class X> INLINE void Differentiate(u32 &fault, const Captures &captures, const X &x, int entry, X &slopes) {
  using E = Entries<X>;
  typename Inner::Argument varied;
  UNROLL(r, E::ROWS) UNROLL(c, E::COLUMNS) {
    const bool is_it = r * E::COLUMNS + c == entry || (E::IS_SYMMETRIC && c * E::COLUMNS + r == entry);
    E::At(varied, r, c) = {E::At(x, r, c), {Scalar(is_it), is_it || Inner::IS_LONG}};
  }
  const Real slope = Inner::Call(fault, captures, false, varied).tangent.slope;
  UNROLL(r, E::ROWS) UNROLL(c, E::COLUMNS) {
    if (r * E::COLUMNS + c == entry) E::At(slopes, r, c) = slope;
  }
}

// Of a symmetric matrix, only the upper triangle counts.
template <class X> INLINE int NextEntry(int entry) {
  const int next = entry + 1, columns = Entries<X>::COLUMNS;
  return Entries<X>::IS_SYMMETRIC && next % columns == 0 ? next + next / columns : next;
}

// A loop would be optimised with unknown flags before it is unrolled, which takes much longer.
template <class Inner, int COUNT, class Captures, class X> INLINE void DifferentiateFirst(u32 &fault, const Captures &captures, const X &x, X &slopes) {
  if constexpr (COUNT > 1) DifferentiateFirst<Inner, COUNT - 1>(fault, captures, x, slopes);
  constexpr int ENTRY = COUNT - 1, COLUMNS = Entries<X>::COLUMNS;
  if constexpr (!Entries<X>::IS_SYMMETRIC || ENTRY % COLUMNS >= ENTRY / COLUMNS) Differentiate<Inner>(fault, captures, x, ENTRY, slopes);
}

template <class Inner, class Captures, class X> INLINE X Gradient(u32 &fault, const Captures &captures, X x) {
  constexpr int LEN = Entries<X>::ROWS * Entries<X>::COLUMNS;
  X slopes{};
  if constexpr (Inner::IS_LONG) {
#pragma unroll 1
    for (int entry = 0; entry < LEN; entry = NextEntry<X>(entry)) Differentiate<Inner>(fault, captures, x, entry, slopes);
  } else {
    DifferentiateFirst<Inner, LEN>(fault, captures, x, slopes);
  }
  if constexpr (Entries<X>::IS_SYMMETRIC) return Sym(Full(slopes));
  else return slopes;
}

// Newton's method on plain numbers. Its tensors are those of the namespace `PLAIN`.
template <class Inner, class X> struct LocalNewton {
  using E = Entries<X>;
  static constexpr int N = E::COLUMNS;
  using Vector = PLAIN::SVector<N>;
  using Matrix = PLAIN::SMatrix<N, N>;
  Vector x;
  Matrix inverse;

  static INLINE Vector Absolute(Vector v) { UNROLL(i, N) v[i] = Abs(v[i]); return v; }
  static INLINE Scalar Size(Vector v) { Scalar sum = 0; UNROLL(i, N) sum += Abs(v[i]); return sum; }

  template <class Captures> static INLINE Vector Linearize(u32 &fault, const Captures &captures, Vector at, Matrix &jacobian) {
    Vector residual;
#pragma unroll 1
    for (int column = 0; column < N; column++) {
      typename Inner::Argument varied;
      UNROLL(i, N) E::At(varied, 0, i) = at[i], E::At(varied, 0, i).tangent = {Scalar(i == column), true};
      typename Inner::Argument found = Inner::Call(fault, captures, true, varied);
      UNROLL(r, N) {
        residual[r] = Scalar(E::At(found, 0, r));
        UNROLL(c, N) if (c == column) jacobian[r][c] = Scalar(E::At(found, 0, r).tangent.slope);
      }
    }
    return residual;
  }

  template <class Captures> INLINE bool Iterate(u32 &fault, const Captures &captures) {
    Matrix jacobian{}, next{};
    Vector step{};
    Scalar part = 1;
#pragma unroll 1
    for (int evaluation = 0; evaluation < 200; evaluation++) {
      const Vector trial = x - step * part, residual = Linearize(fault, captures, trial, next);
      const bool is_small = Size(step) <= SQRT_EPSILON * Max(Size(trial), Scalar(1));
      const Scalar rest = Size(inverse * residual);
      if (evaluation > 0 && !(rest < Size(step) || (is_small && IsFinite(rest)))) {
        part /= 2;
        continue;
      }
      const Vector terms = Absolute(step) * SQRT_EPSILON + Absolute(trial) * EPSILON;
      bool has_settled = evaluation > 0 && part == 1 && is_small, is_last = true;
      UNROLL(r, N) has_settled &= Abs(PLAIN::Dot(next[r] - jacobian[r], step)) <= PLAIN::Dot(Absolute(jacobian[r]), terms);
      x = trial, jacobian = next, inverse = PLAIN::Inverse(next);
      step = inverse * residual, part = 1;
      if (Size(residual) == 0) return true;
      if (!IsFinite(Size(jacobian * step))) return false;
      UNROLL(i, N) is_last &= Abs(step[i]) <= 2 * EPSILON * Abs(x[i]);
      if (has_settled || is_last) {
        x = x - step;
        return true;
      }
    }
    return false;
  }
};

// Makes `x` the root with its derivatives, and tells whether it is one.
template <class Inner, bool IS_SOUGHT, class Captures, class X> INLINE bool Root(u32 &fault, const Captures &captures, X &x) {
  using Newton = LocalNewton<Inner, X>;
  using E = Entries<X>;
  Newton newton{};
  bool is_root = true;
  UNROLL(i, Newton::N) newton.x[i] = Scalar(E::At(x, 0, i)), E::At(x, 0, i) = newton.x[i];
  if constexpr (IS_SOUGHT) {
    is_root = newton.Iterate(fault, captures);
    UNROLL(i, Newton::N) E::At(x, 0, i) = newton.x[i];
  } else if constexpr (NUM_SLOTS > 0) {
    Newton::Linearize(fault, captures, newton.x, newton.inverse);
    newton.inverse = PLAIN::Inverse(newton.inverse);
  }
  UNROLL(slot, NUM_SLOTS) {
    typename Inner::Argument fixed;
    UNROLL(i, Newton::N) E::At(fixed, 0, i) = typename Inner::Number(E::At(x, 0, i));
    typename Inner::Argument found = Inner::Call(fault, captures, false, fixed);
    UNROLL(r, Newton::N) {
      UNROLL(c, Newton::N) E::At(x, 0, r) -= E::At(found, 0, c).value * newton.inverse[r][c];
      E::At(x, 0, r) = WithValue(E::At(x, 0, r), newton.x[r]);
    }
  }
  return is_root;
}
