// Coordinates whose Jacobian is the same all over the element. Each thread works it out once from the vertices, and the
// compiler then takes its inverse and its determinant out of the loop over the points.

template <class S> struct AffineField : FieldBase<S> {
  static constexpr int N = S::ELEM_SIZE, C = S::NUM_COMP, DERIVATIVES = S::NUM_ENTRIES - S::VALUE_ENTRIES;

  Scalar nodal[C][N], derivatives[C][DERIVATIVES];

  INLINE AffineField(Element &elem, const Binding<typename S::Real> &binding) : FieldBase<S>(elem, binding) {}

  INLINE void ReadLVec(const Element &elem, int) {
    UNROLL(n, N) {
      const Node node = this->lvec.Locate(elem, n);
      UNROLL(c, C) nodal[c][n] = Gather(this->lvec, elem, node, c);
    }
    UNROLL(c, C) UNROLL(k, DERIVATIVES) {
      derivatives[c][k] = -0.0;
      UNROLL(n, N) if (S::Derivative(k, n) != 0) derivatives[c][k] += S::Derivative(k, n) * nodal[c][n];
    }
  }

  INLINE void ReadPoint(const Element &, const Point &point, Scalar *reads) const {
    UNROLL(c, C) {
      if constexpr (S::VALUE_ENTRIES > 0) {
        reads[S::RealOf(c, 0)] = -0.0;
        UNROLL(n, N) reads[S::RealOf(c, 0)] += S::Value(point.q, n) * nodal[c][n];
      }
      UNROLL(k, DERIVATIVES) reads[S::RealOf(c, S::VALUE_ENTRIES + k)] = derivatives[c][k];
    }
  }
};
