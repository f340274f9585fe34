// The methods of `tensor/methods.rs`.

template <class T> INLINE T Normalize(T a) { return a / Norm(a); }
template <int D> INLINE SMatrix<D, D> Skew(SMatrix<D, D> a) { return (a - Transpose(a)) * Scalar(0.5); }
template <class T> INLINE T Dev(T a) {
  const Real mean = Trace(a) / Scalar(T::LEN);
  UNROLL(i, T::LEN) a[i][i] -= mean;
  return a;
}
template <class T, class Diagonal> INLINE T FromDiagonal(Diagonal d) { T m{}; UNROLL(i, T::LEN) Assign(m[i][i], d[i]); return m; }

// These choose among all entries, which then stay in registers whatever the indices.
template <int R, int C> INLINE SVector<R> Column(u32 &fault, SMatrix<R, C> a, usize column) {
  column = Within(fault, column, C);
  SVector<R> v;
  UNROLL(r, R) UNROLL(c, C) if (c == 0 || usize(c) == column) v[r] = a[r][c];
  return v;
}
template <int D> INLINE SVector<D> Column(u32 &fault, SymMatrix<D> a, usize column) { return Column(fault, Full(a), column); }
template <int D> INLINE SymMatrix<D> Set(u32 &fault, SymMatrix<D> a, usize row, usize column, Real x) {
  row = Within(fault, row, D), column = Within(fault, column, D);
  UNROLL(r, D) UNROLL(c, D) if (usize(r) == row && usize(c) == column) a[r][c] = a[c][r] = x;
  return a;
}

template <int D> INLINE SMatrix<D, D> Cofactor(SMatrix<D, D> a) {
  SMatrix<D, D> all;
  if constexpr (D > 3) {
    // Unrolled, so many eliminations would take minutes to compile.
#pragma unroll 1
    for (int n = 0; n < D * D; n++) {
      SMatrix<D, D> replaced = a;
      UNROLL(r, D) UNROLL(c, D) if (r == n / D) replaced[r][c] = Scalar(c == n % D);
      all[n / D][n % D] = Det(replaced);
    }
  } else {
    UNROLL(r, D) UNROLL(c, D) all[r][c] = Cofactor(a, r, c);
  }
  return all;
}
template <int D> INLINE SymMatrix<D> Cofactor(SymMatrix<D> a) { return FromUpper(Cofactor(Full(a))); }

template <int D> INLINE SVector<D> Solve(SMatrix<D, D> a, SVector<D> b) {
  UNROLL(k, D) {
    UNROLL(r, D) if (r > k && Abs(a[r][k]) > Abs(a[k][k])) {
      const SVector<D> row = a[r];
      const Real entry = b[r];
      a[r] = a[k], b[r] = b[k];
      a[k] = row, b[k] = entry;
    }
    UNROLL(r, D) if (r > k) {
      const Real factor = a[r][k] / a[k][k];
      a[r] -= a[k] * factor, b[r] -= b[k] * factor;
    }
  }
  UNROLL(back, D) {
    const int k = D - 1 - back;
    UNROLL(c, D) if (c > k) b[k] -= a[k][c] * b[c];
    b[k] = b[k] / a[k][k];
  }
  return b;
}
template <int D> INLINE SVector<D> Solve(SymMatrix<D> a, SVector<D> b) { return Solve(Full(a), b); }
