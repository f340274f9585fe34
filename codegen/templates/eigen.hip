// Eigenvalues of symmetric matrices and functions of them, as `tensor/eigen.rs` and `tensor/spectral.rs` explain.

constexpr u32 FAULT_EIGENVALUES = 16;
constexpr Scalar NOISE = 16 * EPSILON;

// The decomposition of a matrix's values. The vectors are rows.
template <int D> struct Spectrum {
  Scalar values[D], vectors[D][D], scale;

  // From the matrix's entries, row by row.
  INLINE void Find(const Scalar *entries) {
    Scalar a[D][D];
    UNROLL(r, D) UNROLL(c, D) a[r][c] = entries[r * D + c], vectors[r][c] = r == c;
    Diagonalize(a);
    UNROLL(i, D) values[i] = a[i][i];
    UNROLL(i, D) UNROLL(j, D) if (j > i && values[j] < values[i]) {
      const Scalar value = values[i];
      values[i] = values[j], values[j] = value;
      UNROLL(c, D) {
        const Scalar entry = vectors[i][c];
        vectors[i][c] = vectors[j][c], vectors[j][c] = -entry;
      }
    }
    scale = Max(Abs(values[0]), Abs(values[D - 1]));
  }

  // For each eigenvalue, the first of those that equal it. Returns whether any are equal.
  INLINE bool Group(int (&groups)[D]) const {
    bool is_repeated = false;
    groups[0] = 0;
    UNROLL(i, D) if (i > 0) {
      const bool is_equal = values[i] - values[i - 1] <= SQRT_EPSILON * scale;
      groups[i] = is_equal * groups[i - 1] + !is_equal * i, is_repeated |= is_equal;
    }
    return is_repeated;
  }

  // Takes those eigenvectors of equal eigenvalues that the matrix's eigenvectors tend to as it moves along `tangent`.
  INLINE void Align(const Scalar *tangent) {
    int groups[D];
    if (!Group(groups)) return;
    Scalar half[D][D] = {}, within[D][D] = {};
    UNROLL(r, D) UNROLL(c, D) UNROLL(k, D) half[r][c] += vectors[r][k] * tangent[k * D + c];
    UNROLL(r, D) UNROLL(c, D) if (c >= r && groups[r] == groups[c]) {
      UNROLL(k, D) within[r][c] += half[r][k] * vectors[c][k];
      within[c][r] = within[r][c];
    }
    Diagonalize(within);
  }

  INLINE void Diagonalize(Scalar (&a)[D][D]) {
    bool is_diagonal = false;
#pragma unroll 1
    for (int sweep = 0; sweep < 30 && !is_diagonal; sweep++) {
      is_diagonal = true;
      UNROLL(p, D) UNROLL(q, D) if (q > p && !(Abs(a[p][q]) <= EPSILON / 2 * Min(Abs(a[p][p]), Abs(a[q][q])))) {
        is_diagonal = false;
        const Scalar off = a[p][q], cot = Scalar(0.5) * (a[q][q] - a[p][p]) / off;
        const Scalar root = Abs(cot) * SQRT_EPSILON > 1 ? Abs(cot) : Sqrt(cot * cot + 1);
        const Scalar t = 1 / (cot + Copysign(root, cot)), c = 1 / Sqrt(t * t + 1), s = t * c;
        a[p][p] -= t * off, a[q][q] += t * off, a[p][q] = a[q][p] = 0;
        UNROLL(k, D) {
          const Scalar x = a[k][p], y = a[k][q], u = vectors[p][k], v = vectors[q][k];
          if (k != p && k != q) a[p][k] = a[k][p] = c * x - s * y, a[q][k] = a[k][q] = s * x + c * y;
          vectors[p][k] = c * u - s * v, vectors[q][k] = s * u + c * v;
        }
      }
    }
  }

  // Into the basis of the eigenvectors, or back.
  template <bool BACK> INLINE SymMatrix<D> Transformed(const SymMatrix<D> &a) const {
    SMatrix<D, D> by;
    UNROLL(r, D) UNROLL(c, D) by[r][c] = BACK ? vectors[c][r] : vectors[r][c];
    return FromUpper(by * a * Transpose(by));
  }

  INLINE SymMatrix<D> Change(const SymMatrix<D> &matrix) const {
    SymMatrix<D> change = Transformed<false>(matrix);
    UNROLL(r, D) UNROLL(c, D) change[r][c] = WithValue(change[r][c], 0);
    return change;
  }
};

