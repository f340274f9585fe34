// Any basis, multiplied out into a table for the matrix units. An element's thread `t` has the nodes and the points `t`,
// `t + 4`, and so on, and values go from the gather to the scatter in registers, with no shared memory.
//
// Each component of each of the thread's elements is one row of a product. The table's pieces are [tile][four nodes][entry]
// for a field that is read, and [round][entry][tile of nodes] for one that is written.

template <class S> struct TiledField : FieldBase<S> {
  static constexpr int N = S::ELEM_SIZE, C = S::NUM_COMP, ENTRIES = S::NUM_ENTRIES, ROWS = ELEMS_PER_THREAD * C;
  static constexpr int NODES_PER_THREAD = (N + 3) / 4, NODE_TILES = (NODES_PER_THREAD + TILE_ROUNDS - 1) / TILE_ROUNDS;

  // Of a field that is read.
  Scalar nodal[C][NODES_PER_THREAD];
  units::Sums in_tile[C][ENTRIES];
  // Of one that is written.
  Scalar at_point[C][ENTRIES];
  units::Sums integrals[C][NODE_TILES];

  INLINE TiledField(Element &elem, const Binding<typename S::Real> &binding) : FieldBase<S>(elem, binding) {
    UNROLL(c, C) UNROLL(n, NODE_TILES) integrals[c][n] = units::Sums{};
  }

  INLINE void ReadLVec(const Element &elem, int) {
    UNROLL(n, NODES_PER_THREAD) {
      // Past the last node the table has zeros, so any number of the element will do.
      const Node node = this->lvec.Locate(elem, HasNode(elem, n) ? 4 * n + elem.thread : N - 1);
      UNROLL(c, C) nodal[c][n] = Gather(this->lvec, elem, node, c);
    }
  }

  template <class Own> INLINE static void ToTile(Own &own, int tile) {
    const Scalar *pieces = own[0].lvec.tables + tile * (NODES_PER_THREAD * ENTRIES * units::LANES);
    units::Sums sums[ENTRIES][ROWS] = {};
    UNROLL(n, NODES_PER_THREAD) {
      Scalar values[ROWS];
      UNROLL(row, ROWS) values[row] = own[row / C].nodal[row % C][n];
      const units::Operand<ROWS> operand(values);
      UNROLL(entry, ENTRIES) operand.MultiplyAdd(pieces + (n * ENTRIES + entry) * units::LANES, sums[entry]);
    }
    UNROLL(row, ROWS) UNROLL(entry, ENTRIES) own[row / C].in_tile[row % C][entry] = sums[entry][row];
  }

  INLINE void ReadPoint(const Element &, const Point &point, Scalar *reads) const {
    UNROLL(c, C) UNROLL(entry, ENTRIES) reads[S::RealOf(c, entry)] = in_tile[c][entry][point.i];
  }

  INLINE void WritePoint(const Element &, const Point &, const Scalar *writes) {
    UNROLL(c, C) UNROLL(entry, ENTRIES) at_point[c][entry] = writes[S::RealOf(c, entry)];
  }

  template <class Own> INLINE static void FromRound(Own &own, int round) {
    const Scalar *pieces = own[0].lvec.tables + round * (ENTRIES * NODE_TILES * units::LANES);
    units::Sums sums[NODE_TILES][ROWS];
    UNROLL(row, ROWS) UNROLL(n, NODE_TILES) sums[n][row] = own[row / C].integrals[row % C][n];
    UNROLL(entry, ENTRIES) {
      Scalar values[ROWS];
      UNROLL(row, ROWS) values[row] = own[row / C].at_point[row % C][entry];
      const units::Operand<ROWS> operand(values);
      UNROLL(n, NODE_TILES) operand.MultiplyAdd(pieces + (entry * NODE_TILES + n) * units::LANES, sums[n]);
    }
    UNROLL(row, ROWS) UNROLL(n, NODE_TILES) own[row / C].integrals[row % C][n] = sums[n][row];
  }

  INLINE void WriteLVec(const Element &elem, int) {
    // A compiler that knew these for the input's nodes would hold their addresses all through the points.
    int thread = elem.thread;
#if defined(__CUDA_ARCH__)
    asm volatile("" : "+r"(thread));
#elif defined(__AMDGCN__)
    asm volatile("" : "+v"(thread));
#endif
    if (!elem.live) return;
    // No load of an offset could pass the sums of earlier nodes.
    Node nodes[NODES_PER_THREAD];
    UNROLL(n, NODES_PER_THREAD) nodes[n] = this->lvec.Locate(elem, HasNode(elem, n) ? 4 * n + (thread & 3) : N - 1);
    UNROLL(n, NODES_PER_THREAD) {
      if (HasNode(elem, n)) UNROLL(c, C) ScatterAdd(this->lvec, elem, nodes[n], c, integrals[c][n / TILE_ROUNDS][n % TILE_ROUNDS]);
    }
  }

private:
  INLINE static bool HasNode(const Element &elem, int n) { return 4 * n + 4 <= N || 4 * n + elem.thread < N; }
};
