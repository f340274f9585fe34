// Between the reference space of the stages and the space in which the qfunction works.

template <int N> struct Reals {
  Scalar at[N > 0 ? N : 1];
};

// A qfunction's argument: NUM_COMP rows of WIDTH reals each in reference space, from FIRST_REAL on.
template <int FIRST_REAL_, int NUM_COMP_, int WIDTH_, Map MAP_, bool IS_WEIGHTED_, bool IS_PROJECTED_> struct Argument {
  static constexpr int FIRST_REAL = FIRST_REAL_, NUM_COMP = NUM_COMP_, WIDTH = WIDTH_;
  static constexpr Map MAP = MAP_;
  static constexpr bool IS_WEIGHTED = IS_WEIGHTED_, IS_PROJECTED = IS_PROJECTED_;
};

// Without geometry, arguments pass unchanged.
template <int WEIGHT_REAL> struct ReferenceFrame {
  const Scalar *reads;

  INLINE explicit ReferenceFrame(const Scalar *point_reads) : reads(point_reads) {}

  INLINE Reals<1> Weight() const { return {{reads[WEIGHT_REAL]}}; }

  template <class A> using Flat = Reals<A::NUM_COMP * A::WIDTH>;

  template <class A> INLINE Flat<A> Read() const {
    Flat<A> flat;
    UNROLL(n, A::NUM_COMP * A::WIDTH) flat.at[n] = reads[A::FIRST_REAL + n];
    return flat;
  }

  template <class A> INLINE void Write(const Flat<A> &flat, Scalar *writes) const {
    UNROLL(n, A::NUM_COMP * A::WIDTH) writes[A::FIRST_REAL + n] = flat.at[n];
  }
};

// To rounding, for a normal number. CUDA's own functions have a branch for the others, which the scheduler cannot
// move work across. The hardware's estimate has about 20 bits, and one step of third order triples them.
INLINE Scalar Reciprocal(Scalar x) {
#ifdef __CUDA_ARCH__
  if constexpr (IS_SINGLE) return 1 / x;
  double y;
  asm("rcp.approx.ftz.f64 %0, %1;" : "=d"(y) : "d"(double(x)));
  const double error = fma(-double(x), y, 1.0);
  return fma(y, fma(error, error, error), y);
#else
  return 1 / x;
#endif
}

INLINE Scalar ReciprocalRoot(Scalar x) {
#ifdef __CUDA_ARCH__
  if constexpr (IS_SINGLE) return rsqrt(x);
  double y;
  asm("rsqrt.approx.ftz.f64 %0, %1;" : "=d"(y) : "d"(double(x)));
  const double error = fma(-x * y, y, 1.0);
  return fma(y * error, fma(error, 0.375, 0.5), y);
#elif defined(__HIPCC_RTC__)
  // HIP has no overload for floats.
  return IS_SINGLE ? rsqrtf(x) : Scalar(rsqrt(double(x)));
#else
  return rsqrt(x);
#endif
}

