// A tensor basis, term by term: each value or derivative makes its own way through one cube.

template <class S> struct TensorField : TensorLines<S>, HeldTerms<S> {
  using Lines = TensorLines<S>;
  template <int TERM, int DIRECTION> using Along = typename Lines::template Along<TERM, DIRECTION>;
  static constexpr int GROUP = S::GROUP;

  INLINE TensorField(Element &elem, const Binding<typename S::Real> &binding) : Lines(elem, binding) {}

  INLINE void Interp(Element &elem, int turn) { Evaluate<0, S::VALUE_TERMS>(elem, turn); }
  INLINE void Grad(Element &elem, int turn) { Evaluate<S::VALUE_TERMS, S::NUM_TERMS>(elem, turn); }
  INLINE void GradTranspose(Element &elem, int turn) { Integrate<S::VALUE_TERMS, S::NUM_TERMS>(elem, turn); }
  INLINE void InterpTranspose(Element &elem, int turn) { Integrate<0, S::VALUE_TERMS>(elem, turn); }

private:
  template <int TERM, int END> INLINE void Evaluate(Element &elem, int turn) {
    if constexpr (TERM < END) {
      double lines[GROUP][LINE];
      this->template ToPoints<Along<TERM, 0>, Along<TERM, 1>, Along<TERM, DIM - 1>>(elem, lines);
      UNROLL(g, GROUP) UNROLL(i, LINE) this->held[turn * GROUP + g][TERM][i] = lines[g][i];
      Evaluate<TERM + 1, END>(elem, turn);
    }
  }

  template <int TERM, int END> INLINE void Integrate(Element &elem, int turn) {
    if constexpr (TERM < END) {
      // The derivatives, if there are any, come before the values.
      constexpr bool IS_FIRST = TERM == S::VALUE_TERMS % S::NUM_TERMS;
      double lines[GROUP][LINE];
      UNROLL(g, GROUP) UNROLL(i, LINE) lines[g][i] = this->held[turn * GROUP + g][TERM][i];
      elem.ClaimScratch();
      this->template AddToNodes<Along<TERM, 0>, Along<TERM, 1>, Along<TERM, DIM - 1>>(elem, lines, IS_FIRST);
      Integrate<TERM + 1, END>(elem, turn);
    }
  }
};
