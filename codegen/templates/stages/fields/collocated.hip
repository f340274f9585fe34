// The values and gradient of a product of polynomials that have no more nodes than the rule has points:
// interpolates once, then differentiates on the points themselves. Its one term is that of the values.
//
// The x derivative stays in registers. Those along y and z have a cube each; a RESIDENT field
// leaves them there for the qfunction, and any other moves them to registers to free the cubes.

template <class S> constexpr int NUM_IN_REGISTERS = S::NUM_ENTRIES - (S::RESIDENT ? DIM - 1 : 0);

template <class S> using ValueLines = BlockLines<S, Nth<0, typename S::Blocks>>;

template <class S> struct CollocatedField : FieldBase<S>, ValueLines<S>, HeldEntries<S, NUM_IN_REGISTERS<S>> {
  using Lines = ValueLines<S>;
  using Held = HeldEntries<S, NUM_IN_REGISTERS<S>>;
  using PointLine = typename Lines::PointLine;
  using Derivative = typename S::PointDerivative;
  static constexpr int GROUP = S::GROUP, DX = S::VALUE_ENTRIES;
  static constexpr bool POINTS_ARE_NODES =
      Lines::template Fast<0>::IS_IDENTITY && Lines::template Middle<0>::IS_IDENTITY && Lines::template Slow<0>::IS_IDENTITY;

  // Then the thread that gathers a z-line also takes its derivative.
  static constexpr bool Z_AT_NODES = DIM == 3 && POINTS_ARE_NODES;
  using NodeLine = typename Lines::NodeLine;
  using AnyY = AnyLine<1, LINE, POINT_THREADS>;
  using AnyZ = AnyLine<2, LINE, POINT_THREADS>;

  Scalar values[GROUP][LINE];

  INLINE CollocatedField(Element &elem, const Binding<typename S::Real> &binding) : FieldBase<S>(elem, binding) {
    this->FindSharedLine(this->lvec, elem);
  }

  INLINE void ReadLVec(Element &elem, int group) { this->ReadNodes(this->lvec, elem, group); }
  INLINE void WriteLVec(const Element &elem, int group) { this->WriteNodes(this->lvec, elem, group); }

  template <int FIRST, int END> INLINE void Evaluate(Element &elem, int group) {
    END == DX ? Interpolate(elem, group) : Differentiate(elem, group);
  }

  template <int FIRST, int END> INLINE void Integrate(Element &elem, int group) {
    END == DX ? InterpolateTransposed(elem, group) : DifferentiateTransposed(elem, group);
  }

  INLINE void Interpolate(Element &elem, int group) {
    this->template ToPoints<0>(elem, values);
    if (S::VALUE_ENTRIES) UNROLL(g, GROUP) UNROLL(i, LINE) this->held[group * GROUP + g][0][i] = values[g][i];
  }

  INLINE void Differentiate(Element &elem, int group) {
    const bool has_line = elem.IsAmongFirst<POINT_THREADS>();
    if (has_line) UNROLL(g, GROUP) {
      if (!POINTS_ARE_NODES) PointLine(elem, CubeOf(elem, g, 1)).template Store<LINE>(values[g]);
      Contract<Derivative>(values[g], this->held[group * GROUP + g][DX]);
    }
    if (!POINTS_ARE_NODES) elem.Sync();
    if constexpr (Z_AT_NODES) {
      if (NodeLine::Exists(elem)) UNROLL(g, GROUP) NodeLine::In(elem, CubeOf(elem, g, 2)).template StoreContracted<Derivative>(this->nodal[g]);
    } else if constexpr (DIM == 3) {
      if (AnyZ::Exists(elem)) UNROLL(g, GROUP) AnyZ::In(elem, CubeOf(elem, g, 1)).template ContractInto<Derivative>(AnyZ::In(elem, CubeOf(elem, g, 2)));
    }
    if (DIM == 3 || POINTS_ARE_NODES) elem.Sync();
    if (AnyY::Exists(elem)) UNROLL(g, GROUP) AnyY::In(elem, CubeOf(elem, g, 1)).template ContractInPlace<Derivative>();
    elem.Sync();
    if constexpr (!S::RESIDENT) {
      if (has_line) UNROLL(g, GROUP) UNROLL(k, DIM - 1) UNROLL(i, LINE)
        this->held[group * GROUP + g][DX + k + 1][i] = PointLine(elem, CubeOf(elem, g, k + 1))[i];
    }
  }

  INLINE void ReadPoint(const Element &elem, const Point &point, Scalar *reads) const {
    Held::ReadPoint(elem, point, reads);
    if (S::RESIDENT) UNROLL(c, S::NUM_COMP) UNROLL(k, DIM - 1)
      reads[S::RealOf(c, DX + k + 1)] = PointLine(elem, CubeOf(elem, c, k + 1))[point.i];
  }

  // The cubes may be an input's: this thread has read all that it needs of them at this point.
  INLINE void WritePoint(const Element &elem, const Point &point, const Scalar *writes) {
    Held::WritePoint(elem, point, writes);
    if (S::RESIDENT && point.exists) UNROLL(c, S::NUM_COMP) UNROLL(k, DIM - 1)
      PointLine(elem, CubeOf(elem, c, k + 1))[point.i] = writes[S::RealOf(c, DX + k + 1)];
  }

  INLINE void DifferentiateTransposed(Element &elem, int group) {
    using Back = Transposed<Derivative>;
    const bool has_line = elem.IsAmongFirst<POINT_THREADS>();
    if constexpr (!S::RESIDENT) {
      elem.ClaimScratch();
      if (has_line) UNROLL(g, GROUP) UNROLL(k, DIM - 1)
        PointLine(elem, CubeOf(elem, g, k + 1)).template Store<LINE>(this->held[group * GROUP + g][DX + k + 1]);
    }
    elem.scratch_in_use = true;
    elem.Sync();
    if (AnyY::Exists(elem)) UNROLL(g, GROUP) {
      AnyY::In(elem, CubeOf(elem, g, 1)).template ContractInPlace<Back>();
      if constexpr (DIM == 3 && !Z_AT_NODES && !DEALS_LINES) AnyZ::In(elem, CubeOf(elem, g, 2)).template ContractInPlace<Back>();
    }
    if constexpr (!Z_AT_NODES && DEALS_LINES) {
      if (AnyZ::Exists(elem)) UNROLL(g, GROUP) AnyZ::In(elem, CubeOf(elem, g, 2)).template ContractInPlace<Back>();
    }
    elem.Sync();
    if (has_line) UNROLL(g, GROUP) {
      Contract<Back>(this->held[group * GROUP + g][DX], values[g]);
      UNROLL(k, DIM - 1 - Z_AT_NODES) UNROLL(i, LINE) values[g][i] += PointLine(elem, CubeOf(elem, g, k + 1))[i];
    }
  }

  INLINE void InterpolateTransposed(Element &elem, int group) {
    if (S::VALUE_ENTRIES) UNROLL(g, GROUP) UNROLL(i, LINE) values[g][i] += this->held[group * GROUP + g][0][i];
    this->template AddToNodes<0>(elem, values, true);
    if constexpr (Z_AT_NODES) {
      if (NodeLine::Exists(elem)) UNROLL(g, GROUP) {
        this->template ContractToNodes<Transposed<Derivative>>(elem, CubeOf(elem, g, 2), values[g]);
        UNROLL(i, LINE) this->nodal[g][i] += values[g][i];
      }
    }
  }

private:
  // The cube of direction 1 also carries the values, before and after the derivatives.
  INLINE static Scalar *CubeOf(const Element &elem, int g, int direction) {
    return Lines::Cube(elem, (direction - 1) * GROUP + g);
  }
};
