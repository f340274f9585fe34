// The threads that work on one element, and the barriers between its stages.

#define PRAGMA(text) _Pragma(#text)
#define UNROLL_BY(count, i, n) PRAGMA(unroll count) for (int i = 0; i < (n); i++)

INLINE constexpr int Power(int base, int exponent) {
  return exponent <= 0 ? 1 : base * Power(base, exponent - 1);
}

// C++ has no array of length zero.
INLINE constexpr int AtLeastOne(int length) { return length > 0 ? length : 1; }

struct Launch {
  // The launch takes the elements from `first_elem` up to `end_elem`.
  usize num_elem, first_elem, end_elem;
  u32 *fault;
  const Scalar *weights;
  // On facets, [elem][facet]: 1, -1, or 0 for one that is left out.
  const signed char *sides;
  const u32 *point_starts, *point_ids;
  const Scalar *point_coords;
  usize overwrites;
  Zeroing zeroing;
};

struct Element {
  int thread;
  // An item is an element, or in an assembly one column of an element's matrix.
  usize item, first_of_block, end, index;
  int column;
  usize column_index = 0;
  int column_comp = 0;
  // Threads past the last element repeat it and write nothing, so all reach every barrier.
  bool live;
  // Whether the output has no sums yet that are to be kept.
  bool overwrites;
  Scalar *shared;
  // Where the rounds are facets, two bits for each: its side, plus one.
  u32 sides = 0;
  // These flags are the same for all threads, and known when the loops around them unroll.
  bool scratch_in_use = false, needs_barrier = false, is_loading = false;

  // Neighbouring threads take neighbouring elements, or neighbouring parts of one.
  INLINE Element(const Launch &launch, u32 block, Scalar *block_shared)
      : Element(launch, block, block_shared, INTERLEAVES_ELEMS ? threadIdx.x % ELEMS_PER_BLOCK : threadIdx.x / THREADS_PER_ELEM,
                THREADS_PER_ELEM == 1 ? 0 : INTERLEAVES_ELEMS ? threadIdx.x / ELEMS_PER_BLOCK : threadIdx.x % THREADS_PER_ELEM) {}

  // The `slot` is the element's place in its block.
  INLINE Element(const Launch &launch, u32 block, Scalar *block_shared, int slot, int own_thread) : thread(own_thread) {
    first_of_block = launch.first_elem * NUM_COLUMNS + usize(block) * ELEMS_PER_BLOCK;
    end = launch.end_elem * NUM_COLUMNS;
    overwrites = launch.overwrites;
    TakeItem(slot);
    shared = block_shared + slot * SHARED_PER_ELEM;
    if constexpr (ROUNDS_ARE_FACETS) UNROLL(facet, NUM_FACETS) sides |= u32(launch.sides[index * NUM_FACETS + facet] + 1) << 2 * facet;
  }

  INLINE void TakeItem(int slot) {
    live = first_of_block + slot < end;
    item = live ? first_of_block + slot : end - 1;
    index = item / NUM_COLUMNS;
    column = item % NUM_COLUMNS;
  }

  // Another of the block's elements, as far as a gather or a scatter outside an assembly needs it.
  INLINE Element InSlot(int slot) const {
    Element other = *this;
    other.TakeItem(slot);
    return other;
  }

  // The low byte has the kinds of fault. The first thread whose assertion fails adds which one that is, and its element.
  INLINE void Report(const Launch &launch, u32 fault) const {
    constexpr u32 KINDS = 0xff, ASSERTION = 32;
    if (~atomicOr(launch.fault, fault & KINDS) & fault & ASSERTION) atomicOr(launch.fault, fault), atomicOr(launch.fault + 1, u32(index));
  }

  INLINE int Side(int facet) const { return int(sides >> 2 * facet & 3) - 1; }

  // Whether a facet is left out, in a kernel where so many are that it pays to ask between the stages too.
  INLINE bool Skips(int facet) const { return SKIPS_FACETS && Side(facet) == 0; }

  template <int N> INLINE bool IsAmongFirst() const { return N >= THREADS_PER_ELEM || thread < N; }

  INLINE void Sync() {
    if (THREADS_PER_ELEM > 1) __syncthreads();
    needs_barrier = is_loading = false;
  }

  // Waits until the previous stage has finished with the scratch memory.
  INLINE void ClaimScratch() {
    if (scratch_in_use) Sync();
    scratch_in_use = true;
  }

  // Between the reads and the writes each thread touches only its own lines of the scratch memory.
  INLINE void BeginPoints() {
    if (needs_barrier) Sync();
    scratch_in_use = false;
  }
};