// The entries of a matrix come first, and then those of a tangent, if there is one to align with.
template <int D, int LEN> INLINE Spectrum<D> SpectrumOfEntries(const Scalar (&entries)[LEN]) {
  Spectrum<D> eigen;
  eigen.Find(entries);
  if constexpr (LEN > D * D) eigen.Align(entries + D * D);
  return eigen;
}

// Each run of a gradient asks for the same decomposition. As a call with numbers for arguments NVRTC merges them, and then all
// that follows from the eigenvalues alone. For that the code below has no branches. Other compilers loop over the runs.
#ifdef __CUDACC_RTC__
constexpr bool IS_EIGEN_LONG = false;
template <int D, class... T> __device__ __attribute__((noinline, const))
#else
constexpr bool IS_EIGEN_LONG = true;
template <int D, class... T> INLINE
#endif
Spectrum<D> SpectrumOfNumbers(T... numbers) {
  const Scalar entries[] = {numbers...};
  return SpectrumOfEntries<D>(entries);
}

template <int D, int LEN, class... T> INLINE Spectrum<D> SpectrumByCall(const Scalar (&entries)[LEN], T... first) {
  if constexpr (sizeof...(T) == LEN) return SpectrumOfNumbers<D>(first...);
  else return SpectrumByCall<D>(entries, first..., entries[sizeof...(T)]);
}

// With `ALIGNS`, by the tangent in the slot whose bit is set, if one is.
template <bool ALIGNS, int D> INLINE Spectrum<D> SpectrumOf(const SymMatrix<D> &a, u32 slot_bit = 0) {
  Scalar entries[(1 + ALIGNS) * D * D] = {};
  UNROLL(r, D) UNROLL(c, D) {
    entries[r * D + c] = Scalar(a[r][c]);
    if constexpr (ALIGNS) UNROLL(slot, NUM_SLOTS) if (slot_bit >> slot & 1) entries[(D + r) * D + c] = Scalar(Slope(a[r][c], slot));
  }
  if constexpr (GRADIENT_SLOTS != 0) return SpectrumByCall<D>(entries);
  else return SpectrumOfEntries<D>(entries);
}

template <int D> INLINE u32 MatrixSlots(const SymMatrix<D> &a) {
  u32 slots = 0;
  UNROLL(r, D) UNROLL(c, D) slots |= Slots(a[r][c]);
  return slots;
}
INLINE int Order(u32 slots) { int order = 0; UNROLL(slot, NUM_SLOTS) order += slots >> slot & 1; return order; }

template <bool WANTED, int D> INLINE SVector<D> Decompose(u32 &fault, const SymMatrix<D> &a, SMatrix<D, D> &vectors) {
  const u32 slots = MatrixSlots(a), aligned_slot = slots & -slots & ~GRADIENT_SLOTS;
  const Spectrum<D> eigen = SpectrumOf<(GRADIENT_SLOTS + 1 != 1u << NUM_SLOTS)>(a, aligned_slot);
  const int order = Order(slots);
  int groups[D];
  const bool is_repeated = eigen.Group(groups);
  fault |= FAULT_EIGENVALUES * ((order > 2) | (is_repeated & (order - (aligned_slot != 0) > !WANTED)));
  const SymMatrix<D> change = eigen.Change(a);
  SVector<D> values;
  UNROLL(i, D) {
    Scalar over_gap[D];
    SVector<D> first{};
    UNROLL(j, D) if (slots && j != i) {
      over_gap[j] = ZeroIf(1 / (eigen.values[i] - eigen.values[j]), groups[j] == groups[i]);
      first[j] = WithValue(change[i][j] * over_gap[j], 0);
    }
    SVector<D> whole = first;
    values[i] = change[i][i], whole[i] = 1;
    if (order == 2) {
      UNROLL(j, D) if (j != i) {
        values[i] += change[i][j] * first[j];
        if (WANTED) whole[j] += (Dot(change[j], first) - change[i][i] * first[j]) * over_gap[j];
      }
      if (WANTED) whole[i] -= NormSquared(first) * Scalar(0.5);
    }
    values[i] = WithValue(values[i], eigen.values[i]);
    if (WANTED) UNROLL(r, D) {
      vectors[r][i] = whole[i] * eigen.vectors[i][r];
      UNROLL(j, D) if (slots && j != i) vectors[r][i] += whole[j] * eigen.vectors[j][r];
    }
  }
  return values;
}

