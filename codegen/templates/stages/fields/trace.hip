// Any sum-factorised basis on the facets of a quadrilateral or a hexahedron: the cell's own, or its neighbours'.
//
// A thread takes a line of nodes across a facet, and contracts it to one number of a plane on that facet. Then
// the planes are contracted along the facet's two axes, a line to a thread. That is the same work on each
// facet, so the threads share out a whole layer: one such plane for each component and facet.
//
// A RESIDENT field keeps its layers in shared memory for the qfunction. Any other goes through one component at
// a time, and holds them in registers. So do all fields with the layers from NUM_SHARED_LAYERS on, which
// need no contraction along the facet.

// One row of a FACTOR gives a plane of a FACET. Of the neighbours only the first is described.
template <int FACET_, class Factor_, int LAYER_> struct End {
  static constexpr int FACET = FACET_, LAYER = LAYER_;
  using Factor = Factor_;
};

// The lines of a block of nodes in one DIRECTION. They have LENGTH nodes, and there are WIDTH by HEIGHT of them.
template <int DIRECTION_, int BLOCK_, int FIRST_NODE_, int LENGTH_, int WIDTH_, int HEIGHT, class... Ends_> struct Across {
  static constexpr int DIRECTION = DIRECTION_, BLOCK = BLOCK_, FIRST_NODE = FIRST_NODE_;
  static constexpr int LENGTH = LENGTH_, WIDTH = WIDTH_, NUM_LINES = WIDTH * HEIGHT;
  using Ends = List<Ends_...>;
};

template <class Factor_, int LAYER_> struct Target {
  static constexpr int LAYER = LAYER_;
  using Factor = Factor_;
};

// The contractions of a LAYER along one axis, where each plane has NUM_LINES. The first target is the layer itself.
template <int LAYER_, int NUM_LINES_, class... Targets_> struct Along {
  static constexpr int LAYER = LAYER_, NUM_LINES = NUM_LINES_;
  using Targets = List<Targets_...>;
  static constexpr int NUM_NODES = Nth<0, Targets>::Factor::COLS;
};

// On a FACET, a finished LAYER is a term of an ENTRY.
template <int FACET_, int LAYER_, int ENTRY_, int SIGN_> struct FacetTerm {
  static constexpr int FACET = FACET_, LAYER = LAYER_, ENTRY = ENTRY_, SIGN = SIGN_;
};

#define WITH(item) [&](auto item) __attribute__((always_inline))

template <class... Items, class Body> INLINE void ForEach(List<Items...>, Body body) { (body(Items{}), ...); }

// Odd rows spread the lines over the banks, but are not worth half as much memory again.
constexpr int FACET_ROW = EXTENT == 2 ? 2 : ROW, FACET_PLANE = DIM == 3 ? FACET_ROW * EXTENT : FACET_ROW;

