// Any basis, multiplied out into full tables. They stay in global memory whatever their size:
// [entry][node][i][thread] on the way to the points, then [entry][point][node] for the way back.
// The nodes of neighbours are NUM_PARTS parts, which each give one facet's points through the same table.

// A loop along a table, with that many loads in each step. Left alone, AMD's compiler unrolls a short one whole, loads all
// of the table ahead, and spills.
#ifdef __AMDGCN__
#define ALONG_TABLE(loads, i, n) UNROLL_BY((AtLeastOne(32 / AtLeastOne(loads))), i, n)
#else
#define ALONG_TABLE(loads, i, n) for (int i = 0; i < (n); i++)
#endif

template <class S> struct DenseField : FieldBase<S>, HeldEntries<S> {
  static constexpr int N = S::ELEM_SIZE, GROUP = S::GROUP, PADDED_POINTS = LINE * POINT_THREADS;
  static constexpr int PART_NODES = N / S::NUM_PARTS, PART_POINTS = NUM_POINTS / S::NUM_PARTS;
  static constexpr int NODES_PER_THREAD = (N + THREADS_PER_ELEM - 1) / THREADS_PER_ELEM;
  // Unrolled in part, the loop would send the whole field to the stack.
  static constexpr int NODE_UNROLL = UNROLLS ? NODES_PER_THREAD : 1;

  Scalar nodal[GROUP][NODES_PER_THREAD];

  INLINE DenseField(Element &elem, const Binding<typename S::Real> &binding) : FieldBase<S>(elem, binding) {}

  INLINE void ReadLVec(Element &elem, int group) {
    elem.ClaimScratch();
    for (int local = elem.thread; local < N; local += THREADS_PER_ELEM) {
      const Node node = this->lvec.Locate(elem, local);
      UNROLL(g, GROUP) Scratch(elem)[g * N + local] = Gather(this->lvec, elem, node, group * GROUP + g);
    }
    elem.Sync();
    elem.needs_barrier = true;
  }

  template <int FIRST, int END> INLINE void Evaluate(const Element &elem, int group) {
    if (FIRST == END || !elem.IsAmongFirst<POINT_THREADS>()) return;
    Scalar sums[GROUP][AtLeastOne(END - FIRST)][LINE] = {};
    ALONG_TABLE((END - FIRST + GROUP) * LINE, node, PART_NODES) UNROLL(entry, END - FIRST) UNROLL(i, LINE) {
      const Scalar coefficient = this->lvec.tables[((FIRST + entry) * PART_NODES + node) * PADDED_POINTS + i * POINT_THREADS + elem.thread];
      const int part = u32(elem.thread * LINE + i) / PART_POINTS % S::NUM_PARTS;
      UNROLL(g, GROUP) sums[g][entry][i] += coefficient * Scratch(elem)[g * N + part * PART_NODES + node];
    }
    UNROLL(g, GROUP) UNROLL(entry, END - FIRST) UNROLL(i, LINE) this->held[group * GROUP + g][FIRST + entry][i] = sums[g][entry][i];
  }

  template <int FIRST, int END> INLINE void Integrate(Element &elem, int group) {
    // The evaluations come last to first.
    if (FIRST < END && END == S::NUM_ENTRIES) UNROLL(g, GROUP) UNROLL(n, NODES_PER_THREAD) nodal[g][n] = 0;
    const Scalar *tables = this->lvec.tables + S::NUM_ENTRIES * PART_NODES * PADDED_POINTS;
    UNROLL_BY(GROUP_UNROLL, n, END - FIRST) {
      const int entry = FIRST + n;
      elem.scratch_in_use = true;
      elem.Sync();
      UNROLL(i, LINE) {
        const int q = elem.thread * LINE + i;
        if (q < NUM_POINTS) UNROLL(g, GROUP) Scratch(elem)[g * NUM_POINTS + q] = this->held[group * GROUP + g][entry][i];
      }
      elem.Sync();
      ALONG_TABLE((1 + GROUP) * NODES_PER_THREAD, q, PART_POINTS) UNROLL(n, NODES_PER_THREAD) {
        const int local = n * THREADS_PER_ELEM + elem.thread, part = u32(local) / PART_NODES % S::NUM_PARTS;
        const Scalar coefficient = local < N ? tables[(entry * PART_POINTS + q - part) * PART_NODES + local] : 0;
        UNROLL(g, GROUP) nodal[g][n] += coefficient * Scratch(elem)[g * NUM_POINTS + part * PART_POINTS + q];
      }
    }
  }

  INLINE void WriteLVec(const Element &elem, int group) {
    UNROLL_BY(NODE_UNROLL, n, NODES_PER_THREAD) {
      const int local = n * THREADS_PER_ELEM + elem.thread;
      if (local >= N) continue;
      const Node node = this->lvec.Locate(elem, local);
      UNROLL(g, GROUP) ScatterAdd(this->lvec, elem, node, group * GROUP + g, nodal[g][n]);
    }
  }

private:
  INLINE static Scalar *Scratch(const Element &elem) { return elem.shared + S::SHARED_AT; }
};
