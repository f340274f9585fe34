// A basis so small that one thread holds the element's unknowns, and needs no shared memory.
// Where the points are unrolled the tables fold into the code, and their zeros cost nothing.

template <class S> struct SoloField : FieldBase<S> {
  static constexpr int N = S::ELEM_SIZE, C = S::NUM_COMP;

  double nodal[C][N];
  // The offsets of a deterministic operator's pairs are not its input's, so they are fetched beside those.
  typename LVec<S>::Node early[N];

  INLINE SoloField(Element &elem, const Binding<typename S::Real> &binding) : FieldBase<S>(elem, binding) {
    UNROLL(c, C) UNROLL(n, N) nodal[c][n] = -0.0;
    if constexpr (S::LOCATES_EARLY) UNROLL(n, N) early[n] = this->lvec.Locate(elem, n);
  }

  INLINE void ReadLVec(Element &elem, int) {
    UNROLL(n, N) {
      const auto node = this->lvec.Locate(elem, n);
      UNROLL(c, C) nodal[c][n] = this->lvec.Get(elem, node, c);
    }
  }

  // All of the basis's work happens at the points.
  INLINE void Interp(Element &, int) {}
  INLINE void Grad(Element &, int) {}
  INLINE void Div(Element &, int) {}
  INLINE void Curl(Element &, int) {}
  INLINE void GradTranspose(Element &, int) {}
  INLINE void DivTranspose(Element &, int) {}
  INLINE void CurlTranspose(Element &, int) {}
  INLINE void InterpTranspose(Element &, int) {}

  INLINE void ReadPoint(const Element &, const Point &point, double *reads) const {
    UNROLL(term, S::NUM_TERMS) {
      UNROLL(c, C) reads[RealOf<S>(c, term)] = -0.0;
      UNROLL(n, N) {
        const double shape = S::Shape(term, point.q, n);
        if (POINT_UNROLL == 1 || shape != 0) UNROLL(c, C) reads[RealOf<S>(c, term)] += shape * nodal[c][n];
      }
    }
  }

  INLINE void WritePoint(const Element &, const Point &point, const double *writes) {
    UNROLL(term, S::NUM_TERMS) UNROLL(n, N) {
      const double shape = S::Shape(term, point.q, n);
      if (POINT_UNROLL == 1 || shape != 0) UNROLL(c, C) nodal[c][n] += shape * writes[RealOf<S>(c, term)];
    }
  }

  INLINE void WriteLVec(const Element &elem, int) {
    UNROLL(n, N) {
      const auto node = S::LOCATES_EARLY ? early[n] : this->lvec.Locate(elem, n);
      UNROLL(c, C) this->lvec.Add(elem, node, c, nodal[c][n]);
    }
  }
};