template <int D> INLINE Tuple2<SVector<D>, SMatrix<D, D>> Eigen(u32 &fault, SymMatrix<D> a) {
  Tuple2<SVector<D>, SMatrix<D, D>> both;
  both._0 = Decompose<true>(fault, a, both._1);
  return both;
}
template <int D> INLINE SVector<D> Eigenvalues(u32 &fault, SymMatrix<D> a) { SMatrix<D, D> v; return Decompose<false>(fault, a, v); }
template <int D> INLINE SMatrix<D, D> Eigenvectors(u32 &fault, SymMatrix<D> a) { SMatrix<D, D> v; Decompose<true>(fault, a, v); return v; }

// A function's value and its first two derivatives at one place.
template <class T> struct Jet { T at[3]; };

// Clears each flag unless the quadrature gives the change of the function, or of its slope, to within rounding.
INLINE void JudgeCloseness(Scalar low, Scalar high, const Scalar (&a)[3], const Scalar (&b)[3], bool (&is_close)[2]) {
  const Scalar gap = high - low, curvature = Min(Abs(a[2]), Abs(b[2]));
  const Scalar size = Max(Abs(low), Abs(high));
  const Scalar reach = Select(curvature > 0, Max(size, Min(gap * curvature / Abs(b[2] - a[2]), Scalar(1))), size);
  const Scalar means[] = {(a[1] + b[1]) / 2 - gap * (b[2] - a[2]) * Scalar(1.0 / 12), (a[2] + b[2]) / 2};
  UNROLL(n, 2) {
    const Scalar terms = Abs(a[n]) + Abs(b[n]) + reach * Min(Abs(a[n + 1]), Abs(b[n + 1]));
    is_close[n] &= (gap <= SQRT_EPSILON * size) | (Abs(b[n] - a[n] - gap * means[n]) <= NOISE * terms);
  }
}

// `f[low, high]`, `f[low, low, high]` and `f[low, high, high]`.
template <class T> INLINE Jet<T> DividedDifferences(Scalar low, Scalar high, const T (&a)[3], const T (&b)[3]) {
  bool is_close[] = {true, true};
  JudgeCloseness(low, high, {Scalar(a[0]), Scalar(a[1]), Scalar(a[2])}, {Scalar(b[0]), Scalar(b[1]), Scalar(b[2])}, is_close);
  UNROLL(slot, NUM_SLOTS) if ((Slots(a[0]) | Slots(b[0])) >> slot & 1) {
    Scalar da[3], db[3];
    UNROLL(n, 3) da[n] = Scalar(Slope(a[n], slot)), db[n] = Scalar(Slope(b[n], slot));
    JudgeCloseness(low, high, da, db, is_close);
  }
  const Scalar gap = high - low, over_gap = 1 / gap, half = 0.5;
  const T first = (b[0] - a[0]) * over_gap, tilt = (b[2] - a[2]) * Scalar(1.0 / 12);
  const T mean = half * Select(is_close[1], half * (a[2] + b[2]), (b[1] - a[1]) * over_gap);
  return {{Select(is_close[0], half * (a[1] + b[1]) - gap * tilt, first),
           Select(is_close[0], mean - tilt, (first - a[1]) * over_gap),
           Select(is_close[0], mean + tilt, (b[1] - first) * over_gap)}};
}