// An element of D dimensions in a space of S. What a kernel does not use of it folds away.
// On a facet of the element, COVECTOR_REAL is the place of the facet's reference covector, and otherwise -1.
template <int S, int D, int JACOBIAN_REAL, int WEIGHT_REAL, bool WEIGHT_IS_VOLUME, int COVECTOR_REAL> struct PhysicalFrame {
  static constexpr bool IS_ON_FACET = COVECTOR_REAL >= 0;
  const Scalar *reads;
  // The (pseudo-)inverse of J is `adjugate * inverse_scale`.
  Scalar j[S][D], adjugate[D][S], inverse_scale, inverse_det, weight, size, outward[S];

  INLINE explicit PhysicalFrame(const Scalar *point_reads) : reads(point_reads) {
    UNROLL(a, S) UNROLL(k, D) j[a][k] = reads[JACOBIAN_REAL + a * D + k];
    Scalar det;
    if constexpr (S == D) {
      det = Adjugate(j, adjugate);
      inverse_scale = inverse_det = IS_ON_FACET ? Reciprocal(det) : 1 / det;
    } else {
      Scalar metric[D][D] = {}, metric_adjugate[D][D];
      UNROLL(k, D) UNROLL(l, D) UNROLL(a, S) metric[k][l] += j[a][k] * j[a][l];
      det = sqrt(Adjugate(metric, metric_adjugate));
      inverse_det = 1 / det;
      inverse_scale = inverse_det * inverse_det;
      UNROLL(k, D) UNROLL(a, S) {
        adjugate[k][a] = -0.0;
        UNROLL(l, D) adjugate[k][a] += metric_adjugate[k][l] * j[a][l];
      }
    }
    weight = WEIGHT_IS_VOLUME ? reads[WEIGHT_REAL] : reads[WEIGHT_REAL] * fabs(det);
    if constexpr (IS_ON_FACET) {
      // The covector in physical space is `outward * inverse_scale`. The weight and the normal need no division by det.
      Scalar square = -0.0;
      UNROLL(a, S) {
        outward[a] = -0.0;
        UNROLL(k, D) if (reads[COVECTOR_REAL + k] != 0) outward[a] += adjugate[k][a] * reads[COVECTOR_REAL + k];
        square += outward[a] * outward[a];
      }
      const Scalar inverse_length = ReciprocalRoot(square);
      UNROLL(a, S) outward[a] *= det < 0 ? -inverse_length : inverse_length;
      size = (S == D ? fabs(det) : det * det) * inverse_length;
      weight = reads[WEIGHT_REAL] * (square * inverse_length) * (S == D ? 1 : inverse_det);
    } else {
      const Scalar measure = CELL_MEASURE * fabs(det);
      size = D == 1 ? measure : D == 2 ? sqrt(measure) : cbrt(measure);
    }
  }

  INLINE Reals<1> Size() const { return {{size}}; }

  INLINE Reals<1> Side() const { return {{reads[WEIGHT_REAL + 1]}}; }

  INLINE Reals<1> Weight() const { return {{weight}}; }

  INLINE Reals<S> Normal() const {
    Reals<S> normal;
    if constexpr (IS_ON_FACET) UNROLL(a, S) normal.at[a] = outward[a];
    else if constexpr (S == 2) normal = {{j[1][0], -j[0][0]}};
    else UNROLL(a, 3) normal.at[a] = j[(a + 1) % 3][0] * j[(a + 2) % 3][1] - j[(a + 2) % 3][0] * j[(a + 1) % 3][1];
    if (!IS_ON_FACET) UNROLL(a, S) normal.at[a] *= inverse_det;
    return normal;
  }

  template <class A> static constexpr bool IS_VECTOR = A::MAP == Map::COVARIANT || A::MAP == Map::CONTRAVARIANT;
  template <class A> using Flat = Reals<A::NUM_COMP * (IS_VECTOR<A> ? S : A::WIDTH)>;

  template <class A> INLINE Flat<A> Read() const {
    Flat<A> flat;
    const Scalar *reference = reads + A::FIRST_REAL;
    if constexpr (IS_VECTOR<A>) {
      UNROLL(c, A::NUM_COMP) UNROLL(a, S) {
        Scalar sum = -0.0;
        UNROLL(k, D) sum += Entry<A>(a, k) * reference[c * D + k];
        flat.at[c * S + a] = Scale<A>() * sum;
      }
    } else {
      UNROLL(n, A::NUM_COMP * A::WIDTH) flat.at[n] = Scale<A>() * reference[n];
    }
    if constexpr (A::IS_PROJECTED) Project(flat);
    return flat;
  }

  template <class A> INLINE void Write(Flat<A> flat, Scalar *writes) const {
    if constexpr (A::IS_PROJECTED) Project(flat);
    Scalar *reference = writes + A::FIRST_REAL;
    const Scalar scale = A::IS_WEIGHTED ? weight * Scale<A>() : Scale<A>();
    if constexpr (IS_VECTOR<A>) {
      UNROLL(c, A::NUM_COMP) UNROLL(k, D) {
        Scalar sum = -0.0;
        UNROLL(a, S) sum += Entry<A>(a, k) * flat.at[c * S + a];
        reference[c * D + k] = scale * sum;
      }
    } else {
      UNROLL(n, A::NUM_COMP * A::WIDTH) reference[n] = scale * flat.at[n];
    }
  }

private:
  // Takes the part along the facet's normal out of each vector.
  template <int N> INLINE void Project(Reals<N> &vectors) const {
    UNROLL(c, N / S) {
      Scalar along = -0.0;
      UNROLL(a, S) along += outward[a] * vectors.at[c * S + a];
      UNROLL(a, S) vectors.at[c * S + a] -= along * outward[a];
    }
  }

  template <class A> INLINE Scalar Entry(int a, int k) const { return A::MAP == Map::COVARIANT ? adjugate[k][a] : j[a][k]; }

  template <class A> INLINE Scalar Scale() const {
    return A::MAP == Map::IDENTITY ? 1 : A::MAP == Map::COVARIANT ? inverse_scale : inverse_det;
  }

  // Returns the determinant.
  INLINE static Scalar Adjugate(const Scalar (&m)[D][D], Scalar (&out)[D][D]) {
    UNROLL(r, D) UNROLL(c, D) {
      if constexpr (D == 1) out[r][c] = 1;
      else if constexpr (D == 2) out[r][c] = r == c ? m[1 - r][1 - c] : -m[r][c];
      else out[r][c] = m[(c + 1) % 3][(r + 1) % 3] * m[(c + 2) % 3][(r + 2) % 3] -
                       m[(c + 1) % 3][(r + 2) % 3] * m[(c + 2) % 3][(r + 1) % 3];
    }
    Scalar det = -0.0;
    UNROLL(k, D) det += m[0][k] * out[k][0];
    return det;
  }
};

// One frame for each geometry, or else the reference frame. Each reads its own Jacobian, so their types differ.
template <class... Each> struct FrameList : Each... {
  INLINE explicit FrameList(const Scalar *reads) : Each(reads)... {}

  template <class Frame> INLINE const Frame &Get() const { return *this; }
};
