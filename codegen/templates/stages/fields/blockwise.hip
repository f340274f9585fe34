// A sum-factorised basis of several blocks, such as a vector element. The terms of a block go through each
// direction together, and those that start with the same factors share those contractions.
//
// Terms whose factors differ only along x have one cube between them. The first of them is said to own it.

template <class B> struct SharedCubes {
  // The first term that has the same factors as `term`, from the slowest direction down to `direction`.
  INLINE static constexpr int FirstLike(int term, int direction) {
    for (int other = 0; other < term; other++) {
      bool is_like = true;
      for (int k = direction; k < DIM; k++) is_like = is_like && B::FactorOf(other, k) == B::FactorOf(term, k);
      if (is_like) return other;
    }
    return term;
  }

  INLINE static constexpr int OwnersBefore(int term) {
    int count = 0;
    for (int other = 0; other < term; other++) count += FirstLike(other, 1) == other;
    return count;
  }
};

// Each step is for TERM and all later terms. It is done by those that are the first with their factors so far.
template <class S, class B> struct BlockTerms : BlockLines<S, B> {
  using Lines = BlockLines<S, B>;
  using Cubes = SharedCubes<B>;
  using Entries = Scalar[S::NUM_ENTRIES][LINE];
  static constexpr int NUM_CUBES = Cubes::OwnersBefore(B::NUM_TERMS);

  template <int DIRECTION> INLINE void Forward(const Element &elem, int first_cube, Entries &entries) {
    if (HasLine<DIRECTION>(elem)) ForwardFrom<DIRECTION, 0>(elem, Lines::Cube(elem, first_cube), this->nodal[0], entries);
  }

  template <int DIRECTION> INLINE void Back(const Element &elem, int first_cube, const Entries &entries) {
    if (HasLine<DIRECTION>(elem)) BackFrom<DIRECTION, 0>(elem, Lines::Cube(elem, first_cube), this->nodal[0], entries);
  }

private:
  template <int DIRECTION> using LineAlong = Line<DIRECTION, DIRECTION == 0 ? LINE : B::PX>;
  template <int DIRECTION> static constexpr int NODES = B::template Along<0, DIRECTION>::COLS;

  template <int DIRECTION> INLINE static bool HasLine(const Element &elem) {
    return elem.IsAmongFirst<DIRECTION == 0 ? POINT_THREADS : DIRECTION == DIM - 1 ? Lines::NODE_LINES : B::PX * LINE>();
  }

  template <int DIRECTION, int TERM> INLINE static LineAlong<DIRECTION> LineOf(const Element &elem, Scalar *cubes) {
    constexpr int PLACE = Cubes::OwnersBefore(TERM);
    return {elem, cubes + PLACE * CUBE};
  }

  // Fetches each distinct line that the slower directions left, once.
  template <int DIRECTION, int TERM>
  INLINE static void ForwardFrom(const Element &elem, Scalar *cubes, const Scalar *nodal, Entries &entries) {
    if constexpr (TERM < B::NUM_TERMS) {
      if constexpr (Cubes::FirstLike(TERM, DIRECTION + 1) == TERM) {
        Scalar line[NODES<DIRECTION>];
        UNROLL(i, NODES<DIRECTION>) line[i] = DIRECTION == DIM - 1 ? nodal[i] : LineOf<DIRECTION, TERM>(elem, cubes)[i];
        Branch<DIRECTION, TERM, TERM>(elem, cubes, line, entries);
      }
      ForwardFrom<DIRECTION, TERM + 1>(elem, cubes, nodal, entries);
    }
  }

  // Contracts the line of SOURCE with each factor that comes next in some term.
  template <int DIRECTION, int SOURCE, int TERM>
  INLINE static void Branch(const Element &elem, Scalar *cubes, const Scalar *line, Entries &entries) {
    if constexpr (TERM < B::NUM_TERMS) {
      if constexpr (Follows(DIRECTION, SOURCE, TERM)) {
        constexpr int ENTRY = B::EntryOf(TERM), SIGN = B::SignOf(TERM);
        Scalar part[LINE];
        Contract<typename B::template Along<TERM, DIRECTION>>(line, part);
        if constexpr (DIRECTION == 0) UNROLL(i, LINE) entries[ENTRY][i] += SIGN * part[i];
        else LineOf<DIRECTION, TERM>(elem, cubes).template Store<LINE>(part);
      }
      Branch<DIRECTION, SOURCE, TERM + 1>(elem, cubes, line, entries);
    }
  }

  template <int DIRECTION, int TERM>
  INLINE static void BackFrom(const Element &elem, Scalar *cubes, Scalar *nodal, const Entries &entries) {
    if constexpr (TERM < B::NUM_TERMS) {
      if constexpr (Cubes::FirstLike(TERM, DIRECTION + 1) == TERM) {
        Scalar sum[NODES<DIRECTION>];
        UNROLL(i, NODES<DIRECTION>) sum[i] = -0.0;
        Merge<DIRECTION, TERM, TERM>(elem, cubes, sum, entries);
        UNROLL(i, NODES<DIRECTION>) (DIRECTION == DIM - 1 ? nodal[i] : LineOf<DIRECTION, TERM>(elem, cubes)[i]) = sum[i];
      }
      BackFrom<DIRECTION, TERM + 1>(elem, cubes, nodal, entries);
    }
  }

  template <int DIRECTION, int SOURCE, int TERM>
  INLINE static void Merge(const Element &elem, Scalar *cubes, Scalar *sum, const Entries &entries) {
    if constexpr (TERM < B::NUM_TERMS) {
      if constexpr (Follows(DIRECTION, SOURCE, TERM)) {
        using Factor = Transposed<typename B::template Along<TERM, DIRECTION>>;
        constexpr int ENTRY = B::EntryOf(TERM), SIGN = DIRECTION == 0 ? B::SignOf(TERM) : 1;
        Scalar part[NODES<DIRECTION>];
        if constexpr (DIRECTION == 0) Contract<Factor>(entries[ENTRY], part);
        else LineOf<DIRECTION, TERM>(elem, cubes).template ContractTo<Factor>(part);
        UNROLL(i, NODES<DIRECTION>) sum[i] += SIGN * part[i];
      }
      Merge<DIRECTION, SOURCE, TERM + 1>(elem, cubes, sum, entries);
    }
  }

  // Along x each term has a contraction of its own, since it has an entry of its own.
  INLINE static constexpr bool Follows(int direction, int source, int term) {
    return Cubes::FirstLike(term, direction + 1) == source && (direction == 0 || Cubes::FirstLike(term, direction) == term);
  }
};

