// Sum factorisation on register lines. A thread holds one whole line of an element and contracts
// it with a table of compile-time constants. Shared memory only turns lines between directions.

// A factor has ROWS, COLS, At(row, col), IS_IDENTITY and SYMMETRY: what reversing both its rows and its
// columns multiplies it by, or 0.
template <class M> struct Transposed {
  static constexpr int ROWS = M::COLS, COLS = M::ROWS, SYMMETRY = M::SYMMETRY;
  static constexpr bool IS_IDENTITY = M::IS_IDENTITY;
  INLINE static Scalar At(int row, int col) { return M::At(col, row); }
};

// out = M in. With a symmetry it is split into even and odd parts: half the multiplications.
template <class M> INLINE void Contract(const Scalar *in, Scalar *out) {
  constexpr int R = M::ROWS, C = M::COLS, HALF = C / 2;
  if constexpr (M::IS_IDENTITY) {
    UNROLL(r, R) out[r] = in[r];
  } else if constexpr (M::SYMMETRY == 0) {
    UNROLL(r, R) {
      out[r] = -0.0;
      UNROLL(c, C) out[r] += M::At(r, c) * in[c];
    }
  } else {
    Scalar even[AtLeastOne(HALF)], odd[AtLeastOne(HALF)];
    UNROLL(c, HALF) {
      even[c] = in[c] + in[C - 1 - c];
      odd[c] = in[c] - in[C - 1 - c];
    }
    UNROLL(r, (R + 1) / 2) {
      Scalar e = -0.0, o = -0.0;  // -0.0 + x folds to x; 0.0 + x may not
      UNROLL(c, HALF) {
        const Scalar left = M::At(r, c), right = M::At(r, C - 1 - c);
        e += Scalar(0.5) * (left + right) * even[c];
        o += Scalar(0.5) * (left - right) * odd[c];
      }
      if (C % 2) e += M::At(r, HALF) * in[HALF];
      if (2 * r + 1 == R) {
        out[r] = M::SYMMETRY > 0 ? e : o;
      } else {
        out[r] = e + o;
        out[R - 1 - r] = M::SYMMETRY > 0 ? e - o : o - e;
      }
    }
  }
}

// Odd rows spread a cube's lines over the banks.
constexpr int ROW = EXTENT | 1, PLANE = ROW * EXTENT, CUBE = DIM == 3 ? PLANE * EXTENT : PLANE;

// The line along DIRECTION that a thread takes, where the faster of the other two has WIDTH lines.
template <int DIRECTION, int WIDTH> struct Line {
  static constexpr int STRIDE = DIRECTION == 0 ? 1 : DIRECTION == 1 ? ROW : PLANE;
  Scalar *start;

  INLINE explicit Line(Scalar *first) : start(first) {}

  INLINE Line(const Element &elem, Scalar *cube) {
    const int fast = DIM == 3 ? elem.thread % WIDTH : elem.thread, slow = DIM == 3 ? elem.thread / WIDTH : 0;
    start = cube + fast * (DIRECTION == 0 ? ROW : 1) + slow * (DIRECTION == 2 ? ROW : PLANE);
  }

  INLINE Scalar &operator[](int i) const { return start[i * STRIDE]; }

  template <int N> INLINE void Store(const Scalar *values) const { UNROLL(i, N) (*this)[i] = values[i]; }

  template <class M> INLINE void ContractTo(Scalar *out) const {
    Scalar in[M::COLS];
    UNROLL(i, M::COLS) in[i] = (*this)[i];
    Contract<M>(in, out);
  }

  template <class M> INLINE void StoreContracted(const Scalar *in) const {
    Scalar out[M::ROWS];
    Contract<M>(in, out);
    Store<M::ROWS>(out);
  }

  template <class M> INLINE void ContractInto(Line target) const {
    Scalar out[M::ROWS];
    ContractTo<M>(out);
    target.template Store<M::ROWS>(out);
  }

  template <class M> INLINE void ContractInPlace() const { ContractInto<M>(*this); }
};

// Threads that take lines along y or z in order meet some banks of shared memory twice. Where a stage goes from shared memory
// to shared memory, any thread of the block can take any line, so each gets one that starts in a bank of its own.
template <int DIRECTION, int WIDTH, int COUNT> struct Deal {
  static constexpr int BANKS = 128 / sizeof(Scalar), NONE = 1 << 30;
  // From the thread's own element.
  int starts[BLOCK_THREADS] = {};

  __device__ constexpr Deal() {
    for (int &start : starts) start = NONE;
    int in_bank[BANKS] = {}, left_over[BLOCK_THREADS] = {}, num_left_over = 0;
    for (int n = 0; n < ELEMS_PER_BLOCK * COUNT; n++) {
      const int start = n / COUNT * SHARED_PER_ELEM + n % WIDTH + n % COUNT / WIDTH * (DIRECTION == 2 ? ROW : PLANE);
      const int thread = in_bank[start % BANKS]++ * BANKS + start % BANKS;
      (thread < BLOCK_THREADS ? starts[thread] : left_over[num_left_over++]) = start;
    }
    for (int thread = BLOCK_THREADS - 1; thread >= 0; thread--) {
      if (starts[thread] == NONE && num_left_over > 0) starts[thread] = left_over[--num_left_over];
      if (starts[thread] != NONE) starts[thread] -= thread / THREADS_PER_ELEM * SHARED_PER_ELEM;
    }
  }
};

template <int DIRECTION, int WIDTH, int COUNT> __device__ constexpr Deal<DIRECTION, WIDTH, COUNT> DEAL{};

