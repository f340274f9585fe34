// Any sum-factorised basis, term by term: each makes its own way through one cube.

template <class S, class = typename S::Blocks> struct TensorField;

template <class S, class... Blocks>
struct TensorField<S, List<Blocks...>> : FieldBase<S>, BlockLines<S, Blocks>..., HeldEntries<S> {
  static constexpr int GROUP = S::GROUP;

  INLINE TensorField(Element &elem, const Binding<typename S::Real> &binding) : FieldBase<S>(elem, binding) {
    (BlockLines<S, Blocks>::FindSharedLine(this->lvec, elem), ...);
  }

  INLINE void ReadLVec(Element &elem, int group) { (BlockLines<S, Blocks>::ReadNodes(this->lvec, elem, group), ...); }

  template <int FIRST, int END> INLINE void Evaluate(Element &elem, int group) {
    UNROLL(g, GROUP) UNROLL(n, END - FIRST) UNROLL(i, LINE) this->held[group * GROUP + g][FIRST + n][i] = -0.0;
    (EvaluateTerms<Blocks, FIRST, END>(elem, group), ...);
  }

  template <int FIRST, int END> INLINE void Integrate(Element &elem, int group) {
    (IntegrateTerms<Blocks, FIRST, END>(elem, group), ...);
  }

  INLINE void WriteLVec(const Element &elem, int group) { (BlockLines<S, Blocks>::WriteNodes(this->lvec, elem, group), ...); }

private:
  template <class B, int FIRST, int END, int TERM = 0> INLINE void EvaluateTerms(Element &elem, int group) {
    if constexpr (TERM < B::NUM_TERMS) {
      constexpr int ENTRY = B::EntryOf(TERM), SIGN = B::SignOf(TERM);
      if constexpr (FIRST <= ENTRY && ENTRY < END) {
        Scalar lines[GROUP][LINE];
        BlockLines<S, B>::template ToPoints<TERM>(elem, lines);
        UNROLL(g, GROUP) UNROLL(i, LINE) this->held[group * GROUP + g][ENTRY][i] += SIGN * lines[g][i];
      }
      EvaluateTerms<B, FIRST, END, TERM + 1>(elem, group);
    }
  }

  // The evaluations come last to first, and a block's terms are in the order of their entries.
  template <class B, int FIRST, int END, int TERM = 0> INLINE void IntegrateTerms(Element &elem, int group) {
    if constexpr (TERM < B::NUM_TERMS) {
      constexpr int ENTRY = B::EntryOf(TERM), SIGN = B::SignOf(TERM);
      if constexpr (FIRST <= ENTRY && ENTRY < END) {
        constexpr bool IS_FIRST = B::EntryOf(B::NUM_TERMS - 1) < END && (TERM == 0 || B::EntryOf(AtLeastOne(TERM) - 1) < FIRST);
        Scalar lines[GROUP][LINE];
        UNROLL(g, GROUP) UNROLL(i, LINE) lines[g][i] = SIGN * this->held[group * GROUP + g][ENTRY][i];
        elem.ClaimScratch();
        BlockLines<S, B>::template AddToNodes<TERM>(elem, lines, IS_FIRST);
      }
      IntegrateTerms<B, FIRST, END, TERM + 1>(elem, group);
    }
  }
};
