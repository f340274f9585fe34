// A basis given by full tables, which stay in global memory whatever their size:
// [term][node][i][thread] on the way to the points, then [term][point][node] for the way back.

template <class S> struct DenseField : FieldBase<S>, HeldTerms<S> {
  static constexpr int N = S::ELEM_SIZE, GROUP = S::GROUP, PADDED_POINTS = LINE * POINT_THREADS;
  static constexpr int NODES_PER_THREAD = (N + THREADS_PER_ELEM - 1) / THREADS_PER_ELEM;

  double nodal[GROUP][NODES_PER_THREAD];

  INLINE DenseField(Element &elem, const Binding<typename S::Real> &binding) : FieldBase<S>(elem, binding) {}

  INLINE void ReadLVec(Element &elem, int turn) {
    elem.ClaimScratch();
    for (int local = elem.thread; local < N; local += THREADS_PER_ELEM) {
      const auto node = this->lvec.Locate(elem, local);
      UNROLL(g, GROUP) Scratch(elem)[g * N + local] = this->lvec.Get(elem, node, turn * GROUP + g);
    }
    elem.Sync();
    elem.needs_barrier = true;
  }

  INLINE void Interp(Element &elem, int turn) { Evaluate<0, S::VALUE_TERMS>(elem, turn); }
  INLINE void Grad(Element &elem, int turn) { Evaluate<S::VALUE_TERMS, S::NUM_TERMS>(elem, turn); }
  INLINE void Div(Element &elem, int turn) { Grad(elem, turn); }
  INLINE void Curl(Element &elem, int turn) { Grad(elem, turn); }

  INLINE void GradTranspose(Element &elem, int turn) { Integrate<S::VALUE_TERMS, S::NUM_TERMS>(elem, turn); }
  INLINE void DivTranspose(Element &elem, int turn) { GradTranspose(elem, turn); }
  INLINE void CurlTranspose(Element &elem, int turn) { GradTranspose(elem, turn); }
  INLINE void InterpTranspose(Element &elem, int turn) { Integrate<0, S::VALUE_TERMS>(elem, turn); }

  INLINE void WriteLVec(const Element &elem, int turn) {
    UNROLL_BY(POINT_UNROLL, n, NODES_PER_THREAD) {
      const int local = n * THREADS_PER_ELEM + elem.thread;
      if (local >= N) continue;
      const auto node = this->lvec.Locate(elem, local);
      UNROLL(g, GROUP) this->lvec.Add(elem, node, turn * GROUP + g, nodal[g][n]);
    }
  }

private:
  INLINE static double *Scratch(const Element &elem) { return elem.shared + S::SHARED_AT; }

  template <int FIRST, int END> INLINE void Evaluate(const Element &elem, int turn) {
    if (FIRST == END || !elem.IsAmongFirst<POINT_THREADS>()) return;
    double sums[GROUP][AtLeastOne(END - FIRST)][LINE] = {};
    for (int node = 0; node < N; node++) UNROLL(term, END - FIRST) UNROLL(i, LINE) {
      const double shape = this->lvec.tables[((FIRST + term) * N + node) * PADDED_POINTS + i * POINT_THREADS + elem.thread];
      UNROLL(g, GROUP) sums[g][term][i] += shape * Scratch(elem)[g * N + node];
    }
    UNROLL(g, GROUP) UNROLL(term, END - FIRST) UNROLL(i, LINE) this->held[turn * GROUP + g][FIRST + term][i] = sums[g][term][i];
  }

  template <int FIRST, int END> INLINE void Integrate(Element &elem, int turn) {
    // The derivatives, if there are any, come before the values.
    if (FIRST < END && END == S::NUM_TERMS) UNROLL(g, GROUP) UNROLL(n, NODES_PER_THREAD) nodal[g][n] = 0;
    const double *tables = this->lvec.tables + S::NUM_TERMS * N * PADDED_POINTS;
    UNROLL_BY(TURN_UNROLL, n, END - FIRST) {
      const int term = FIRST + n;
      elem.scratch_in_use = true;
      elem.Sync();
      UNROLL(i, LINE) {
        const int q = elem.thread * LINE + i;
        if (q < NUM_POINTS) UNROLL(g, GROUP) Scratch(elem)[g * NUM_POINTS + q] = this->held[turn * GROUP + g][term][i];
      }
      elem.Sync();
      for (int q = 0; q < NUM_POINTS; q++) UNROLL(n, NODES_PER_THREAD) {
        const int local = n * THREADS_PER_ELEM + elem.thread;
        const double shape = local < N ? tables[(term * NUM_POINTS + q) * N + local] : 0;
        UNROLL(g, GROUP) nodal[g][n] += shape * Scratch(elem)[g * NUM_POINTS + q];
      }
    }
  }
};
