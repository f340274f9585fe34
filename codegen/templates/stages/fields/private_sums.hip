// A small basis that is written at arbitrary points. Each thread sums its own points
// for all nodes in registers, and the element's threads meet only once, at the end.

template <class S, class = typename S::Blocks> struct PrivateSumsField;

template <class S, class... Blocks> struct PrivateSumsField<S, List<Blocks...>> : FieldBase<S> {
  static constexpr int C = S::NUM_COMP, N = S::ELEM_SIZE, RECORD = (C * N) | 1;

  Scalar nodal[C][N] = {};

  INLINE PrivateSumsField(Element &elem, const Binding<typename S::Real> &binding) : FieldBase<S>(elem, binding) {}

  INLINE void WritePoint(const Element &, const Point &point, const Scalar *writes) {
    if (point.exists) (AddToNodes<Blocks>(point, writes), ...);
  }

  INLINE void WriteLVec(Element &elem, int) {
    Scalar *const records = elem.shared + S::SHARED_AT;
    elem.ClaimScratch();
    UNROLL(c, C) UNROLL(n, N) records[elem.thread * RECORD + c * N + n] = nodal[c][n];
    elem.Sync();
    UNROLL(pass, (N + THREADS_PER_ELEM - 1) / THREADS_PER_ELEM) {
      const int local = pass * THREADS_PER_ELEM + elem.thread;
      if (local >= N) continue;
      const Node node = this->lvec.Locate(elem, local);
      UNROLL(c, C) {
        Scalar sum = -0.0;
        UNROLL(thread, THREADS_PER_ELEM) sum += records[thread * RECORD + c * N + local];
        ScatterAdd(this->lvec, elem, node, c, sum);
      }
    }
  }

private:
  // Terms that have the same factors in the faster directions are summed before they go on.
  template <class B> INLINE void AddToNodes(const Point &point, const Scalar *writes) {
    const FactorRows<B> rows(point);
    UNROLL(c, C) UNROLL(z, B::PZ) UNROLL(fx, B::NUM_X) {
      Scalar line[B::PY];
      UNROLL(y, B::PY) line[y] = -0.0;
      UNROLL(fy, B::NUM_Y) {
        Scalar plane = -0.0;
        bool has_term = false;
        UNROLL(term, B::NUM_TERMS) if (B::FactorOf(term, 0) == fx && B::FactorOf(term, 1) == fy) {
          plane += rows.z[B::FactorOf(term, 2)][z] * (B::SignOf(term) * writes[S::RealOf(c, B::EntryOf(term))]);
          has_term = true;
        }
        if (has_term) UNROLL(y, B::PY) line[y] += rows.y[fy][y] * plane;
      }
      UNROLL(y, B::PY) UNROLL(x, B::PX) nodal[c][B::FIRST_NODE + (z * B::PY + y) * B::PX + x] += rows.x[fx][x] * line[y];
    }
  }
};