template <class S> struct TraceField : FieldBase<S> {
  static constexpr int GROUP = S::GROUP, SLOWEST = DIM - 1, PART_SIZE = S::ELEM_SIZE / S::NUM_PARTS;
  static constexpr bool IS_OUTER = S::NUM_PARTS > 1;
  static constexpr bool HAS_FIRST_AXIS = S::FirstAxis::COUNT > 0, HAS_SECOND_AXIS = S::SecondAxis::COUNT > 0;
  // Each point then has a line of its neighbour's nodes to itself, and nothing needs to be kept.
  static constexpr bool READS_AT_POINTS = IS_OUTER && !S::IS_WRITTEN && !HAS_FIRST_AXIS && !HAS_SECOND_AXIS;

  Scalar held[S::NUM_COMP][S::NUM_LAYERS][NUM_FACETS];

  // The loads of all resident fields come before the first barrier, so that they are under way together.
  INLINE TraceField(Element &elem, const Binding<typename S::Real> &binding) : FieldBase<S>(elem, binding) {
    if constexpr (S::RESIDENT && !S::IS_WRITTEN && !READS_AT_POINTS) Load(elem, 0);
  }

  INLINE void ReadLVec(Element &elem, int group) {
    if constexpr (!READS_AT_POINTS) {
      if constexpr (!S::RESIDENT) {
        elem.ClaimScratch();
        Load(elem, group);
      }
      if (elem.is_loading) elem.Sync();
      if constexpr (!IS_OUTER) {
        ForEach(typename S::Lines{}, WITH(lines) {
          if constexpr (decltype(lines)::DIRECTION != SLOWEST) FromCube<decltype(lines)>(elem, group);
        });
        if (HAS_FIRST_AXIS || HAS_SECOND_AXIS) elem.Sync();
      }
      ContractAlong<0>(elem, typename S::FirstAxis{});
      if (!S::AXES_ARE_INDEPENDENT) elem.Sync();
      ContractAlong<1>(elem, typename S::SecondAxis{});
      elem.needs_barrier = true;
      if constexpr (!S::RESIDENT) {
        elem.Sync();
        if (elem.IsAmongFirst<POINT_THREADS>()) UNROLL(layer, S::NUM_SHARED_LAYERS) UNROLL(facet, NUM_FACETS)
          held[group][layer][facet] = Plane(elem, layer, 0, facet)[Place<FACET_LINE>(elem)];
        elem.needs_barrier = true;
      }
    }
  }

  INLINE void ReadPoint(const Element &elem, const Point &point, Scalar *reads) {
    UNROLL(c, S::NUM_COMP) {
      Scalar layers[S::NUM_LAYERS];
      if constexpr (READS_AT_POINTS) {
        ForEach(typename S::Lines{}, WITH(lines) {
          using L = decltype(lines);
          Scalar line[L::LENGTH];
          UNROLL(k, L::LENGTH) line[k] = Gather(this->lvec, elem, NodeOf<L>(elem, point.i, k), c);
          ForEach(typename L::Ends{}, WITH(end) { layers[decltype(end)::LAYER] = AtEnd<decltype(end)>(line); });
        });
      } else {
        UNROLL(layer, S::NUM_LAYERS) layers[layer] = AtPoint(elem, point, layer, c);
      }
      UNROLL(entry, S::NUM_ENTRIES) reads[S::RealOf(c, entry)] = -0.0;
      ForEach(typename S::Terms{}, WITH(term) {
        using T = decltype(term);
        if (IS_OUTER || T::FACET == point.i) reads[S::RealOf(c, T::ENTRY)] += T::SIGN * layers[T::LAYER];
      });
    }
  }

  // The layers may be an input's: this thread has read all that it needs of them at this point.
  INLINE void WritePoint(const Element &elem, const Point &point, const Scalar *writes) {
    if (elem.IsAmongFirst<POINT_THREADS>()) UNROLL(c, S::NUM_COMP) {
      Scalar layers[S::NUM_LAYERS];
      UNROLL(layer, S::NUM_LAYERS) layers[layer] = -0.0;
      ForEach(typename S::Terms{}, WITH(term) {
        using T = decltype(term);
        if (IS_OUTER || T::FACET == point.i) layers[T::LAYER] += T::SIGN * writes[S::RealOf(c, T::ENTRY)];
      });
      UNROLL(layer, S::NUM_LAYERS) AtPoint(elem, point, layer, c) = layers[layer];
    }
  }

  INLINE void WriteLVec(Element &elem, int group) {
    Scalar sums[S::NUM_BLOCKS][GROUP][EXTENT];
    if constexpr (!IS_OUTER) ForEach(typename S::Lines{}, WITH(lines) {
      using L = decltype(lines);
      if (L::DIRECTION == SLOWEST && elem.IsAmongFirst<L::NUM_LINES>()) UNROLL(g, GROUP) UNROLL(k, L::LENGTH)
        sums[L::BLOCK][g][k] = StartSum(this->lvec, elem, NodeOf<L>(elem, 0, k), group * GROUP + g);
    });
    elem.Sync();
    if constexpr (!S::RESIDENT) {
      if (elem.IsAmongFirst<POINT_THREADS>()) UNROLL(layer, S::NUM_SHARED_LAYERS) UNROLL(facet, NUM_FACETS)
        Plane(elem, layer, 0, facet)[Place<FACET_LINE>(elem)] = held[group][layer][facet];
      elem.Sync();
    }
    IntegrateAlong<1>(elem, typename S::SecondAxis{});
    IntegrateAlong<0>(elem, typename S::FirstAxis{});
    if constexpr (!IS_OUTER) {
      IntoCubes<0>(elem, group);
      if constexpr (DIM == 3) IntoCubes<1>(elem, group);
    }
    ForEach(typename S::Lines{}, WITH(lines) {
      using L = decltype(lines);
      if (L::DIRECTION == SLOWEST && elem.IsAmongFirst<L::NUM_LINES>()) UNROLL(part, S::NUM_PARTS) UNROLL(g, GROUP) {
        Scalar line[L::LENGTH];
        UNROLL(k, L::LENGTH) line[k] = IS_OUTER ? Scalar(-0.0) : sums[L::BLOCK][g][k] + InCube<L>(elem, g, k);
        AddEnds<L>(elem, part, group, g, line);
        UNROLL(k, L::LENGTH) {
          if (IS_OUTER) ScatterAdd(this->lvec, elem, NodeOf<L>(elem, part, k), group * GROUP + g, line[k]);
          else FinishSum(this->lvec, elem, NodeOf<L>(elem, part, k), group * GROUP + g, line[k]);
        }
      }
    });
  }

private:
  INLINE static Scalar *Plane(const Element &elem, int layer, int g, int facet) {
    return elem.shared + S::SHARED_AT + ((layer * GROUP + g) * NUM_FACETS + facet) * FACET_PLANE;
  }

  // This thread's place in a plane whose rows have WIDTH numbers.
  template <int WIDTH> INLINE static int Place(const Element &elem) {
    return DIM == 2 || WIDTH == FACET_ROW ? elem.thread : elem.thread + u32(elem.thread) / WIDTH * (FACET_ROW - WIDTH);
  }

  INLINE Scalar &AtPoint(const Element &elem, const Point &point, int layer, int c) {
    const bool is_shared = S::RESIDENT && layer < S::NUM_SHARED_LAYERS;
    return is_shared ? Plane(elem, layer, c, point.i)[Place<FACET_LINE>(elem)] : held[c][layer][point.i];
  }

  // The number at one end of this thread's line.
  template <class L, class E> INLINE Scalar &OnFacet(const Element &elem, int part, int group, int g) {
    if constexpr (E::LAYER < S::NUM_SHARED_LAYERS) return Plane(elem, E::LAYER, g, part + E::FACET)[Place<L::WIDTH>(elem)];
    else return held[group * GROUP + g][E::LAYER][part + E::FACET];
  }

  // Nodes are gathered along the slowest direction, where neighbouring threads have neighbouring nodes.
  template <class L> INLINE Node NodeOf(const Element &elem, int part, int k) const {
    return this->lvec.template LocateIn<PART_SIZE>(elem, part, L::FIRST_NODE + k * L::NUM_LINES + elem.thread);
  }

  // The cell's nodes lie where the layers will that are made along the facets.
  template <class L> INLINE static Scalar &InCube(const Element &elem, int g, int k) {
    constexpr int STRIDES[] = {1, FACET_ROW, FACET_PLANE}, D = L::DIRECTION;
    const int a = DIM == 3 ? u32(elem.thread) % L::WIDTH : elem.thread, b = DIM == 3 ? u32(elem.thread) / L::WIDTH : 0;
    Scalar *const cube = Plane(elem, S::NUM_END_LAYERS, 0, (L::BLOCK * GROUP + g) * EXTENT);
    return cube[a * STRIDES[D == 0 ? 1 : 0] + b * STRIDES[D == 2 ? 1 : 2] + k * STRIDES[D]];
  }

  // With nodes on the facet, the zeros of a row spare the loads of all other nodes.
  template <class E> INLINE static Scalar AtEnd(const Scalar *line) {
    Scalar sum = -0.0;
    UNROLL(k, E::Factor::COLS) if (E::Factor::At(0, k) != 0) sum += E::Factor::At(0, k) * line[k];
    return sum;
  }

  template <class L> INLINE void SetEnds(const Element &elem, int part, int group, int g, const Scalar *line) {
    ForEach(typename L::Ends{}, WITH(end) { OnFacet<L, decltype(end)>(elem, part, group, g) = AtEnd<decltype(end)>(line); });
  }

  template <class L> INLINE void AddEnds(const Element &elem, int part, int group, int g, Scalar *line) {
    ForEach(typename L::Ends{}, WITH(end) {
      using E = decltype(end);
      if (elem.Skips(part + E::FACET)) return;
      const Scalar value = OnFacet<L, E>(elem, part, group, g);
      UNROLL(k, L::LENGTH) if (E::Factor::At(0, k) != 0) line[k] += E::Factor::At(0, k) * value;
    });
  }

  INLINE void Load(Element &elem, int group) {
    ForEach(typename S::Lines{}, WITH(lines) {
      using L = decltype(lines);
      if (L::DIRECTION == SLOWEST && elem.IsAmongFirst<L::NUM_LINES>()) UNROLL(part, S::NUM_PARTS) UNROLL(g, GROUP) {
        Scalar line[L::LENGTH];
        UNROLL(k, L::LENGTH) line[k] = Gather(this->lvec, elem, NodeOf<L>(elem, part, k), group * GROUP + g);
        if (!IS_OUTER) UNROLL(k, L::LENGTH) InCube<L>(elem, g, k) = line[k];
        SetEnds<L>(elem, part, group, g, line);
      }
    });
    elem.is_loading = true;
  }

  template <class L> INLINE void FromCube(const Element &elem, int group) {
    if (elem.Skips(2 * L::DIRECTION) && elem.Skips(2 * L::DIRECTION + 1)) return;
    if (elem.IsAmongFirst<L::NUM_LINES>()) UNROLL(g, GROUP) {
      Scalar line[L::LENGTH];
      UNROLL(k, L::LENGTH) line[k] = InCube<L>(elem, g, k);
      SetEnds<L>(elem, 0, group, g, line);
    }
  }

  template <int DIRECTION> INLINE void IntoCubes(Element &elem, int group) {
    ForEach(typename S::Lines{}, WITH(lines) {
      using L = decltype(lines);
      if (L::DIRECTION == DIRECTION && elem.IsAmongFirst<L::NUM_LINES>()) UNROLL(g, GROUP) {
        Scalar line[L::LENGTH];
        UNROLL(k, L::LENGTH) line[k] = DIRECTION == 0 ? Scalar(-0.0) : InCube<L>(elem, g, k);
        AddEnds<L>(elem, 0, group, g, line);
        UNROLL(k, L::LENGTH) InCube<L>(elem, g, k) = line[k];
      }
    });
    elem.Sync();
  }

  // Hands `body` the starts of this thread's lines along AXIS in the first layer.
  template <int AXIS, int NUM_LINES, class Body> INLINE static void ForEachLine(const Element &elem, Body body) {
    constexpr int COUNT = GROUP * NUM_FACETS * NUM_LINES;
    UNROLL(pass, (COUNT + THREADS_PER_ELEM - 1) / THREADS_PER_ELEM) {
      const u32 n = pass * THREADS_PER_ELEM + elem.thread, plane = n / NUM_LINES;
      if (((pass + 1) * THREADS_PER_ELEM <= COUNT || n < COUNT) && !elem.Skips(plane % NUM_FACETS))
        body(Plane(elem, 0, 0, plane) + n % NUM_LINES * (AXIS == 0 ? FACET_ROW : 1));
    }
  }

  template <int AXIS> INLINE static Scalar &InLine(Scalar *start, int layer, int k) {
    return start[layer * GROUP * NUM_FACETS * FACET_PLANE + k * (AXIS == 0 ? 1 : FACET_ROW)];
  }

  template <int AXIS, class Steps> INLINE static void ContractAlong(const Element &elem, Steps steps) {
    ForEach(steps, WITH(step) {
      using A = decltype(step);
      ForEachLine<AXIS, A::NUM_LINES>(elem, WITH(start) {
        Scalar nodal[A::NUM_NODES];
        UNROLL(k, A::NUM_NODES) nodal[k] = InLine<AXIS>(start, A::LAYER, k);
        ForEach(typename A::Targets{}, WITH(target) {
          using T = decltype(target);
          Scalar values[FACET_LINE];
          Contract<typename T::Factor>(nodal, values);
          if (!T::Factor::IS_IDENTITY || T::LAYER != A::LAYER) UNROLL(k, FACET_LINE) InLine<AXIS>(start, T::LAYER, k) = values[k];
        });
      });
    });
  }

  template <int AXIS, class Steps> INLINE static void IntegrateAlong(Element &elem, Steps steps) {
    ForEach(steps, WITH(step) {
      using A = decltype(step);
      ForEachLine<AXIS, A::NUM_LINES>(elem, WITH(start) {
        Scalar nodal[A::NUM_NODES];
        UNROLL(k, A::NUM_NODES) nodal[k] = -0.0;
        ForEach(typename A::Targets{}, WITH(target) {
          using T = decltype(target);
          Scalar values[FACET_LINE], part[A::NUM_NODES];
          UNROLL(k, FACET_LINE) values[k] = InLine<AXIS>(start, T::LAYER, k);
          Contract<Transposed<typename T::Factor>>(values, part);
          UNROLL(k, A::NUM_NODES) nodal[k] += part[k];
        });
        UNROLL(k, A::NUM_NODES) InLine<AXIS>(start, A::LAYER, k) = nodal[k];
      });
    });
    if (Steps::COUNT > 0) elem.Sync();
  }
};
