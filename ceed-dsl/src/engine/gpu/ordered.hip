// A deterministic operator's second launch: sums in a fixed order what its first one left.

#define UNROLL(i, n) _Pragma("unroll") for (int i = 0; i < (n); i++)
#define KERNEL extern "C" __global__ void __launch_bounds__(THREADS)

using u32 = unsigned int;
using usize = unsigned long long;

constexpr int THREADS = 256;

// As in `kept.rs`.
KERNEL sum_kept(usize rows, const u32 *starts, const u32 *sources, const signed char *factors, const double *kept, double *output) {
  const usize row = usize(blockIdx.x) * THREADS + threadIdx.x;
  if (row >= rows) return;
  double sum = output[row];
  for (u32 k = starts[row]; k < starts[row + 1]; k++) sum += factors[k] * kept[sources[k]];
  output[row] = sum;
}

// As in `pairs.rs`.
constexpr int SLICE = 32, SLICES_PER_THREAD = 4;

// It has its first layer's mask, so that most slices wait for memory twice and not four times.
struct alignas(16) Slice {
  u32 first_pair, first_mask, mask, depth;
};

struct Strides {
  usize start, node, comp;
};

struct Layers {
  const Slice *slices;
  const u32 *masks;
  usize num_nodes, num_comp;
  Strides pairs, output;
};

// Each pair is read once, so it may leave the cache first.
__device__ inline double Take(const double *pair) {
#ifdef __CUDA_ARCH__
  return __ldcs(pair);
#else
  return *pair;
#endif
}

// It starts at the end, which the first launch has just left in the cache.
KERNEL sum_pairs(const Layers layers, const double *__restrict__ pairs, double *__restrict__ output, const u32 adds) {
  const u32 lane = threadIdx.x % SLICE, block = gridDim.x - 1 - blockIdx.x, comp = block % u32(layers.num_comp);
  const usize first = (usize(block / u32(layers.num_comp)) * (THREADS / SLICE) + threadIdx.x / SLICE) * SLICES_PER_THREAD;
  pairs += layers.pairs.start + comp * layers.pairs.comp;
  output += layers.output.start + comp * layers.output.comp;
  const auto term = [&](u32 start, u32 mask) {
    return mask >> lane & 1 ? Take(pairs + (start + __popc(mask & ((1u << lane) - 1))) * layers.pairs.node) : 0;
  };

  // Empty slices fill the last block.
  Slice slices[SLICES_PER_THREAD];
  double sums[SLICES_PER_THREAD], terms[SLICES_PER_THREAD];
  UNROLL(k, SLICES_PER_THREAD) slices[k] = layers.slices[first + k];
  UNROLL(k, SLICES_PER_THREAD) {
    sums[k] = Take(pairs + (slices[k].first_pair + lane) * layers.pairs.node);
    terms[k] = term(slices[k].first_pair + SLICE, slices[k].mask);
  }
  u32 deepest = 0;
  UNROLL(k, SLICES_PER_THREAD) {
    sums[k] += terms[k];
    slices[k].first_pair += SLICE + __popc(slices[k].mask);
    deepest = slices[k].depth > deepest ? slices[k].depth : deepest;
  }
  for (u32 layer = 1; layer < deepest; layer++) {
    UNROLL(k, SLICES_PER_THREAD) slices[k].mask = layer < slices[k].depth ? layers.masks[slices[k].first_mask + layer] : 0;
    UNROLL(k, SLICES_PER_THREAD) terms[k] = term(slices[k].first_pair, slices[k].mask);
    UNROLL(k, SLICES_PER_THREAD) sums[k] += terms[k], slices[k].first_pair += __popc(slices[k].mask);
  }
  UNROLL(k, SLICES_PER_THREAD) if ((first + k) * SLICE + lane < layers.num_nodes) {
    double &entry = output[((first + k) * SLICE + lane) * layers.output.node];
    if (adds) entry += sums[k];
    else entry = sums[k];
  }
}
