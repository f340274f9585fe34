// Zeroes a large output within the launch, just ahead of the blocks that add to it. The zeros then
// meet the sums in the cache, and the output crosses memory once in place of three times.
//
// The first `lead` blocks zero a chunk each. The rest come in periods, whose last block zeroes a
// chunk while the others have elements. A block waits only for blocks with lower numbers, which the
// GPU has started before it. CUDA does not promise that order, but NVIDIA's own CUB relies on it.

struct Zeroing {
  double *vector;
  // How many chunks of each group are done, in a cache line each. Null if nothing is to be zeroed.
  u32 *done;
  // A chunk is the same stretch of each segment, such as a blocked component.
  usize segment_len;
  // A deterministic operator's further sums, in as many segments, and where each chunk's start.
  double *extras;
  const usize *extra_starts;
  usize extras_segment_len;
  u32 segments, chunk_len, lead, period_shift;
  // The blocks of period `p` add to the `window` groups before group `(p + reach) >> group_shift`.
  u32 group_shift, reach, window;
};

struct Zeroer {
  static constexpr u32 COUNTER_STRIDE = 32;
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
    const usize first = usize(block) * plan.chunk_len, left = first < plan.segment_len ? plan.segment_len - first : 0;
    const u32 len = left < plan.chunk_len ? left : plan.chunk_len;
    const usize first_extra = IS_PAIRED ? plan.extra_starts[block] : 0;
    const usize num_extras = IS_PAIRED ? plan.extra_starts[block + 1] - first_extra : 0;
    for (u32 segment = 0; segment < plan.segments; segment++) {
      Fill(plan.vector + segment * plan.segment_len + first, len);
      if constexpr (IS_PAIRED) Fill(plan.extras + segment * plan.extras_segment_len + first_extra, num_extras);
    }
    __syncthreads();
    if (threadIdx.x == 0) Announce(plan.done + (block >> plan.group_shift) * COUNTER_STRIDE);
  }

  // Only atomics follow, and they act in the cache that the zeros were released to.
  INLINE void Wait() const {
    if (!IsOn()) return;
    const u32 end = (Period() + plan.reach) >> plan.group_shift, lane = threadIdx.x;
    if (lane < plan.window && lane < end) {
      const u32 *const done = plan.done + (end - 1 - lane) * COUNTER_STRIDE;
      // A full count stays full, so a cached one will do. Without that, all blocks would queue here.
      u32 count = *done;
      while (count >> plan.group_shift == 0) count = *static_cast<const volatile u32 *>(done);
    }
    __syncthreads();
  }

private:
  INLINE bool IsOn() const { return CAN_ZERO && plan.done; }

  template <class Len> INLINE static void Fill(double *reals, Len len) {
    for (Len i = threadIdx.x; i < len; i += THREADS_PER_ELEM * ELEMS_PER_BLOCK) reals[i] = 0;
  }

  INLINE static void Announce(u32 *done) {
#if __CUDA_ARCH__ >= 700
    // With `__threadfence` anywhere in a kernel, all its atomics would wait for their old values.
    asm volatile("red.release.gpu.add.u32 [%0], 1;" : : "l"(done) : "memory");
#else
    __threadfence();
    atomicAdd(done, 1u);
#endif
  }

  INLINE u32 Period() const { return (blockIdx.x - plan.lead) >> plan.period_shift; }
};
