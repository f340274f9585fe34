// Zeroes a large output within the launch, just ahead of the blocks that add to it. The zeros then
// meet the sums in the cache, and the output crosses memory once in place of three times.
//
// The first `lead` blocks zero a chunk each. The rest come in periods, whose last block zeroes a
// chunk while the others have elements. That is fast when blocks start in order, and right in any
// order: a chunk belongs to whoever claims it first, and a block that has waited too long claims
// what it waits for. So it only ever waits for a thread that is already writing the zeros.

struct Zeroing {
  Scalar *vector;
  // How many chunks of each group are done, in a cache line each. Null if nothing is to be zeroed.
  u32 *done;
  // Whether each chunk has been claimed.
  u32 *claims;
  // Each segment, such as a blocked component, is cut into pieces. They are put in the order in which the elements
  // first reach them, and a chunk has those that start in a stretch of `chunk_len` reals.
  usize segment_len;
  // A deterministic operator's extra pairs, in as many segments.
  Scalar *extras;
  // In that order: where each piece starts, and with pairs also where its extras start and end.
  const usize *pieces;
  usize extras_segment_len;
  u32 segments, chunk_len, lead, period_shift;
  // The blocks of period `p` add to the `window` groups before group `(p + reach) >> group_shift`.
  u32 group_shift, reach, window;
};

struct Zeroer {
  static constexpr bool HAS_PAIRS = SCATTER == Scatter::PAIRS;
  static constexpr u32 COUNTER_STRIDE = 32, PIECE = 128, PIECE_WORDS = HAS_PAIRS ? 3 : 1;
  // About a millisecond, which is far longer than a chunk takes once its block has started.
  static constexpr u32 PATIENT_POLLS = 2048;
  const Zeroing &plan;
  // The block's place among those with elements, or else its chunk.
  u32 block = blockIdx.x;
  bool has_chunk = false;

  INLINE explicit Zeroer(const Zeroing &zeroing) : plan(zeroing) {
    if (!IsOn()) return;
    has_chunk = block < plan.lead || (block - plan.lead + 1) >> plan.period_shift > Period();
    if (block >= plan.lead) block = has_chunk ? plan.lead + Period() : block - plan.lead - Period();
  }

  INLINE void ZeroChunk() const {
    // The first is looked up while the claim is under way.
    const Pieces own = PiecesOf<BLOCK_THREADS>(block, threadIdx.x);
    if (!__syncthreads_or(threadIdx.x == 0 && Claim(block))) return;
    Zero<TEAM<BLOCK_THREADS>>(own, threadIdx.x % TEAM<BLOCK_THREADS>);
    __syncthreads();
    if (threadIdx.x == 0) Release(Counter(block >> plan.group_shift));
  }

  // One thread acquires each group's zeros, and the barrier hands them on to the others. An output whose
  // stages begin with a barrier needs no other.
  INLINE void Wait() const {
    if (!IsOn()) return;
    const u32 end = (Period() + plan.reach) >> plan.group_shift, lane = threadIdx.x;
    if (lane < plan.window && lane < end) {
      const u32 group = end - 1 - lane;
      for (u32 polls = 0; Acquire(Counter(group)) >> plan.group_shift == 0; polls++)
        if (polls == PATIENT_POLLS) ZeroUnclaimed(group);
    }
    if (!OUTPUT_HAS_BARRIER) __syncthreads();
  }

private:
  // The threads that share a piece.
  template <u32 THREADS> static constexpr u32 TEAM = THREADS >= 32 ? 32 : THREADS >= 16 ? 16 : 1;

  struct Pieces {
    u32 place, end;
    usize start;
  };

  INLINE bool IsOn() const { return ZEROES_IN_LAUNCH && plan.done; }

  INLINE u32 Period() const { return (blockIdx.x - plan.lead) >> plan.period_shift; }

  INLINE u32 *Counter(u32 group) const { return plan.done + group * COUNTER_STRIDE; }

  INLINE bool Claim(u32 chunk) const { return atomicOr(plan.claims + chunk, 1u) == 0; }

  INLINE void ZeroUnclaimed(u32 group) const {
    _Pragma("unroll 1") for (u32 chunk = group << plan.group_shift; chunk >> plan.group_shift == group; chunk++) {
      if (!Claim(chunk)) continue;
      Zero<1>(PiecesOf<1>(chunk, 0), 0);
      Release(Counter(group));
    }
  }

  // Each team has a run of the chunk's pieces.
  template <u32 THREADS> INLINE Pieces PiecesOf(u32 chunk, u32 thread) const {
    constexpr u32 TEAMS = THREADS / TEAM<THREADS>;
    const usize from = usize(chunk) * plan.chunk_len + PIECE - 1;
    const u32 first = from / PIECE, count = (from + plan.chunk_len) / PIECE - first, team = thread / TEAM<THREADS>;
    const u32 place = first + count * team / TEAMS, end = team < TEAMS ? first + count * (team + 1) / TEAMS : 0;
    return {place, end, place < end ? plan.pieces[place * PIECE_WORDS] : 0};
  }

  template <u32 THREADS> INLINE void Zero(Pieces own, u32 thread) const {
    _Pragma("unroll 1") while (own.place < own.end) {
      const usize *words = plan.pieces + own.place++ * PIECE_WORDS, start = own.start;
      const usize first_extra = HAS_PAIRS ? words[1] : 0, num_extras = HAS_PAIRS ? words[2] - first_extra : 0;
      if (own.place < own.end) own.start = words[PIECE_WORDS];
      const usize left = start < plan.segment_len ? plan.segment_len - start : 0;
      _Pragma("unroll 1") for (u32 segment = 0; segment < plan.segments; segment++) {
        Scalar *const piece = plan.vector + segment * plan.segment_len + start;
        // A lone thread has its element's results in its registers, and none to spare.
        if (THREADS > 1 && left >= PIECE) UNROLL(k, PIECE / THREADS) (piece + thread)[k * THREADS] = 0;
        else Fill<THREADS>(piece, left < PIECE ? left : PIECE, thread);
        if constexpr (HAS_PAIRS) Fill<THREADS>(plan.extras + segment * plan.extras_segment_len + first_extra, num_extras, thread);
      }
    }
  }

  template <u32 THREADS> INLINE static void Fill(Scalar *reals, usize len, u32 thread) {
    _Pragma("unroll 1") for (usize i = thread; i < len; i += THREADS) reals[i] = 0;
  }

  // With `__threadfence` anywhere in a kernel, all its atomics would wait for their old values.
  INLINE static void Release(u32 *counter) {
#if __CUDA_ARCH__ >= 700
    asm volatile("red.release.gpu.add.u32 [%0], 1;" : : "l"(counter) : "memory");
#else
    __threadfence();
    atomicAdd(counter, 1u);
#endif
  }

  INLINE static u32 Acquire(u32 *counter) {
#if __CUDA_ARCH__ >= 700
    u32 count;
    asm volatile("ld.acquire.gpu.u32 %0, [%1];" : "=r"(count) : "l"(counter) : "memory");
#else
    const u32 count = atomicAdd(counter, 0u);
    __threadfence();
#endif
    return count;
  }
};
