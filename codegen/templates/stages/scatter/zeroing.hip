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
  // A chunk is the same stretch of each segment, such as a blocked component.
  usize segment_len;
  // A deterministic operator's extra pairs, in as many segments, and where each chunk's start.
  Scalar *extras;
  const usize *extra_starts;
  usize extras_segment_len;
  u32 segments, chunk_len, lead, period_shift;
  // The blocks of period `p` add to the `window` groups before group `(p + reach) >> group_shift`.
  u32 group_shift, reach, window;
};

struct Zeroer {
  static constexpr bool HAS_PAIRS = SCATTER == Scatter::PAIRS;
  static constexpr u32 COUNTER_STRIDE = 32;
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
    if (!__syncthreads_or(threadIdx.x == 0 && Claim(block))) return;
    Zero<BLOCK_THREADS>(block, threadIdx.x);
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
  INLINE bool IsOn() const { return ZEROES_IN_LAUNCH && plan.done; }

  INLINE u32 Period() const { return (blockIdx.x - plan.lead) >> plan.period_shift; }

  INLINE u32 *Counter(u32 group) const { return plan.done + group * COUNTER_STRIDE; }

  INLINE bool Claim(u32 chunk) const { return atomicOr(plan.claims + chunk, 1u) == 0; }

  INLINE void ZeroUnclaimed(u32 group) const {
    _Pragma("unroll 1") for (u32 chunk = group << plan.group_shift; chunk >> plan.group_shift == group; chunk++) {
      if (!Claim(chunk)) continue;
      Zero<1>(chunk, 0);
      Release(Counter(group));
    }
  }

  template <u32 THREADS> INLINE void Zero(u32 chunk, u32 thread) const {
    const usize first = usize(chunk) * plan.chunk_len, left = first < plan.segment_len ? plan.segment_len - first : 0;
    const u32 len = left < plan.chunk_len ? left : plan.chunk_len;
    const usize first_extra = HAS_PAIRS ? plan.extra_starts[chunk] : 0;
    const usize num_extras = HAS_PAIRS ? plan.extra_starts[chunk + 1] - first_extra : 0;
    _Pragma("unroll 1") for (u32 segment = 0; segment < plan.segments; segment++) {
      Fill<THREADS>(plan.vector + segment * plan.segment_len + first, len, thread);
      if constexpr (HAS_PAIRS) Fill<THREADS>(plan.extras + segment * plan.extras_segment_len + first_extra, num_extras, thread);
    }
  }

  template <u32 THREADS, class Len> INLINE static void Fill(Scalar *reals, Len len, u32 thread) {
    // A lone thread has its element's results in its registers, and none to spare.
    if constexpr (THREADS == 1) _Pragma("unroll 1") for (Len i = 0; i < len; i++) reals[i] = 0;
    else for (Len i = thread; i < len; i += THREADS) reals[i] = 0;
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
