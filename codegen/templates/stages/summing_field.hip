// A small tensor basis that is written at arbitrary points. Each thread sums its own points for
// all nodes in registers, and the element's threads meet only once, at the end.

template <class S> struct SummingField : FieldBase<S> {
  using Basis = typename S::Basis;
  static constexpr int P = Basis::P, C = S::NUM_COMP, N = S::ELEM_SIZE, NUM_FACTORS = Basis::NUM_FACTORS;
  static constexpr int PY = DIM > 1 ? P : 1, PZ = DIM > 2 ? P : 1, RECORD = (C * N) | 1;

  double nodal[C][N] = {};

  INLINE SummingField(Element &elem, const Binding<typename S::Real> &binding) : FieldBase<S>(elem, binding) {}

  INLINE void GradTranspose(Element &, int) {}
  INLINE void InterpTranspose(Element &, int) {}

  // Terms that have the same factors in the faster directions are summed before they go on.
  INLINE void WritePoint(const Element &, const Point &point, const double *writes) {
    if (!point.exists) return;
    double factors[3][NUM_FACTORS][P];
    FactorsAt<Basis>(point, factors);
    UNROLL(c, C) UNROLL(z, PZ) UNROLL(fx, NUM_FACTORS) if (HasTerm(fx, -1)) {
      double line[PY];
      UNROLL(y, PY) line[y] = -0.0;
      UNROLL(fy, NUM_FACTORS) if (HasTerm(fx, fy)) {
        double plane = -0.0;
        UNROLL(term, S::NUM_TERMS) if (S::FactorOf(term, 0) == fx && S::FactorOf(term, 1) == fy)
          plane += factors[2][S::FactorOf(term, 2)][z] * writes[RealOf<S>(c, term)];
        UNROLL(y, PY) line[y] += factors[1][fy][y] * plane;
      }
      UNROLL(y, PY) UNROLL(x, P) nodal[c][(z * PY + y) * P + x] += factors[0][fx][x] * line[y];
    }
  }

  INLINE void WriteLVec(Element &elem, int) {
    double *const records = elem.shared + S::SHARED_AT;
    elem.ClaimScratch();
    UNROLL(c, C) UNROLL(n, N) records[elem.thread * RECORD + c * N + n] = nodal[c][n];
    elem.Sync();
    UNROLL(pass, (N + THREADS_PER_ELEM - 1) / THREADS_PER_ELEM) {
      const int local = pass * THREADS_PER_ELEM + elem.thread;
      if (local >= N) continue;
      const auto node = this->lvec.Locate(elem, local);
      UNROLL(c, C) {
        double sum = -0.0;
        UNROLL(thread, THREADS_PER_ELEM) sum += records[thread * RECORD + c * N + local];
        this->lvec.Add(elem, node, c, sum);
      }
    }
  }

private:
  // A negative `fy` stands for any.
  INLINE static constexpr bool HasTerm(int fx, int fy) {
    bool has = false;
    UNROLL(term, S::NUM_TERMS) has |= S::FactorOf(term, 0) == fx && (fy < 0 || S::FactorOf(term, 1) == fy);
    return has;
  }
};
