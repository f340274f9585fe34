// Sum factorisation on register lines. A thread holds one whole line of an element and contracts
// it with a table of compile-time constants. Shared memory only turns lines between directions.

// A factor has ROWS, COLS, At(row, col), IS_IDENTITY and SYMMETRY: what reversing both its rows and its
// columns multiplies it by, or 0.
template <class M> struct Transposed {
  static constexpr int ROWS = M::COLS, COLS = M::ROWS, SYMMETRY = M::SYMMETRY;
  static constexpr bool IS_IDENTITY = M::IS_IDENTITY;
  INLINE static constexpr Scalar At(int row, int col) { return M::At(col, row); }
};

// The first rows of a symmetric factor. Those columns up to the middle are for the sums of mirrored inputs, and the others
// for their differences.
template <class M> struct EvenOdd {
  static constexpr int ROWS = (M::ROWS + 1) / 2, COLS = M::COLS;
  Scalar entries[ROWS][COLS] = {};

  INLINE static constexpr Scalar At(int row, int col) {
    const Scalar own = M::At(row, col), mirrored = M::At(row, COLS - 1 - col);
    return Scalar(0.5) * (2 * col < COLS ? own + mirrored : mirrored - own);
  }

  __device__ constexpr EvenOdd() {
    for (int row = 0; row < ROWS; row++)
      for (int col = 0; col < COLS; col++) entries[row][col] = At(row, col);
  }
};

#ifdef __CUDA_ARCH__
template <class M> __constant__ EvenOdd<M> EVEN_ODD{};
#endif

