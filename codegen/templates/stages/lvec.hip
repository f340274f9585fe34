// Restrictions: where the unknowns of one element lie in a field's vector.

struct RestrictionArgs {
  usize start, comp_stride;
  const signed char *orientation;
  // The offsets of a deterministic operator's pairs go on past its last node, into these. An output with
  // rotations has no pairs.
  union { Scalar *extras; const Scalar *rotations; };
  // Offsets need neither stride, and a kernel's arguments have no room to spare.
  union { usize node_stride, first_extra; };
  union { usize elem_stride, extras_comp_stride; };
};

template <class Real> struct Binding {
  Real *vector;
  const u32 *offsets;
  RestrictionArgs restriction;
  const Scalar *tables;
};

// One node of the element, found once for all its components.
struct Node {
  int local;
  usize at;
  // Fetched with the offset, since a load could not pass the sums of earlier nodes.
  bool is_negated;
  // Which matrix mixes its components; 0 for none.
  unsigned char rotation;

  template <class T> INLINE T Signed(T value) const { return is_negated ? -value : value; }
};

// Here and in every field, `S` is the field's description, which the run time writes.
template <class S> struct LVec : Binding<typename S::Real> {
  static constexpr bool IS_INTERLEAVED = S::NODE_STRIDE > 1;
  static constexpr int RUN = AtLeastOne(S::ELEM_SIZE / S::NUM_RUNS);

  INLINE Node Locate(const Element &elem, int local) const {
    return S::NUM_RUNS == 1 ? LocateIn<S::ELEM_SIZE>(elem, 0, local) : LocateIn<RUN>(elem, local / RUN, local % RUN);
  }

  // A node of one of the element's equal parts, such as its neighbours. If those are the runs, it takes no division.
  template <int PART_SIZE> INLINE Node LocateIn(const Element &elem, int part, int within) const {
    const RestrictionArgs &r = this->restriction;
    const int local = part * PART_SIZE + within;
    const bool is_negated = S::ORIENTATION == Orientation::SIGNS && r.orientation[elem.index * S::ELEM_SIZE + local] < 0;
    const unsigned char rotation = S::ORIENTATION == Orientation::ROTATIONS ? r.orientation[elem.index * S::ELEM_SIZE + local] : 0;
    usize offset;
    if constexpr (S::ADDRESSING == Addressing::STRIDED) {
      return {local, elem.index * r.elem_stride + local * r.node_stride, is_negated, rotation};
    } else if constexpr (S::ADDRESSING == Addressing::CONSECUTIVE) {
      offset = usize(this->offsets[elem.index]) + local;
    } else if constexpr (S::ADDRESSING == Addressing::PATTERNS) {
      struct alignas(8) Run { u32 start, pattern; };
      const Run run = reinterpret_cast<const Run *>(this->offsets)[elem.index * S::NUM_RUNS + (PART_SIZE == RUN ? part : local / RUN)];
      offset = run.start + (this->offsets + run.pattern)[PART_SIZE == RUN ? within : local % RUN];
    } else {
      offset = this->offsets[elem.index * S::ELEM_SIZE + local];
    }
    return {local, offset * S::NODE_STRIDE, is_negated, rotation};
  }

  // Asks the cache for the offsets of a block that starts when about half of those on the card have ended.
  INLINE void PrefetchOffsets(const Element &elem) const {
#if __CUDA_ARCH__ >= 900
    constexpr usize AHEAD = 64 * MIN_BLOCKS * ELEMS_PER_BLOCK;
    // The instruction takes whole runs of 16 bytes.
    constexpr u32 BYTES = ELEMS_PER_BLOCK * S::ELEM_SIZE * sizeof(u32) / 16 * 16;
    const usize first = elem.first_of_block + AHEAD, address = usize(this->offsets + first * S::ELEM_SIZE) / 16 * 16;
    if (BYTES > 0 && threadIdx.x == 0 && first + ELEMS_PER_BLOCK <= elem.end)
      asm volatile("cp.async.bulk.prefetch.L2.global [%0], %1;" : : "l"(address), "r"(BYTES));
#endif
  }

  INLINE usize Index(Node node, int comp) const {
    return this->restriction.start + comp * (IS_INTERLEAVED ? 1 : this->restriction.comp_stride) + node.at;
  }

  INLINE typename S::Real &At(Node node, int comp) const {
#ifdef __CUDA_ARCH__
    // With a component's start hidden from the compiler, which would regroup the sum, each node takes one multiply-add.
    if constexpr (!IS_INTERLEAVED && S::NUM_COMP > 1) {
      typename S::Real *start = this->vector + Index({}, comp);
      asm("" : "+l"(start));
      __builtin_assume(__isGlobal(start));
      return start[node.at];
    }
#endif
    return this->vector[Index(node, comp)];
  }

  // The place among the rows or columns of the element matrix.
  INLINE static int Unknown(Node node, int comp) { return S::FIRST_UNKNOWN + comp * S::ELEM_SIZE + node.local; }

  // The factors of a node's components in the vector for its component `comp`.
  INLINE const Scalar *RotationRow(Node node, int comp) const {
    return this->restriction.rotations + (usize(node.rotation) * S::NUM_COMP + comp) * S::NUM_COMP;
  }

  // The `k`th of the three numbers in a node's row of a tridiagonal matrix.
  INLINE Scalar Coefficient(const Element &elem, Node node, int k) const {
    return this->restriction.orientation[(elem.index * S::ELEM_SIZE + node.local) * 3 + k];
  }
};
