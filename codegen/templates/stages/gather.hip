// From a field's vector to the unknowns of one element.

// An assembly feeds each element a unit vector in place of the input.
template <class S> INLINE Scalar Entry(const LVec<S> &lvec, const Element &elem, Node node, int comp) {
  if (S::IS_INPUT && ASSEMBLY != Assembly::NONE) return lvec.Unknown(node, comp) == elem.column;
  return lvec.vector[lvec.Index(node, comp)];
}

template <class S> INLINE Scalar Gather(const LVec<S> &lvec, const Element &elem, Node node, int comp) {
  if (S::ORIENTATION == Orientation::NONE) return Entry(lvec, elem, node, comp);
  if (S::ORIENTATION == Orientation::SIGNS) return node.Signed(Entry(lvec, elem, node, comp));
  Scalar sum = 0;
  if constexpr (S::ORIENTATION == Orientation::ROTATIONS) {
    if (node.rotation == 0) return Entry(lvec, elem, node, comp);
    const Scalar *row = lvec.RotationRow(node, comp);
    UNROLL_BY(1, k, S::NUM_COMP) if (row[k] != 0) sum += row[k] * Entry(lvec, elem, node, k);
    return sum;
  }
  UNROLL(k, 3) {
    const Scalar coefficient = lvec.Coefficient(elem, node, k);
    if (coefficient != 0) sum += coefficient * Entry(lvec, elem, lvec.Locate(elem, node.local + k - 1), comp);
  }
  return sum;
}

// In an assembly, records where in the input vector the element's column lies.
template <class S> INLINE void NoteColumn(const LVec<S> &lvec, Element &elem) {
  const int local = elem.column - S::FIRST_UNKNOWN;
  if (local < 0 || local >= S::NUM_COMP * S::ELEM_SIZE) return;
  elem.column_comp = local / S::ELEM_SIZE;
  const int comp = ASSEMBLY == Assembly::BLOCK_DIAGONAL ? 0 : elem.column_comp;
  elem.column_index = lvec.Index(lvec.Locate(elem, local % S::ELEM_SIZE), comp);
}
