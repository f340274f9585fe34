// Arbitrary points. In each round, POINT_THREADS threads take one point of their element each.

struct Point {
  static constexpr int q = 0;
  // How many points of this element the round has.
  int count;
  bool exists;
  usize id = 0;
  double coords[DIM] = {};

  // If rounds hold barriers, the whole block makes as many as its fullest element needs.
  INLINE static int Rounds(const Launch &launch, const Element &elem) {
    u32 most = launch.point_starts[elem.index + 1] - launch.point_starts[elem.index];
    if (ROUNDS_HOLD_BARRIERS) for (int slot = 0; slot < ELEMS_PER_BLOCK; slot++) {
      const usize index = (elem.first_of_block + slot) / NUM_COLUMNS;
      if (index >= launch.end_elem) break;
      const u32 count = launch.point_starts[index + 1] - launch.point_starts[index];
      most = count > most ? count : most;
    }
    return (most + POINT_THREADS - 1) / POINT_THREADS;
  }

  INLINE Point(const Launch &launch, const Element &elem, int round) {
    const long long first = launch.point_starts[elem.index] + (long long)round * POINT_THREADS;
    const long long left = launch.point_starts[elem.index + 1] - first;
    count = left < 0 ? 0 : left < POINT_THREADS ? int(left) : POINT_THREADS;
    exists = elem.thread < count;
    if (exists) {
      id = launch.point_ids[first + elem.thread];
      UNROLL(k, DIM) coords[k] = launch.point_coords[id * DIM + k];
    }
  }

  INLINE double Weight(const Launch &launch, const Element &) const { return launch.weights[id]; }

  INLINE static double Load(const double *stored) { return *stored; }

  INLINE usize StoredAt(const Element &, int num_comp, int comp) const { return id * num_comp + comp; }
};

// The 1D polynomials and their slopes at x; or, for a diagonal, the three products of the two.
// Products from the left and from the right need no division, so x may be a node.
template <class Basis> INLINE void FactorsAt(double x, double (&factors)[Basis::NUM_FACTORS][Basis::P]) {
  constexpr int P = Basis::P;
  constexpr bool ARE_PRODUCTS = Basis::NUM_FACTORS == 3;
  double left[P], left_slope[P], product = 1, slope = 0;
  UNROLL(i, P) {
    left[i] = product * Basis::NodeScale(i);
    left_slope[i] = slope * Basis::NodeScale(i);
    slope = i == 0 ? 1 : slope * (x - Basis::Node(i)) + product;
    product *= x - Basis::Node(i);
  }
  product = 1, slope = 0;
  UNROLL(n, P) {
    const int i = P - 1 - n;
    const double b = left[i] * product, g = (i == 0 ? -0.0 : left_slope[i] * product) + (n == 0 ? -0.0 : left[i] * slope);
    factors[0][i] = ARE_PRODUCTS ? b * b : b;
    factors[1][i] = ARE_PRODUCTS ? b * g : g;
    if constexpr (ARE_PRODUCTS) factors[2][i] = g * g;
    slope = n == 0 ? 1 : slope * (x - Basis::Node(i)) + product;
    product *= x - Basis::Node(i);
  }
}

// Those of each direction. A direction that the element lacks has one node, whose value is 1.
template <class Basis> INLINE void FactorsAt(const Point &point, double (&factors)[3][Basis::NUM_FACTORS][Basis::P]) {
  UNROLL(k, 3) {
    if (k < DIM) FactorsAt<Basis>(point.coords[k % DIM], factors[k]);
    else UNROLL(f, Basis::NUM_FACTORS) factors[k][f][0] = f == 0;
  }
}
