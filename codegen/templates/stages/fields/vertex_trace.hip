// The values and gradient of a multilinear field on facets, such as straight-sided geometry, where it is only
// read. The vertices of the cell, or of each neighbour, become the coefficients of 1, x, y, xy and so on. A
// point then takes a few multiplications.

template <class S> struct VertexTraceField : FieldBase<S> {
  static constexpr int NUM_VERTICES = 1 << DIM, C = S::NUM_COMP, NUM_POLYNOMIALS = S::NUM_PARTS * C;
  static constexpr bool IS_OUTER = S::NUM_PARTS > 1;

  // This thread's point along the axes of every facet.
  Scalar a, b;

  INLINE VertexTraceField(Element &elem, const Binding<typename S::Real> &binding) : FieldBase<S>(elem, binding) {
    a = FACET_POINTS[u32(elem.thread) % FACET_LINE];
    b = FACET_POINTS[u32(elem.thread) / FACET_LINE % FACET_LINE];
    UNROLL(pass, (S::ELEM_SIZE + THREADS_PER_ELEM - 1) / THREADS_PER_ELEM) {
      // Spare threads repeat a load, since a branch around it would hold back the loads after it.
      const u32 wanted = pass * THREADS_PER_ELEM + elem.thread;
      const bool is_needed = (pass + 1) * THREADS_PER_ELEM <= S::ELEM_SIZE || wanted < S::ELEM_SIZE;
      const u32 n = is_needed ? wanted : 0;
      const Node node = this->lvec.Locate(elem, n);
      UNROLL(c, C) {
        const Scalar value = Gather(this->lvec, elem, node, c);
        if (is_needed) Coefficient(elem, n / NUM_VERTICES * C + c, n % NUM_VERTICES) = value;
      }
    }
    elem.is_loading = true;
  }

  INLINE void ReadLVec(Element &elem, int) {
    if (elem.is_loading) elem.Sync();
    UNROLL(pass, (NUM_POLYNOMIALS + THREADS_PER_ELEM - 1) / THREADS_PER_ELEM) {
      const int polynomial = pass * THREADS_PER_ELEM + elem.thread;
      if (polynomial >= NUM_POLYNOMIALS) continue;
      Scalar terms[NUM_VERTICES];
      UNROLL(n, NUM_VERTICES) terms[n] = Coefficient(elem, polynomial, n) * Scalar(1.0 / NUM_VERTICES);
      UNROLL(k, DIM) UNROLL(n, NUM_VERTICES) if (!(n >> k & 1)) {
        const Scalar low = terms[n], high = terms[n | 1 << k];
        // A neighbour is only seen from one facet, so its last coordinate starts there.
        terms[n] = IS_OUTER && k == DIM - 1 ? low + low : low + high;
        terms[n | 1 << k] = high - low;
      }
      UNROLL(n, NUM_VERTICES) Coefficient(elem, polynomial, n) = terms[n];
    }
    elem.needs_barrier = true;
  }

  INLINE void ReadPoint(const Element &elem, const Point &point, Scalar *reads) const {
    const int across = IS_OUTER ? DIM - 1 : point.i / 2, first = across == 0 ? 1 : 0, second = across == 2 ? 1 : 2;
    UNROLL(c, C) {
      // The coefficients of 1, a, b and ab: in the values on the facet, and in their derivative across it.
      Scalar values[4], slopes[4];
      UNROLL(n, NUM_VERTICES / 2) {
        const int polynomial = IS_OUTER ? point.i * C + c : c, term = (n & 1) << first | (n >> 1) << second;
        slopes[n] = Coefficient(elem, polynomial, term | 1 << across);
        values[n] = Coefficient(elem, polynomial, term);
        if (!IS_OUTER) values[n] += point.i % 2 ? slopes[n] : -slopes[n];
      }
      if (S::VALUE_ENTRIES) reads[S::RealOf(c, 0)] = At(values);
      if (S::NUM_ENTRIES > S::VALUE_ENTRIES) UNROLL(k, DIM) {
        Scalar &derivative = reads[S::RealOf(c, S::VALUE_ENTRIES + k)];
        if constexpr (DIM == 2) derivative = k == across ? At(slopes) : values[1];
        else derivative = k == across ? At(slopes) : k == first ? values[1] + values[3] * b : values[2] + values[3] * a;
      }
    }
  }

private:
  INLINE static Scalar &Coefficient(const Element &elem, int polynomial, int n) {
    return elem.shared[S::SHARED_AT + n * NUM_POLYNOMIALS + polynomial];
  }

  INLINE Scalar At(const Scalar *terms) const {
    if constexpr (DIM == 2) return terms[0] + terms[1] * a;
    else return terms[0] + terms[1] * a + (terms[2] + terms[3] * a) * b;
  }
};
