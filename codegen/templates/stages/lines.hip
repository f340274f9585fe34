// Sum factorisation on register lines. A thread holds one whole line of an element and contracts
// it with a table of compile-time constants. Shared memory only turns lines between directions.

// Every table is symmetric or antisymmetric under reversal of both its rows and its columns.
template <class Basis, int FACTOR> struct Table {
  static constexpr int ROWS = LINE, COLS = Basis::P, SYMMETRY = FACTOR % 2 ? -1 : 1;
  static constexpr bool IS_IDENTITY = Basis::IS_COLLOCATED && FACTOR == 0;
  INLINE static double At(int row, int col) { return Basis::Factor(FACTOR, row, col); }
};

template <class M> struct Transposed {
  static constexpr int ROWS = M::COLS, COLS = M::ROWS, SYMMETRY = M::SYMMETRY;
  static constexpr bool IS_IDENTITY = M::IS_IDENTITY;
  INLINE static double At(int row, int col) { return M::At(col, row); }
};

// out = M in, split into even and odd parts: half the multiplications.
template <class M> INLINE void Contract(const double *in, double *out) {
  constexpr int R = M::ROWS, C = M::COLS, HALF = C / 2;
  if constexpr (M::IS_IDENTITY) {
    UNROLL(r, R) out[r] = in[r];
  } else {
    double even[AtLeastOne(HALF)], odd[AtLeastOne(HALF)];
    UNROLL(c, HALF) {
      even[c] = in[c] + in[C - 1 - c];
      odd[c] = in[c] - in[C - 1 - c];
    }
    UNROLL(r, (R + 1) / 2) {
      double e = -0.0, o = -0.0;  // -0.0 + x folds to x; 0.0 + x may not
      UNROLL(c, HALF) {
        const double left = M::At(r, c), right = M::At(r, C - 1 - c);
        e += 0.5 * (left + right) * even[c];
        o += 0.5 * (left - right) * odd[c];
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
  double *start;

  INLINE Line(const Element &elem, double *cube) {
    const int fast = DIM == 3 ? elem.thread % WIDTH : elem.thread, slow = DIM == 3 ? elem.thread / WIDTH : 0;
    start = cube + fast * (DIRECTION == 0 ? ROW : 1) + slow * (DIRECTION == 2 ? ROW : PLANE);
  }

  INLINE double &operator[](int i) const { return start[i * STRIDE]; }

  template <int N> INLINE void Store(const double *values) const { UNROLL(i, N) (*this)[i] = values[i]; }

  template <class M> INLINE void ContractTo(double *out) const {
    double in[M::COLS];
    UNROLL(i, M::COLS) in[i] = (*this)[i];
    Contract<M>(in, out);
  }

  template <class M> INLINE void StoreContracted(const double *in) const {
    double out[M::ROWS];
    Contract<M>(in, out);
    Store<M::ROWS>(out);
  }

  template <class M> INLINE void ContractInto(Line target) const {
    double out[M::ROWS];
    ContractTo<M>(out);
    target.template Store<M::ROWS>(out);
  }

  template <class M> INLINE void ContractInPlace() const { ContractInto<M>(*this); }
};

// Takes GROUP components at a time from the vector to the x-lines of points, and back.
// Nodes are gathered along the slowest direction, where neighbouring threads have neighbouring nodes.
template <class S> struct TensorLines : FieldBase<S> {
  using Basis = typename S::Basis;
  static constexpr int P = Basis::P, GROUP = S::GROUP, NODE_LINES = Power(P, DIM - 1);
  using PointLine = Line<0, LINE>;
  using MiddleLine = Line<1, P>;
  using NodeLine = Line<DIM - 1, P>;
  template <int TERM, int DIRECTION> using Along = Table<Basis, S::FactorOf(TERM, DIRECTION)>;

  double nodal[GROUP][P];

  INLINE TensorLines(Element &elem, const Binding<typename S::Real> &binding) : FieldBase<S>(elem, binding) {}

  INLINE static double *Cube(const Element &elem, int n) { return elem.shared + S::SHARED_AT + n * CUBE; }

  INLINE void ReadLVec(Element &elem, int turn) {
    if (!elem.IsAmongFirst<NODE_LINES>()) return;
    UNROLL(i, P) {
      const auto node = this->lvec.Locate(elem, i * NODE_LINES + elem.thread);
      UNROLL(g, GROUP) nodal[g][i] = this->lvec.Get(elem, node, turn * GROUP + g);
    }
  }

  INLINE void WriteLVec(const Element &elem, int turn) {
    if (!elem.IsAmongFirst<NODE_LINES>()) return;
    typename LVec<S>::Node nodes[P];
    UNROLL(i, P) nodes[i] = this->lvec.Locate(elem, i * NODE_LINES + elem.thread);
    UNROLL(g, GROUP) UNROLL(i, P) this->lvec.Add(elem, nodes[i], turn * GROUP + g, nodal[g][i]);
  }

  template <class X, class Y, class Z> INLINE void ToPoints(Element &elem, double (&lines)[GROUP][LINE]) {
    if constexpr (DIM == 1) {
      UNROLL(g, GROUP) Contract<X>(nodal[g], lines[g]);
    } else {
      elem.ClaimScratch();
      if (elem.IsAmongFirst<NODE_LINES>())
        UNROLL(g, GROUP) NodeLine(elem, Cube(elem, g)).template StoreContracted<Z>(nodal[g]);
      elem.Sync();
      if constexpr (DIM == 3 && !Y::IS_IDENTITY) {
        if (elem.IsAmongFirst<P * LINE>()) UNROLL(g, GROUP) MiddleLine(elem, Cube(elem, g)).template ContractInPlace<Y>();
        elem.Sync();
      }
      if (elem.IsAmongFirst<POINT_THREADS>()) UNROLL(g, GROUP) PointLine(elem, Cube(elem, g)).template ContractTo<X>(lines[g]);
    }
  }

  template <class X, class Y, class Z> INLINE void AddToNodes(Element &elem, const double (&lines)[GROUP][LINE], bool is_first) {
    if constexpr (DIM > 1) {
      if (elem.IsAmongFirst<POINT_THREADS>())
        UNROLL(g, GROUP) PointLine(elem, Cube(elem, g)).template StoreContracted<Transposed<X>>(lines[g]);
      elem.Sync();
      if constexpr (DIM == 3 && !Y::IS_IDENTITY) {
        if (elem.IsAmongFirst<P * LINE>())
          UNROLL(g, GROUP) MiddleLine(elem, Cube(elem, g)).template ContractInPlace<Transposed<Y>>();
        elem.Sync();
      }
    }
    if (elem.IsAmongFirst<NODE_LINES>()) UNROLL(g, GROUP) {
      double part[P];
      if constexpr (DIM == 1) Contract<Transposed<X>>(lines[g], part);
      else NodeLine(elem, Cube(elem, g)).template ContractTo<Transposed<Z>>(part);
      UNROLL(i, P) nodal[g][i] = is_first ? part[i] : nodal[g][i] + part[i];
    }
  }
};
