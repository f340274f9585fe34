// A basis as a sum of terms. The run time spells each field's out with these templates.

template <class... Items> struct List {
  static constexpr int COUNT = sizeof...(Items);
};

template <int N, class Items> struct Pick;
template <class First, class... Rest> struct Pick<0, List<First, Rest...>> { using Type = First; };
template <int N, class First, class... Rest> struct Pick<N, List<First, Rest...>> : Pick<N - 1, List<Rest...>> {};
template <int N, class Items> using Nth = typename Pick<N, Items>::Type;

// The factor of a direction that the element lacks: one node, whose function is 1.
struct Unit {
  static constexpr int COLS = 1;
  static constexpr bool IS_IDENTITY = true;
  INLINE static void Row(const Scalar *, Scalar *row) { row[0] = 1; }
};

// SIGN times a product of factors, which goes to one ENTRY of the result. X, Y and Z are places in its block's lists.
template <int ENTRY_, int SIGN_, int X_, int Y_, int Z_> struct Term {
  static constexpr int ENTRY = ENTRY_, SIGN = SIGN_, X = X_, Y = Y_, Z = Z_;
};

// A grid of PX by PY by PZ of the element's nodes, with the distinct factors of each direction, and its terms.
template <int FIRST_NODE_, class Xs, class Ys, class Zs, class... Terms> struct Block {
  static constexpr int FIRST_NODE = FIRST_NODE_, NUM_TERMS = sizeof...(Terms);
  static constexpr int PX = Nth<0, Xs>::COLS, PY = Nth<0, Ys>::COLS, PZ = Nth<0, Zs>::COLS, NUM_NODES = PX * PY * PZ;
  static constexpr int NUM_X = Xs::COUNT, NUM_Y = Ys::COUNT, NUM_Z = Zs::COUNT;

  INLINE static constexpr int EntryOf(int term) {
    constexpr int ENTRIES[] = {Terms::ENTRY...};
    return ENTRIES[term];
  }

  INLINE static constexpr int SignOf(int term) {
    constexpr int SIGNS[] = {Terms::SIGN...};
    return SIGNS[term];
  }

  INLINE static constexpr int FactorOf(int term, int direction) {
    constexpr int PLACES[][3] = {{Terms::X, Terms::Y, Terms::Z}...};
    return PLACES[term][direction];
  }

  template <int DIRECTION> using Factors = Nth<DIRECTION, List<Xs, Ys, Zs>>;
  template <int TERM, int DIRECTION> using Along = Nth<FactorOf(TERM, DIRECTION), Factors<DIRECTION>>;
};