// One of an element's COUNT lines, in a stage that has a barrier before it and after it.
template <int DIRECTION, int WIDTH, int COUNT> struct AnyLine {
  INLINE static bool Exists(const Element &elem) {
    if constexpr (DEALS_LINES) return DEAL<DIRECTION, WIDTH, COUNT>.starts[threadIdx.x] != Deal<DIRECTION, WIDTH, COUNT>::NONE;
    else return elem.IsAmongFirst<COUNT>();
  }

  INLINE static Line<DIRECTION, WIDTH> In(const Element &elem, Scalar *cube) {
    if constexpr (DEALS_LINES) return Line<DIRECTION, WIDTH>(cube + DEAL<DIRECTION, WIDTH, COUNT>.starts[threadIdx.x]);
    else return {elem, cube};
  }
};

// Takes GROUP components of one block from the vector to the x-lines of points, and back.
// Nodes are gathered along the slowest direction, where neighbouring threads have neighbouring nodes.
template <class S, class B> struct BlockLines {
  static constexpr int GROUP = S::GROUP, PX = B::PX, P = DIM == 3 ? B::PZ : DIM == 2 ? B::PY : PX, NODE_LINES = B::NUM_NODES / P;
  using PointLine = Line<0, LINE>;
  using MiddleLine = AnyLine<1, PX, PX * LINE>;
  // If a thread stays idle for each gap in a cube's rows, the others meet different banks.
  static constexpr bool SKIPS_GAPS = DEALS_LINES && PX < ROW && NODE_LINES / PX * ROW <= THREADS_PER_ELEM && PX != LINE;
  using NodeLine = Line<DIM - 1, SKIPS_GAPS ? ROW : PX>;
  // A term's factors along the fastest, the middle and the slowest direction.
  template <int TERM> using Fast = typename B::template Along<TERM, 0>;
  template <int TERM> using Middle = typename B::template Along<TERM, 1>;
  template <int TERM> using Slow = typename B::template Along<TERM, DIM - 1>;

  Scalar nodal[GROUP][P];

  INLINE static Scalar *Cube(const Element &elem, int n) { return elem.shared + S::SHARED_AT + n * CUBE; }

  INLINE static bool HasNodes(const Element &elem) {
    return SKIPS_GAPS ? elem.thread % ROW < PX && elem.thread < NODE_LINES / PX * ROW : elem.IsAmongFirst<NODE_LINES>();
  }

  INLINE static int FirstNode(const Element &elem) { return SKIPS_GAPS ? elem.thread / ROW * PX + elem.thread % ROW : elem.thread; }

  INLINE void ReadNodes(const LVec<S> &lvec, const Element &elem, int group) {
    if (!HasNodes(elem)) return;
    UNROLL(i, P) {
      const Node node = lvec.Locate(elem, B::FIRST_NODE + i * NODE_LINES + FirstNode(elem));
      UNROLL(g, GROUP) nodal[g][i] = Gather(lvec, elem, node, group * GROUP + g);
    }
  }

  INLINE void WriteNodes(const LVec<S> &lvec, const Element &elem, int group) const {
    if (!HasNodes(elem)) return;
    Node nodes[P];
    UNROLL(i, P) nodes[i] = lvec.Locate(elem, B::FIRST_NODE + i * NODE_LINES + FirstNode(elem));
    UNROLL(g, GROUP) {
      Scalar sums[P];
      UNROLL(i, P) sums[i] = StartSum(lvec, elem, nodes[i], group * GROUP + g) + nodal[g][i];
      UNROLL(i, P) FinishSum(lvec, elem, nodes[i], group * GROUP + g, sums[i]);
    }
  }

  template <int TERM> INLINE void ToPoints(Element &elem, Scalar (&lines)[GROUP][LINE]) {
    if constexpr (DIM == 1) {
      UNROLL(g, GROUP) Contract<Fast<TERM>>(nodal[g], lines[g]);
    } else {
      elem.ClaimScratch();
      if (HasNodes(elem))
        UNROLL(g, GROUP) NodeLine(elem, Cube(elem, g)).template StoreContracted<Slow<TERM>>(nodal[g]);
      elem.Sync();
      if constexpr (DIM == 3 && !Middle<TERM>::IS_IDENTITY) {
        if (MiddleLine::Exists(elem)) UNROLL(g, GROUP) MiddleLine::In(elem, Cube(elem, g)).template ContractInPlace<Middle<TERM>>();
        elem.Sync();
      }
      if (elem.IsAmongFirst<POINT_THREADS>()) UNROLL(g, GROUP) PointLine(elem, Cube(elem, g)).template ContractTo<Fast<TERM>>(lines[g]);
    }
  }

  template <int TERM> INLINE void AddToNodes(Element &elem, const Scalar (&lines)[GROUP][LINE], bool is_first) {
    if constexpr (DIM > 1) {
      if (elem.IsAmongFirst<POINT_THREADS>())
        UNROLL(g, GROUP) PointLine(elem, Cube(elem, g)).template StoreContracted<Transposed<Fast<TERM>>>(lines[g]);
      elem.Sync();
      if constexpr (DIM == 3 && !Middle<TERM>::IS_IDENTITY) {
        if (MiddleLine::Exists(elem))
          UNROLL(g, GROUP) MiddleLine::In(elem, Cube(elem, g)).template ContractInPlace<Transposed<Middle<TERM>>>();
        elem.Sync();
      }
    }
    if (HasNodes(elem)) UNROLL(g, GROUP) {
      Scalar part[P];
      if constexpr (DIM == 1) Contract<Transposed<Fast<TERM>>>(lines[g], part);
      else NodeLine(elem, Cube(elem, g)).template ContractTo<Transposed<Slow<TERM>>>(part);
      UNROLL(i, P) nodal[g][i] = is_first ? part[i] : nodal[g][i] + part[i];
    }
  }
};
