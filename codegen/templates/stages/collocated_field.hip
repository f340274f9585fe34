// A tensor basis with Q >= P: interpolates once, then differentiates on the points themselves.
//
// The x derivative stays in registers. Those along y and z have a cube each; a RESIDENT field
// leaves them there for the qfunction, and any other moves them to registers to free the cubes.

template <class S> constexpr int NUM_IN_REGISTERS = S::NUM_TERMS - (S::RESIDENT ? DIM - 1 : 0);

template <class S> struct CollocatedField : TensorLines<S>, HeldTerms<S, NUM_IN_REGISTERS<S>> {
  using Lines = TensorLines<S>;
  using Held = HeldTerms<S, NUM_IN_REGISTERS<S>>;
  using PointLine = typename Lines::PointLine;
  using Values = Table<typename S::Basis, 0>;
  static constexpr int GROUP = S::GROUP, DX = S::VALUE_TERMS;

  struct Derivative {
    static constexpr int ROWS = LINE, COLS = LINE, SYMMETRY = -1;
    static constexpr bool IS_IDENTITY = false;
    INLINE static double At(int row, int col) { return LINE_DERIVATIVE[row * LINE + col]; }
  };

  // If the points are the nodes, the thread that gathers a z-line also takes its derivative.
  static constexpr bool Z_AT_NODES = DIM == 3 && Values::IS_IDENTITY;
  using ZLine = Line<2, LINE>;

  double values[GROUP][LINE];

  INLINE CollocatedField(Element &elem, const Binding<typename S::Real> &binding) : Lines(elem, binding) {}

  INLINE void Interp(Element &elem, int turn) {
    this->template ToPoints<Values, Values, Values>(elem, values);
    if (S::VALUE_TERMS) UNROLL(g, GROUP) UNROLL(i, LINE) this->held[turn * GROUP + g][0][i] = values[g][i];
  }

  INLINE void Grad(Element &elem, int turn) {
    const bool has_line = elem.IsAmongFirst<POINT_THREADS>();
    if (has_line) UNROLL(g, GROUP) {
      if (!Values::IS_IDENTITY) PointLine(elem, CubeOf(elem, g, 1)).template Store<LINE>(values[g]);
      Contract<Derivative>(values[g], this->held[turn * GROUP + g][DX]);
    }
    if (!Values::IS_IDENTITY) elem.Sync();
    if constexpr (Z_AT_NODES) {
      if (has_line) UNROLL(g, GROUP) ZLine(elem, CubeOf(elem, g, 2)).template StoreContracted<Derivative>(this->nodal[g]);
    } else if constexpr (DIM == 3) {
      if (has_line) UNROLL(g, GROUP) ZLine(elem, CubeOf(elem, g, 1)).template ContractInto<Derivative>(ZLine(elem, CubeOf(elem, g, 2)));
    }
    if (DIM == 3 || Values::IS_IDENTITY) elem.Sync();
    if (has_line) UNROLL(g, GROUP) Line<1, LINE>(elem, CubeOf(elem, g, 1)).template ContractInPlace<Derivative>();
    elem.Sync();
    if constexpr (!S::RESIDENT) {
      if (has_line) UNROLL(g, GROUP) UNROLL(k, DIM - 1) UNROLL(i, LINE)
        this->held[turn * GROUP + g][DX + k + 1][i] = PointLine(elem, CubeOf(elem, g, k + 1))[i];
    }
  }

  INLINE void ReadPoint(const Element &elem, const Point &point, double *reads) const {
    Held::ReadPoint(elem, point, reads);
    if (S::RESIDENT) UNROLL(c, S::NUM_COMP) UNROLL(k, DIM - 1)
      reads[RealOf<S>(c, DX + k + 1)] = PointLine(elem, CubeOf(elem, c, k + 1))[point.i];
  }

  // The cubes may be an input's: this thread has read all that it needs of them at this point.
  INLINE void WritePoint(const Element &elem, const Point &point, const double *writes) {
    Held::WritePoint(elem, point, writes);
    if (S::RESIDENT && point.exists) UNROLL(c, S::NUM_COMP) UNROLL(k, DIM - 1)
      PointLine(elem, CubeOf(elem, c, k + 1))[point.i] = writes[RealOf<S>(c, DX + k + 1)];
  }

  INLINE void GradTranspose(Element &elem, int turn) {
    using Back = Transposed<Derivative>;
    const bool has_line = elem.IsAmongFirst<POINT_THREADS>();
    if constexpr (!S::RESIDENT) {
      elem.ClaimScratch();
      if (has_line) UNROLL(g, GROUP) UNROLL(k, DIM - 1)
        PointLine(elem, CubeOf(elem, g, k + 1)).template Store<LINE>(this->held[turn * GROUP + g][DX + k + 1]);
    }
    elem.scratch_in_use = true;
    elem.Sync();
    if (has_line) UNROLL(g, GROUP) {
      Line<1, LINE>(elem, CubeOf(elem, g, 1)).template ContractInPlace<Back>();
      if constexpr (DIM == 3 && !Z_AT_NODES) ZLine(elem, CubeOf(elem, g, 2)).template ContractInPlace<Back>();
    }
    elem.Sync();
    if (has_line) UNROLL(g, GROUP) {
      Contract<Back>(this->held[turn * GROUP + g][DX], values[g]);
      UNROLL(k, DIM - 1 - Z_AT_NODES) UNROLL(i, LINE) values[g][i] += PointLine(elem, CubeOf(elem, g, k + 1))[i];
    }
  }

  INLINE void InterpTranspose(Element &elem, int turn) {
    if (S::VALUE_TERMS) UNROLL(g, GROUP) UNROLL(i, LINE) values[g][i] += this->held[turn * GROUP + g][0][i];
    this->template AddToNodes<Values, Values, Values>(elem, values, true);
    if constexpr (Z_AT_NODES) {
      if (elem.IsAmongFirst<POINT_THREADS>()) UNROLL(g, GROUP) {
        ZLine(elem, CubeOf(elem, g, 2)).template ContractTo<Transposed<Derivative>>(values[g]);
        UNROLL(i, LINE) this->nodal[g][i] += values[g][i];
      }
    }
  }

private:
  // The cube of direction 1 also carries the values, before and after the derivatives.
  INLINE static double *CubeOf(const Element &elem, int g, int direction) {
    return Lines::Cube(elem, (direction - 1) * GROUP + g);
  }
};
