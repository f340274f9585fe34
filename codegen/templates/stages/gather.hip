// From a field's vector to the unknowns of one element.

// An assembly feeds each element a unit vector in place of the input.
template <class S> INLINE typename S::Entry Entry(const LVec<S> &lvec, const Element &elem, Node node, int comp) {
  if (S::IS_INPUT && ASSEMBLY != Assembly::NONE) return lvec.Unknown(node, comp) == elem.column;
  return lvec.At(node, comp);
}

template <class S> INLINE typename S::Entry Oriented(const LVec<S> &lvec, const Element &elem, Node node, int comp) {
  if (S::ORIENTATION == Orientation::NONE) return Entry(lvec, elem, node, comp);
  if (S::ORIENTATION == Orientation::SIGNS) return node.Signed(Entry(lvec, elem, node, comp));
  typename S::Entry sum = 0;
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

// In single precision, coordinates are taken from the first node of their element before they are rounded. Its size
// and shape then keep their digits, however small it is and however far from the origin.
template <class S> INLINE double FirstNode(const LVec<S> &lvec, const Element &elem, int part, int comp) {
  return Oriented(lvec, elem, lvec.Locate(elem, part * (S::ELEM_SIZE / S::NUM_PARTS)), comp);
}

template <class S> INLINE Scalar Gather(const LVec<S> &lvec, const Element &elem, Node node, int comp) {
  if constexpr (!S::IS_RELATIVE) return Oriented(lvec, elem, node, comp);
  else return Oriented(lvec, elem, node, comp) - FirstNode(lvec, elem, S::NUM_PARTS > 1 ? node.local / (S::ELEM_SIZE / S::NUM_PARTS) : 0, comp);
}

// Makes such coordinates at a point the position again.
template <class S, class P> INLINE void AddFirstNode(const LVec<S> &lvec, const Element &elem, const P &point, Scalar *reads) {
  int part = 0;
  if constexpr (S::NUM_PARTS > 1) part = point.facet;
  UNROLL(c, S::NUM_COMP) reads[S::RealOf(c, 0)] += Scalar(FirstNode(lvec, elem, part, c));
}

// In an assembly, records where in the input vector the element's column lies.
template <class S> INLINE void NoteColumn(const LVec<S> &lvec, Element &elem) {
  const int local = elem.column - S::FIRST_UNKNOWN;
  if (local < 0 || local >= S::NUM_COMP * S::ELEM_SIZE) return;
  elem.column_comp = local / S::ELEM_SIZE;
  const int comp = ASSEMBLY == Assembly::BLOCK_DIAGONAL ? 0 : elem.column_comp;
  elem.column_index = lvec.Index(lvec.Locate(elem, local % S::ELEM_SIZE), comp);
}
