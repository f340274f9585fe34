// Arbitrary points. In each round, POINT_THREADS threads take one point of their element each.

struct Point {
  static constexpr int q = 0;
  // How many points of this element the round has.
  int count;
  bool exists;
  usize id = 0;
  Scalar coords[DIM] = {};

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

  INLINE void Supply(const Launch &launch, const Element &elem, Scalar *reads) const { reads[0] = Weight(launch, elem); }

  INLINE Scalar Weight(const Launch &launch, const Element &) const { return launch.weights[id]; }

  INLINE static Scalar Load(const Scalar *stored) { return *stored; }

  INLINE usize StoredAt(const Element &, int num_comp, int comp) const { return id * num_comp + comp; }
};
