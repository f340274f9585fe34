// Restrictions: between a field's vector and the unknowns of one element.

INLINE void AddAtomically(double *sum, double value) {
#ifdef __HIPCC_RTC__
  // ROCm 6's `atomicAdd` would order the sum across the whole machine, on all but gfx90a.
  __hip_atomic_fetch_add(sum, value, __ATOMIC_RELAXED, __HIP_MEMORY_SCOPE_AGENT);
#else
  atomicAdd(sum, value);
#endif
}

struct RestrictionArgs {
  usize start, comp_stride;
  const signed char *orientation;
  // A deterministic operator's offsets go on past its last node, into these.
  double *extras;
  // Offsets need neither stride, and a kernel's arguments have no room to spare.
  union { usize node_stride, first_extra; };
  union { usize elem_stride, extras_comp_stride; };
};

template <class Real> struct Binding {
  Real *vector;
  const u32 *offsets;
  RestrictionArgs restriction;
  const double *tables;
};

template <class S> struct LVec : Binding<typename S::Real> {
  // One node of the element, found once for all its components.
  struct Node {
    int local;
    usize at;
  };

  INLINE Node Locate(const Element &elem, int local) const {
    const RestrictionArgs &r = this->restriction;
    if (S::ADDRESSING == Addressing::STRIDED) return {local, elem.index * r.elem_stride + local * r.node_stride};
    return {local, usize(this->offsets[elem.index * S::ELEM_SIZE + local]) * S::NODE_STRIDE};
  }

  INLINE double Get(Element &elem, Node node, int comp) const {
    if (S::ORIENTATION == Orientation::NONE) return Entry(elem, node, comp);
    if (S::ORIENTATION == Orientation::SIGNS) return Coefficient(elem, node, 0) * Entry(elem, node, comp);
    double sum = 0;
    UNROLL(k, 3) {
      const double coefficient = Coefficient(elem, node, k);
      if (coefficient != 0) sum += coefficient * Entry(elem, Locate(elem, node.local + k - 1), comp);
    }
    return sum;
  }

  INLINE void Add(const Element &elem, Node node, int comp, double value) const {
    if (!elem.live) return;
    if constexpr (KEPT_PER_ITEM > 0) return void(Kept(elem, node.local, comp) = value);
    if (S::ORIENTATION == Orientation::NONE) return AddEntry(elem, node, comp, value);
    if (S::ORIENTATION == Orientation::SIGNS) return AddEntry(elem, node, comp, Coefficient(elem, node, 0) * value);
    UNROLL(k, 3) {
      const double coefficient = Coefficient(elem, node, k);
      if (coefficient != 0) AddEntry(elem, Locate(elem, node.local + k - 1), comp, coefficient * value);
    }
  }

  // Where a deterministic operator keeps a result, for a second launch to sum in a fixed order.
  INLINE double &Kept(const Element &elem, int slot, int comp) const {
    return this->vector[elem.item * KEPT_PER_ITEM + S::FIRST_KEPT + comp * S::KEPT_SLOTS + slot];
  }

  INLINE void Put(const Element &elem, Node node, int comp, double value) const {
    if (elem.live) this->vector[Index(node, comp)] = value;
  }

  // In an assembly, records where in the input vector the element's column lies.
  INLINE void NoteColumn(Element &elem) const {
    const int local = elem.column - S::FIRST_UNKNOWN;
    if (local < 0 || local >= S::NUM_COMP * S::ELEM_SIZE) return;
    const int comp = ASSEMBLY == Assembly::BLOCK_DIAGONAL ? 0 : local / S::ELEM_SIZE;
    elem.column_index = Index(Locate(elem, local % S::ELEM_SIZE), comp);
  }

private:
  static constexpr bool IS_INTERLEAVED = S::ADDRESSING == Addressing::OFFSETS && S::NODE_STRIDE > 1;

  INLINE usize Index(Node node, int comp) const {
    return this->restriction.start + comp * (IS_INTERLEAVED ? 1 : this->restriction.comp_stride) + node.at;
  }

  INLINE double *Sum(Node node, int comp) const {
    const RestrictionArgs &r = this->restriction;
    if constexpr (!IS_PAIRED) return this->vector + Index(node, comp);
    // Neither start depends on the node, so the choice needs no branch.
    double *const firsts = this->vector + r.start + comp * (IS_INTERLEAVED ? 1 : r.comp_stride);
    double *const extras = r.extras - r.first_extra + comp * (IS_INTERLEAVED ? 1 : r.extras_comp_stride);
    return (node.at < r.first_extra ? firsts : extras) + node.at;
  }

  // The place among the rows or columns of the element matrix.
  INLINE static int Unknown(Node node, int comp) { return S::FIRST_UNKNOWN + comp * S::ELEM_SIZE + node.local; }

  INLINE double Coefficient(const Element &elem, Node node, int k) const {
    constexpr int WIDTH = S::ORIENTATION == Orientation::SIGNS ? 1 : 3;
    return this->restriction.orientation[(elem.index * S::ELEM_SIZE + node.local) * WIDTH + k];
  }

  // An assembly feeds each element a unit vector in place of the input.
  INLINE double Entry(const Element &elem, Node node, int comp) const {
    if (S::IS_INPUT && ASSEMBLY != Assembly::NONE) return Unknown(node, comp) == elem.column;
    return this->vector[Index(node, comp)];
  }

  INLINE void AddEntry(const Element &elem, Node node, int comp, double value) const {
    if constexpr (ASSEMBLY == Assembly::NONE) {
      AddAtomically(Sum(node, comp), value);
    } else if constexpr (ASSEMBLY == Assembly::MATRIX) {
      AddAtomically(this->vector + elem.item * NUM_ROWS + Unknown(node, comp), value);
    } else if constexpr (ASSEMBLY == Assembly::DIAGONAL) {
      if (Index(node, comp) == elem.column_index) AddAtomically(this->vector + elem.column_index, value);
    } else if (Index(node, 0) == elem.column_index) {
      const usize block = node.at / S::NODE_STRIDE;
      const int column_comp = elem.column / S::ELEM_SIZE % S::NUM_COMP;
      AddAtomically(this->vector + (block * S::NUM_COMP + comp) * S::NUM_COMP + column_comp, value);
    }
  }
};

// What all kinds of field share.
template <class S> struct FieldBase {
  static constexpr int TURNS = S::NUM_COMP / S::GROUP;
  LVec<S> lvec;

  INLINE FieldBase(Element &elem, const Binding<typename S::Real> &binding) : lvec{binding} {
    if constexpr (S::IS_INPUT && (ASSEMBLY == Assembly::DIAGONAL || ASSEMBLY == Assembly::BLOCK_DIAGONAL))
      lvec.NoteColumn(elem);
  }
};
