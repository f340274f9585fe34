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

struct Slice {
  u32 first_pair, first_mask;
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

// It starts at the end, which the first launch has just left in the cache.
KERNEL sum_pairs(const Layers layers, const double *__restrict__ pairs, double *__restrict__ output, const u32 adds) {
  const u32 lane = threadIdx.x % SLICE, block = gridDim.x - 1 - blockIdx.x, comp = block % layers.num_comp;
  const usize first = (usize(block / layers.num_comp) * (THREADS / SLICE) + threadIdx.x / SLICE) * SLICES_PER_THREAD;
  pairs += layers.pairs.start + comp * layers.pairs.comp;
  output += layers.output.start + comp * layers.output.comp;

  double sums[SLICES_PER_THREAD];
  u32 next_pair[SLICES_PER_THREAD], first_mask[SLICES_PER_THREAD], depth[SLICES_PER_THREAD] = {}, deepest = 0;
  UNROLL(k, SLICES_PER_THREAD) if ((first + k) * SLICE + lane < layers.num_nodes) {
    const Slice slice = layers.slices[first + k];
    sums[k] = pairs[(slice.first_pair + lane) * layers.pairs.node];
    next_pair[k] = slice.first_pair + SLICE, first_mask[k] = slice.first_mask;
    depth[k] = layers.slices[first + k + 1].first_mask - slice.first_mask;
    deepest = depth[k] > deepest ? depth[k] : deepest;
  }
  for (u32 layer = 0; layer < deepest; layer++) {
    u32 masks[SLICES_PER_THREAD];
    double terms[SLICES_PER_THREAD];
    UNROLL(k, SLICES_PER_THREAD) masks[k] = layer < depth[k] ? layers.masks[first_mask[k] + layer] : 0;
    UNROLL(k, SLICES_PER_THREAD) {
      terms[k] = masks[k] >> lane & 1 ? pairs[(next_pair[k] + __popc(masks[k] & ((1u << lane) - 1))) * layers.pairs.node] : 0;
    }
    UNROLL(k, SLICES_PER_THREAD) if (masks[k]) sums[k] += terms[k], next_pair[k] += __popc(masks[k]);
  }
  UNROLL(k, SLICES_PER_THREAD) if ((first + k) * SLICE + lane < layers.num_nodes) {
    double &entry = output[((first + k) * SLICE + lane) * layers.output.node];
    if (adds) entry += sums[k];
    else entry = sums[k];
  }
}