template <class S, class = typename S::Blocks> struct BlockwiseField;

template <class S, class... Blocks>
struct BlockwiseField<S, List<Blocks...>> : FieldBase<S>, BlockTerms<S, Blocks>..., HeldEntries<S> {
  INLINE BlockwiseField(Element &elem, const Binding<typename S::Real> &binding) : FieldBase<S>(elem, binding) {}

  INLINE void ReadLVec(Element &elem, int comp) { (BlockTerms<S, Blocks>::ReadNodes(this->lvec, elem, comp), ...); }
  INLINE void WriteLVec(const Element &elem, int comp) { (BlockTerms<S, Blocks>::WriteNodes(this->lvec, elem, comp), ...); }

  // The last evaluation does the work of all.
  template <int FIRST, int END> INLINE void Evaluate(Element &elem, int comp) {
    if constexpr (END == S::NUM_ENTRIES) {
      UNROLL(entry, S::NUM_ENTRIES) UNROLL(i, LINE) this->held[comp][entry][i] = -0.0;
      if constexpr (S::BLOCKS_GO_TOGETHER) ToPoints<Blocks...>(elem, comp);
      else (ToPoints<Blocks>(elem, comp), ...);
    }
  }

  template <int FIRST, int END> INLINE void Integrate(Element &elem, int comp) {
    if constexpr (END == S::NUM_ENTRIES) {
      if constexpr (S::BLOCKS_GO_TOGETHER) ToNodes<Blocks...>(elem, comp);
      else (ToNodes<Blocks>(elem, comp), ...);
    }
  }

private:
  template <class... Some> INLINE void ToPoints(Element &elem, int comp) {
    elem.ClaimScratch();
    if constexpr (DIM == 3) Forward<2, Some...>(elem, comp), elem.Sync();
    Forward<1, Some...>(elem, comp), elem.Sync();
    Forward<0, Some...>(elem, comp);
  }

  template <class... Some> INLINE void ToNodes(Element &elem, int comp) {
    elem.ClaimScratch();
    Back<0, Some...>(elem, comp), elem.Sync();
    Back<1, Some...>(elem, comp);
    if constexpr (DIM == 3) elem.Sync(), Back<2, Some...>(elem, comp);
  }

  template <int DIRECTION, class... Some> INLINE void Forward(const Element &elem, int comp) {
    int cube = 0;
    ((BlockTerms<S, Some>::template Forward<DIRECTION>(elem, cube, this->held[comp]), cube += BlockTerms<S, Some>::NUM_CUBES), ...);
  }

  template <int DIRECTION, class... Some> INLINE void Back(const Element &elem, int comp) {
    int cube = 0;
    ((BlockTerms<S, Some>::template Back<DIRECTION>(elem, cube, this->held[comp]), cube += BlockTerms<S, Some>::NUM_CUBES), ...);
  }
};
