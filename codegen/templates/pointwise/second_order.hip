// The gradient of a vector that the geometry maps, which takes in the second derivatives of the cell's map.
// That of a gradient is a Hessian. `engine/cpu/second_order.rs` has the formulas.

// A is the argument, with the derivatives in reference space. The vectors themselves lie from VECTOR_REAL on, where
// another argument has written its part already if IS_SHARED.
template <class A, int VECTOR_REAL_, bool IS_SYMMETRIC_, bool IS_SHARED_> struct GradientOf : A {
  static constexpr int VECTOR_REAL = VECTOR_REAL_;
  static constexpr bool IS_SYMMETRIC = IS_SYMMETRIC_, IS_SHARED = IS_SHARED_;
};

// The place of an entry among those of an N by N matrix, in Voigt order if it is symmetric.
template <int N, bool IS_SYMMETRIC> INLINE constexpr int PlaceOf(int r, int c) {
  return !IS_SYMMETRIC ? r * N + c : r == c ? r : N * (N + 1) / 2 - r - c;
}

// It serves only such arguments. What it has in common with the `Frame` of the others is computed once.
template <class Frame, int S, int D, int HESSIAN_REAL> struct SecondOrderFrame {
  Frame frame;
  Scalar christoffel[D][D][D];

  INLINE explicit SecondOrderFrame(const Scalar *reads) : frame(reads) {
    UNROLL(m, D) UNROLL(k, D) UNROLL(l, D) {
      Scalar sum = -0.0;
      UNROLL(a, S) sum += frame.adjugate[m][a] * reads[HESSIAN_REAL + a * (D * (D + 1) / 2) + PlaceOf<D, true>(k, l)];
      christoffel[m][k][l] = frame.inverse_scale * sum;
    }
  }

  template <class A> static constexpr int LEN = A::IS_SYMMETRIC ? S * (S + 1) / 2 : S * S;
  template <class A> using Flat = Reals<A::NUM_COMP * LEN<A>>;

  template <class A> INLINE Flat<A> Read() const {
    Flat<A> flat;
    UNROLL(c, A::NUM_COMP) {
      const Scalar *derivatives = frame.reads + A::FIRST_REAL + c * A::WIDTH, *vector = frame.reads + A::VECTOR_REAL + c * D;
      Scalar reference[D][D], physical[S][S];
      UNROLL(k, D) UNROLL(l, D) {
        reference[k][l] = derivatives[PlaceOf<D, A::IS_SYMMETRIC>(k, l)];
        UNROLL(m, D) reference[k][l] += Connection<A>(k, l, m) * vector[m];
      }
      UNROLL(a, S) {
        Scalar row[D];
        UNROLL(l, D) {
          row[l] = -0.0;
          UNROLL(k, D) row[l] += Entry<A>(a, k) * reference[k][l];
        }
        UNROLL(b, S) {
          physical[a][b] = -0.0;
          UNROLL(l, D) physical[a][b] += frame.adjugate[l][b] * row[l];
        }
      }
      if constexpr (A::IS_PROJECTED) Project(physical);
      UNROLL(a, S) UNROLL(b, S) if (a <= b || !A::IS_SYMMETRIC)
        flat.at[c * LEN<A> + PlaceOf<S, A::IS_SYMMETRIC>(a, b)] = Scale<A>() * physical[a][b];
    }
    return flat;
  }

  template <class A> INLINE void Write(const Flat<A> &flat, Scalar *writes) const {
    UNROLL(c, A::NUM_COMP) {
      Scalar *derivatives = writes + A::FIRST_REAL + c * A::WIDTH, *vector = writes + A::VECTOR_REAL + c * D;
      Scalar physical[S][S];
      UNROLL(a, S) UNROLL(b, S)
        physical[a][b] = frame.weight * Scale<A>() * flat.at[c * LEN<A> + PlaceOf<S, A::IS_SYMMETRIC>(a, b)];
      if constexpr (A::IS_PROJECTED) Project(physical);
      UNROLL(n, A::WIDTH) derivatives[n] = -0.0;
      if (!A::IS_SHARED) UNROLL(m, D) vector[m] = -0.0;
      UNROLL(k, D) {
        Scalar row[S];
        UNROLL(b, S) {
          row[b] = -0.0;
          UNROLL(a, S) row[b] += Entry<A>(a, k) * physical[a][b];
        }
        UNROLL(l, D) {
          Scalar reference = -0.0;
          UNROLL(b, S) reference += frame.adjugate[l][b] * row[b];
          derivatives[PlaceOf<D, A::IS_SYMMETRIC>(k, l)] += reference;
          UNROLL(m, D) vector[m] += Connection<A>(k, l, m) * reference;
        }
      }
    }
  }

private:
  // What component m of the vector adds to the derivative of component k along l.
  template <class A> INLINE Scalar Connection(int k, int l, int m) const {
    if (A::MAP == Map::COVARIANT) return -christoffel[m][k][l];
    Scalar sum = christoffel[k][l][m];
    if (k == m) UNROLL(n, D) sum -= christoffel[n][n][l];
    return sum;
  }

  template <class A> INLINE Scalar Entry(int a, int k) const {
    return A::MAP == Map::COVARIANT ? frame.adjugate[k][a] : frame.j[a][k];
  }

  template <class A> INLINE Scalar Scale() const {
    return frame.inverse_scale * (A::MAP == Map::COVARIANT ? frame.inverse_scale : frame.inverse_det);
  }

  INLINE void Project(Scalar (&rows)[S][S]) const {
    UNROLL(a, S) {
      Scalar along = -0.0;
      UNROLL(b, S) along += frame.outward[b] * rows[a][b];
      UNROLL(b, S) rows[a][b] -= along * frame.outward[b];
    }
  }
};
