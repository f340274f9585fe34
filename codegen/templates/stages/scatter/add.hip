// From the results of one element to the output, in the way that SCATTER names.

INLINE void AddAtomically(Scalar *sum, Scalar value) {
#ifdef __HIPCC_RTC__
  // ROCm 6's `atomicAdd` would order the sum across the whole machine, on all but gfx90a.
  __hip_atomic_fetch_add(sum, value, __ATOMIC_RELAXED, __HIP_MEMORY_SCOPE_AGENT);
#else
  atomicAdd(sum, value);
#endif
}

// The output's own entry, or the place of the pair that this term belongs to.
template <class S> INLINE Scalar *SumOf(const LVec<S> &lvec, Node node, int comp) {
  const RestrictionArgs &r = lvec.restriction;
  if constexpr (SCATTER != Scatter::PAIRS) return &lvec.At(node, comp);
  // Neither start depends on the node, so the choice needs no branch.
  Scalar *const firsts = lvec.vector + r.start + comp * (LVec<S>::IS_INTERLEAVED ? 1 : r.comp_stride);
  Scalar *const extras = r.extras - r.first_extra + comp * (LVec<S>::IS_INTERLEAVED ? 1 : r.extras_comp_stride);
  return (node.at < r.first_extra ? firsts : extras) + node.at;
}

template <class S> INLINE Scalar &InEVector(const LVec<S> &lvec, const Element &elem, int slot, int comp) {
  return lvec.vector[elem.item * E_VECTOR_PER_ITEM + S::E_VECTOR_AT + comp * S::E_VECTOR_SLOTS + slot];
}

template <class S> INLINE void AddToEntry(const LVec<S> &lvec, const Element &elem, Node node, int comp, Scalar value) {
  if constexpr (SCATTER == Scatter::EXCLUSIVE) {
    Scalar *const sum = SumOf(lvec, node, comp);
    *sum = elem.overwrites ? value : *sum + value;
  } else if constexpr (ASSEMBLY == Assembly::NONE) {
    AddAtomically(SumOf(lvec, node, comp), value);
  } else if constexpr (ASSEMBLY == Assembly::MATRIX) {
    AddAtomically(lvec.vector + elem.item * NUM_ROWS + lvec.Unknown(node, comp), value);
  } else if constexpr (ASSEMBLY == Assembly::DIAGONAL) {
    if (lvec.Index(node, comp) == elem.column_index) AddAtomically(lvec.vector + elem.column_index, value);
  } else if (lvec.Index(node, 0) == elem.column_index) {
    const usize block = node.at / S::NODE_STRIDE;
    AddAtomically(lvec.vector + (block * S::NUM_COMP + comp) * S::NUM_COMP + elem.column_comp, value);
  }
}

template <class S> INLINE void ScatterAdd(const LVec<S> &lvec, const Element &elem, Node node, int comp, Scalar value) {
  if (!elem.live) return;
  // The second launch applies the orientation.
  if constexpr (SCATTER == Scatter::E_VECTOR) return void(InEVector(lvec, elem, node.local, comp) = value);
  if (S::ORIENTATION == Orientation::NONE) return AddToEntry(lvec, elem, node, comp, value);
  if (S::ORIENTATION == Orientation::SIGNS) return AddToEntry(lvec, elem, node, comp, node.Signed(value));
  if constexpr (S::ORIENTATION == Orientation::ROTATIONS) {
    if (node.rotation == 0) return AddToEntry(lvec, elem, node, comp, value);
    const Scalar *row = lvec.RotationRow(node, comp);
    UNROLL_BY(1, k, S::NUM_COMP) if (row[k] != 0) AddToEntry(lvec, elem, node, k, row[k] * value);
    return;
  }
  UNROLL(k, 3) {
    const Scalar coefficient = lvec.Coefficient(elem, node, k);
    if (coefficient != 0) AddToEntry(lvec, elem, lvec.Locate(elem, node.local + k - 1), comp, coefficient * value);
  }
}

// `ScatterAdd` in two halves, so that a thread which adds plainly can load several entries before it stores one.
template <class S> INLINE Scalar StartSum(const LVec<S> &lvec, const Element &elem, Node node, int comp) {
  if constexpr (SCATTER != Scatter::EXCLUSIVE) return -0.0;
  else return elem.live && !elem.overwrites ? node.Signed(*SumOf(lvec, node, comp)) : 0;
}

template <class S> INLINE void FinishSum(const LVec<S> &lvec, const Element &elem, Node node, int comp, Scalar sum) {
  if constexpr (SCATTER != Scatter::EXCLUSIVE) ScatterAdd(lvec, elem, node, comp, sum);
  else if (elem.live) *SumOf(lvec, node, comp) = node.Signed(sum);
}