// The function with these jets at the eigenvalues. They are `Real` if the function captures what varies.
template <int D, class T> INLINE SymMatrix<D> Series(u32 &fault, const Spectrum<D> &eigen, const SymMatrix<D> &a, const Jet<T> (&jets)[D]) {
  const int order = Order(MatrixSlots(a));
  SMatrix<D, D> result{};
  if (order > 2) fault |= FAULT_EIGENVALUES;
  if (order == 0) {
    UNROLL(r, D) UNROLL(c, D) UNROLL(i, D) result[r][c] += jets[i].at[0] * (eigen.vectors[i][r] * eigen.vectors[i][c]);
    return FromUpper(result);
  }
  const SymMatrix<D> change = eigen.Change(a);
  const Scalar(&x)[D] = eigen.values;
  T second[D][D];
  UNROLL(i, D) {
    result[i][i] = jets[i].at[0] + jets[i].at[1] * change[i][i], second[i][i] = jets[i].at[2] * Scalar(0.5);
    UNROLL(j, D) if (j > i) {
      const Jet<T> differences = DividedDifferences(x[i], x[j], jets[i].at, jets[j].at);
      result[i][j] = differences.at[0] * change[i][j], second[i][j] = differences.at[1], second[j][i] = differences.at[2];
    }
  }
  if (order == 2) UNROLL(i, D) UNROLL(j, D) UNROLL(k, D) if (j >= i) {
    const int low = k < i ? k : i, high = k > j ? k : j, middle = i + j + k - low - high;
    T mean = second[middle][low + high - middle];
    if (low < middle && middle < high) {
      const Scalar part = Select(x[high] > x[low], (x[middle] - x[low]) / (x[high] - x[low]), Scalar(0.5));
      mean = second[middle][low] * part + second[middle][high] * (1 - part);
    }
    result[i][j] += mean * (change[i][k] * change[k][j]);
  }
  return eigen.template Transformed<true>(FromUpper(result));
}

// `x` is an eigenvalue.
#define SPECTRAL(Name, jet)                                           \
  template <int D> INLINE SymMatrix<D> Name(u32 &fault, SymMatrix<D> a) { \
    const Spectrum<D> eigen = SpectrumOf<false>(a);                   \
    Jet<Scalar> jets[D];                                              \
    UNROLL(i, D) { const Scalar x = eigen.values[i]; jets[i] = jet; } \
    return Series(fault, eigen, a, jets);                             \
  }
INLINE Jet<Scalar> ExpJet(Scalar x) { const Scalar f = Exp(x); return {{f, f, f}}; }
INLINE Jet<Scalar> LogJet(Scalar x) { return {{Ln(x), 1 / x, -1 / x / x}}; }
INLINE Jet<Scalar> SqrtJet(Scalar x, Scalar scale) {
  const bool is_zero = (x <= 0) & (x >= -NOISE * scale);
  return {{ZeroIf(Sqrt(x), is_zero), ZeroIf(Scalar(0.5) / Sqrt(x), is_zero), ZeroIf(Scalar(-0.25) / Sqrt(x) / x, is_zero)}};
}
SPECTRAL(Exp, ExpJet(x))
SPECTRAL(Log, LogJet(x))
SPECTRAL(Sqrt, SqrtJet(x, eigen.scale))
#undef SPECTRAL

// `Inner` is the function with two more slots, as in `calculus.hip`.
template <class Inner, class Captures, int D> INLINE SymMatrix<D> MapEigenvalues(u32 &fault, const Captures &captures, SymMatrix<D> a) {
  const Spectrum<D> eigen = SpectrumOf<false>(a);
  Jet<Real> jets[D];
  UNROLL(i, D) {
    typename Inner::Number x = eigen.values[i];
    x.value.tangent = {1, true}, x.tangent = {1, true};
    const typename Inner::Number f = Inner::Call(fault, captures, false, x);
    jets[i] = {{f.value.value, f.value.tangent.slope, f.tangent.slope.tangent.slope}};
  }
  return Series(fault, eigen, a, jets);
}