template <class M> INLINE Scalar EvenOddAt(int row, int col) {
#ifdef __CUDA_ARCH__
  // A literal double takes two instructions there, and one from constant memory at most one.
  if constexpr (!IS_SINGLE && M::ROWS * M::COLS <= 256) return EVEN_ODD<M>.entries[row][col];
#endif
  return EvenOdd<M>::At(row, col);
}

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
    Scalar parts[C];
    UNROLL(c, C) parts[c] = c < HALF ? in[c] + in[C - 1 - c] : c < C - HALF ? in[c] : in[C - 1 - c] - in[c];
    UNROLL(r, (R + 1) / 2) {
      const bool is_middle = 2 * r + 1 == R;
      Scalar even = -0.0;  // -0.0 + x folds to x; 0.0 + x may not
      if (!is_middle || M::SYMMETRY > 0) UNROLL(c, C - HALF) even += EvenOddAt<M>(r, c) * parts[c];
      out[r] = even;
      if (!is_middle || M::SYMMETRY < 0) UNROLL(c, HALF) out[r] += EvenOddAt<M>(r, C - 1 - c) * parts[C - 1 - c];
      // With the odd part never formed by itself, a pair of rows takes one operation fewer.
      if (!is_middle) out[R - 1 - r] = M::SYMMETRY > 0 ? 2 * even - out[r] : out[r] - 2 * even;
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

// One of an element's COUNT lines of nodes along the slowest direction, in rows of WIDTH. It is line `Number` of its `Owner`.
template <int WIDTH, int COUNT, bool = GATHERS_IN_ROWS> struct LineOfNodes {
  // If a thread stays idle for each gap in a cube's rows, the others meet different banks.
  static constexpr bool SKIPS_GAPS = DEALS_LINES && WIDTH < ROW && COUNT / WIDTH * ROW <= THREADS_PER_ELEM && WIDTH != LINE;

  INLINE static bool Exists(const Element &elem) {
    return SKIPS_GAPS ? elem.thread % ROW < WIDTH && elem.thread < COUNT / WIDTH * ROW : elem.IsAmongFirst<COUNT>();
  }

  INLINE static const Element &Owner(const Element &elem) { return elem; }
  INLINE static int Number(const Element &elem) { return SKIPS_GAPS ? elem.thread / ROW * WIDTH + elem.thread % ROW : elem.thread; }
  INLINE static Line<DIM - 1, SKIPS_GAPS ? ROW : WIDTH> In(const Element &elem, Scalar *cube) { return {elem, cube}; }
};

// The block's threads take one row of all its elements, and then the next. If the vector has those nodes side by side, a warp
// then reads and adds to few lines of the cache.
template <int WIDTH, int COUNT> struct LineOfNodes<WIDTH, COUNT, true> {
  INLINE static bool Exists(const Element &) { return COUNT == THREADS_PER_ELEM || threadIdx.x < ELEMS_PER_BLOCK * COUNT; }
  INLINE static Element Owner(const Element &elem) { return elem.InSlot(Slot()); }
  INLINE static int Number(const Element &) { return Row() * WIDTH + threadIdx.x % WIDTH; }

  INLINE static Line<2, WIDTH> In(const Element &, Scalar *cube) {
    const int own_slot = INTERLEAVES_ELEMS ? threadIdx.x % ELEMS_PER_BLOCK : threadIdx.x / THREADS_PER_ELEM;
    return Line<2, WIDTH>(cube + ((Slot() - own_slot) * SHARED_PER_ELEM + Row() * ROW + int(threadIdx.x % WIDTH)));
  }

  // -1 or 1 if this line is also one of the element in the previous or the next slot, and else 0. The host has seen that the
  // first nodes tell.
  template <class S> INLINE static int SharedWith(const LVec<S> &lvec, const Element &elem) {
    if (!Exists(elem)) return 0;
    const int x = threadIdx.x % WIDTH, step = x == 0 && Slot() > 0 ? -1 : x == WIDTH - 1 && Slot() < ELEMS_PER_BLOCK - 1;
    const Element own = Owner(elem), other = elem.InSlot(Slot() + step);
    const bool is_same = lvec.Locate(own, Number(elem)).at == lvec.Locate(other, Number(elem) - step * (WIDTH - 1)).at;
    return is_same && own.live && other.live ? step : 0;
  }

private:
  INLINE static int Slot() { return threadIdx.x / WIDTH % ELEMS_PER_BLOCK; }
  INLINE static int Row() { return threadIdx.x / (WIDTH * ELEMS_PER_BLOCK); }
};

// Takes GROUP components of one block from the vector to the x-lines of points, and back.
// Nodes are gathered along the slowest direction, where neighbouring threads have neighbouring nodes.
template <class S, class B> struct BlockLines {
  static constexpr int GROUP = S::GROUP, PX = B::PX, P = DIM == 3 ? B::PZ : DIM == 2 ? B::PY : PX, NODE_LINES = B::NUM_NODES / P;
  using PointLine = Line<0, LINE>;
  using MiddleLine = AnyLine<1, PX, PX * LINE>;
  using NodeLine = LineOfNodes<PX, NODE_LINES>;
  // A term's factors along the fastest, the middle and the slowest direction.
  template <int TERM> using Fast = typename B::template Along<TERM, 0>;
  template <int TERM> using Middle = typename B::template Along<TERM, 1>;
  template <int TERM> using Slow = typename B::template Along<TERM, DIM - 1>;

  Scalar nodal[GROUP][P];
  // Where two elements share a line of nodes, the later one's thread sums for both, which spares the cache an atomic sum.
  int shared_with = 0;

  INLINE void FindSharedLine(const LVec<S> &lvec, const Element &elem) {
    if constexpr (S::SUMS_SHARED_LINES) shared_with = NodeLine::SharedWith(lvec, elem);
  }

  template <class M> INLINE void ContractToNodes(const Element &elem, Scalar *cube, Scalar *out) const {
    Scalar in[M::COLS];
    UNROLL(i, M::COLS) in[i] = NodeLine::In(elem, cube)[i];
    if (S::SUMS_SHARED_LINES && shared_with < 0) UNROLL(i, M::COLS) in[i] += NodeLine::In(elem, cube - SHARED_PER_ELEM + PX - 1)[i];
    Contract<M>(in, out);
  }

  INLINE static Scalar *Cube(const Element &elem, int n) { return elem.shared + S::SHARED_AT + n * CUBE; }

  INLINE void ReadNodes(const LVec<S> &lvec, const Element &elem, int group) {
    if (!NodeLine::Exists(elem)) return;
    const Element &owner = NodeLine::Owner(elem);
    UNROLL(i, P) {
      const Node node = lvec.Locate(owner, B::FIRST_NODE + i * NODE_LINES + NodeLine::Number(elem));
      UNROLL(g, GROUP) nodal[g][i] = Gather(lvec, owner, node, group * GROUP + g);
    }
  }

  INLINE void WriteNodes(const LVec<S> &lvec, const Element &elem, int group) const {
    const Element &owner = NodeLine::Owner(elem);
    if (!NodeLine::Exists(elem) || !owner.live || (S::SUMS_SHARED_LINES && shared_with > 0)) return;
    Node nodes[P];
    UNROLL(i, P) nodes[i] = lvec.Locate(owner, B::FIRST_NODE + i * NODE_LINES + NodeLine::Number(elem));
    UNROLL(g, GROUP) {
      Scalar sums[P];
      UNROLL(i, P) sums[i] = StartSum(lvec, owner, nodes[i], group * GROUP + g) + nodal[g][i];
      UNROLL(i, P) FinishSum(lvec, owner, nodes[i], group * GROUP + g, sums[i]);
    }
  }

  template <int TERM> INLINE void ToPoints(Element &elem, Scalar (&lines)[GROUP][LINE]) {
    if constexpr (DIM == 1) {
      UNROLL(g, GROUP) Contract<Fast<TERM>>(nodal[g], lines[g]);
    } else {
      elem.ClaimScratch();
      if (NodeLine::Exists(elem))
        UNROLL(g, GROUP) NodeLine::In(elem, Cube(elem, g)).template StoreContracted<Slow<TERM>>(nodal[g]);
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
    if (NodeLine::Exists(elem)) UNROLL(g, GROUP) {
      Scalar part[P];
      if constexpr (DIM == 1) Contract<Transposed<Fast<TERM>>>(lines[g], part);
      else ContractToNodes<Transposed<Slow<TERM>>>(elem, Cube(elem, g), part);
      UNROLL(i, P) nodal[g][i] = is_first ? part[i] : nodal[g][i] + part[i];
    }
  }
};
