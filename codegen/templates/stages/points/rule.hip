// The points of a rule. Each thread takes LINE consecutive ones: an x-line, on a tensor rule.
// On facets they are [facet][point], and those of a facet that is left out do not exist. Where
// ROUNDS_ARE_FACETS, a thread takes the same point of each facet.

struct Point {
  int i, q, facet = 0, side = 0;
  u32 num_elem;
  bool exists;

  INLINE static int Rounds(const Launch &, const Element &) { return LINE; }

  INLINE Point(const Launch &launch, const Element &elem, int round)
      : i(round), q(ROUNDS_ARE_FACETS ? round * POINT_THREADS + elem.thread : elem.thread * LINE + round), num_elem(launch.num_elem) {
    exists = elem.IsAmongFirst<POINT_THREADS>() && (POINT_THREADS * LINE == NUM_POINTS || q < NUM_POINTS);
    if constexpr (ROUNDS_ARE_FACETS) {
      facet = round;
      side = elem.Side(facet);
      exists = exists && side != 0;
    } else if constexpr (NUM_FACETS > 0) {
      facet = q / (NUM_POINTS / AtLeastOne(NUM_FACETS));
      if (exists) side = launch.sides[elem.index * NUM_FACETS + facet];
      exists = side != 0;
    }
  }

  // On matrix units. Past the last point it is that one again, and may be read.
  INLINE Point(const Launch &launch, const Element &elem, int round, int place_in_tile)
      : i(place_in_tile), q(4 * round + elem.thread), num_elem(launch.num_elem), exists(NUM_POINTS % 4 == 0 || q < NUM_POINTS) {
    if (!exists) q = NUM_POINTS - 1;
  }

  // The reads that belong to no field: the weight, and on facets the side and the covector of each geometry.
  INLINE void Supply(const Launch &launch, const Element &elem, Scalar *reads) const {
    reads[0] = Weight(launch, elem);
    if constexpr (NUM_FACETS > 0) {
      reads[1] = side;
      UNROLL(k, COVECTOR_REALS) reads[2 + k] = COVECTORS[facet * COVECTOR_REALS + k];
    }
  }

  INLINE Scalar Weight(const Launch &launch, const Element &elem) const {
    if (!IS_TENSOR_RULE) return launch.weights[q];
    Scalar across = 1;
    if (DIM > 1) across = LINE_WEIGHTS[elem.thread % LINE];
    if (DIM > 2) across *= LINE_WEIGHTS[elem.thread / LINE];
    return across * LINE_WEIGHTS[i];
  }

  // What is stored at points is read once, and should not push the vectors out of the cache.
  INLINE static Scalar Load(const Scalar *stored) {
#if __CUDA_ARCH__ >= 800
    // Here several warps read each line of the offsets and the input, which should also stay in the first-level cache.
    if constexpr (INTERLEAVES_ELEMS && THREADS_PER_ELEM > 1 && IS_TENSOR_RULE && !IS_SINGLE) {
      usize policy;
      double value;
      asm("createpolicy.fractional.L2::evict_first.b64 %0, 1.0;" : "=l"(policy));
      asm("ld.global.nc.L1::no_allocate.L2::cache_hint.f64 %0, [%1], %2;" : "=d"(value) : "l"(stored), "l"(policy));
      return value;
    }
#endif
#ifdef __CUDA_ARCH__
    return __ldcs(stored);
#else
    return *stored;
#endif
  }

  // The library's layout: neighbouring threads read neighbouring numbers.
  INLINE usize StoredAt(const Element &elem, int num_comp, int comp) const {
    if constexpr (STORED_BATCH > 1) {
      const u32 lane = u32(elem.index) % STORED_BATCH, first = u32(elem.index) - lane;
      const u32 width = num_elem - first < STORED_BATCH ? num_elem - first : STORED_BATCH;
      return usize(first) * (NUM_POINTS * num_comp) + lane + (q * num_comp + comp) * width;
    }
    constexpr bool IS_OWN_LINE = STORED_LINE == LINE && !ROUNDS_ARE_FACETS && !IS_TILED;
    const int along = IS_OWN_LINE ? i : q % STORED_LINE;
    const int across = IS_OWN_LINE ? elem.thread : q / STORED_LINE;
    return elem.index * (NUM_POINTS * num_comp) + across + (along * num_comp + comp) * (NUM_POINTS / STORED_LINE);
  }
};

// A field's entries at this thread's points, held in registers.
template <class S, int NUM_HELD = S::NUM_ENTRIES> struct HeldEntries {
  Scalar held[S::NUM_COMP][NUM_HELD][LINE];

  INLINE void ReadPoint(const Element &, const Point &point, Scalar *reads) const {
    UNROLL(c, S::NUM_COMP) UNROLL(entry, NUM_HELD) reads[S::RealOf(c, entry)] = held[c][entry][point.i];
  }

  INLINE void WritePoint(const Element &, const Point &point, const Scalar *writes) {
    UNROLL(c, S::NUM_COMP) UNROLL(entry, NUM_HELD) held[c][entry][point.i] = writes[S::RealOf(c, entry)];
  }
};
