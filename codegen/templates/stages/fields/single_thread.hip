// A basis so small that one thread holds the element's unknowns, and needs no shared memory.
// Where the points are unrolled the tables fold into the code, and their zeros cost nothing.

template <class S> struct SingleThreadField : FieldBase<S> {
  static constexpr int N = S::ELEM_SIZE, C = S::NUM_COMP;

  Scalar nodal[C][N];
  // The offsets of a deterministic operator's pairs are not its input's, so they are fetched beside those.
  Node early[N];

  INLINE SingleThreadField(Element &elem, const Binding<typename S::Real> &binding) : FieldBase<S>(elem, binding) {
    UNROLL(c, C) UNROLL(n, N) nodal[c][n] = -0.0;
    if constexpr (S::LOCATES_EARLY) UNROLL(n, N) early[n] = this->lvec.Locate(elem, n);
  }

  INLINE void ReadLVec(Element &elem, int) {
    UNROLL(n, N) {
      const Node node = this->lvec.Locate(elem, n);
      UNROLL(c, C) nodal[c][n] = Gather(this->lvec, elem, node, c);
    }
  }

  INLINE void ReadPoint(const Element &, const Point &point, Scalar *reads) const {
    UNROLL(entry, S::NUM_ENTRIES) {
      UNROLL(c, C) reads[S::RealOf(c, entry)] = -0.0;
      UNROLL(n, N) {
        const Scalar coefficient = S::Table(entry, point.q, n);
        if (POINT_UNROLL == 1 || coefficient != 0) UNROLL(c, C) reads[S::RealOf(c, entry)] += coefficient * nodal[c][n];
      }
    }
  }

  INLINE void WritePoint(const Element &, const Point &point, const Scalar *writes) {
    UNROLL(entry, S::NUM_ENTRIES) UNROLL(n, N) {
      const Scalar coefficient = S::Table(entry, point.q, n);
      if (POINT_UNROLL == 1 || coefficient != 0) UNROLL(c, C) nodal[c][n] += coefficient * writes[S::RealOf(c, entry)];
    }
  }

  INLINE void WriteLVec(const Element &elem, int) {
    UNROLL(n, N) {
      const Node node = S::LOCATES_EARLY ? early[n] : this->lvec.Locate(elem, n);
      UNROLL(c, C) ScatterAdd(this->lvec, elem, node, c, nodal[c][n]);
    }
  }
};
