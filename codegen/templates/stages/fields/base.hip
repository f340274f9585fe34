// What all kinds of field share.
//
// A field that is read has ReadLVec, Evaluate and ReadPoint; one that is written has WritePoint, Integrate
// and WriteLVec. Evaluate and Integrate take the entries of one evaluation, from FIRST up to END. All but
// the two at a point take one `group` of GROUP components.

template <class S> struct FieldBase {
  static constexpr int NUM_GROUPS = S::NUM_COMP / S::GROUP;
  LVec<S> lvec;

  INLINE FieldBase(Element &elem, const Binding<typename S::Real> &binding) : lvec{binding} {
    if constexpr (S::IS_INPUT && (ASSEMBLY == Assembly::DIAGONAL || ASSEMBLY == Assembly::BLOCK_DIAGONAL))
      NoteColumn(lvec, elem);
    if constexpr (PREFETCHES_OFFSETS && S::ADDRESSING == Addressing::OFFSETS && !S::IS_WRITTEN) lvec.PrefetchOffsets(elem);
  }

  // For the fields that do all of their basis's work at the points.
  template <int FIRST, int END> INLINE void Evaluate(Element &, int) {}
  template <int FIRST, int END> INLINE void Integrate(Element &, int) {}

  // On matrix units, a field's objects for all of a thread's `own` elements go to a tile of points and back from each round.
  template <class Own> INLINE static void ToTile(Own &, int) {}
  template <class Own> INLINE static void FromRound(Own &, int) {}
};
