// A deterministic operator's second launch: sums in a fixed order what its first one left.

#define UNROLL(i, n) _Pragma("unroll") for (int i = 0; i < (n); i++)
#define KERNEL extern "C" __global__ void __launch_bounds__(THREADS)

using u32 = unsigned int;
using usize = unsigned long long;
// For f32, the run time replaces this line.
using Scalar = double;

constexpr int THREADS = 256;

// As in `e_vector.rs`.
template <class Factor>
__device__ inline void SumEVector(usize rows, const u32 *starts, const u32 *sources, const Factor *factors, const Scalar *results, Scalar *output) {
  const usize row = usize(blockIdx.x) * THREADS + threadIdx.x;
  if (row >= rows) return;
  Scalar sum = output[row];
  for (u32 k = starts[row]; k < starts[row + 1]; k++) sum += factors[k] * results[sources[k]];
  output[row] = sum;
}

KERNEL sum_e_vector(usize rows, const u32 *starts, const u32 *sources, const signed char *factors, const Scalar *results, Scalar *output) {
  SumEVector(rows, starts, sources, factors, results, output);
}

KERNEL sum_rotated_e_vector(usize rows, const u32 *starts, const u32 *sources, const double *factors, const Scalar *results, Scalar *output) {
  SumEVector(rows, starts, sources, factors, results, output);
}

// As in `pairs.rs`.
constexpr int SLICE = 32, SLICES_PER_THREAD = 4;

// It has its first diagonal's mask, so that most slices wait for memory only twice.
struct alignas(16) Slice {
  u32 first_node, first_extra, next_mask, mask;
};

struct Strides {
  usize start, node, comp;
};

struct PairLayout {
  const Slice *slices;
  const u32 *masks;
  usize num_nodes, num_comp;
  Strides firsts, extras, output;
};

// Sums each node's pairs. If the output holds the first ones, only nodes with extras need it.
template <bool CLEARS>
__device__ inline void SumPairs(const PairLayout &layout, Scalar *firsts, Scalar *__restrict__ extras, Scalar *output, bool adds) {
  // It starts at the end, which the first launch has just left in the cache.
  const u32 lane = threadIdx.x % SLICE, block = gridDim.x - 1 - blockIdx.x, comp = block % u32(layout.num_comp);
  const usize first = (usize(block / u32(layout.num_comp)) * (THREADS / SLICE) + threadIdx.x / SLICE) * SLICES_PER_THREAD;
  const bool is_in_place = firsts == output;
  firsts += layout.firsts.start + comp * layout.firsts.comp;
  extras += layout.extras.start + comp * layout.extras.comp;
  output += layout.output.start + comp * layout.output.comp;

  // Slices past the last node fill the last block.
  Slice slices[SLICES_PER_THREAD];
  bool is_written[SLICES_PER_THREAD];
  Scalar sums[SLICES_PER_THREAD];
  const auto node = [&](int k) { return usize(slices[k].first_node) + lane; };
  UNROLL(k, SLICES_PER_THREAD) slices[k] = layout.slices[first + k];
  UNROLL(k, SLICES_PER_THREAD) {
    is_written[k] = is_in_place ? slices[k].mask >> lane & 1 : node(k) < layout.num_nodes;
    sums[k] = is_written[k] ? firsts[node(k) * layout.firsts.node] : 0;
  }
  for (u32 masks = 1; masks != 0;) {
    Scalar terms[SLICES_PER_THREAD];
    UNROLL(k, SLICES_PER_THREAD) {
      Slice &slice = slices[k];
      const usize extra = slice.first_extra + __popc(slice.mask & ((1u << lane) - 1));
      terms[k] = slice.mask >> lane & 1 ? extras[extra * layout.extras.node] : 0;
      slice.first_extra += __popc(slice.mask);
      if (slice.mask) slice.mask = layout.masks[slice.next_mask++];
    }
    masks = 0;
    UNROLL(k, SLICES_PER_THREAD) sums[k] += terms[k], masks |= slices[k].mask;
  }
  UNROLL(k, SLICES_PER_THREAD) if (is_written[k]) {
    Scalar &entry = output[node(k) * layout.output.node];
    entry = adds ? entry + sums[k] : sums[k];
  }

  // A store right behind the load of its place would stall both, so the zeros come last.
  if constexpr (CLEARS) {
    UNROLL(k, SLICES_PER_THREAD) if (is_written[k] && !is_in_place) firsts[node(k) * layout.firsts.node] = 0;
    __syncthreads();
    UNROLL(k, SLICES_PER_THREAD) {
      _Pragma("unroll 1") for (usize extra = layout.slices[first + k].first_extra + lane; extra < slices[k].first_extra; extra += SLICE)
        extras[extra * layout.extras.node] = 0;
    }
  }
}

KERNEL sum_pairs(const PairLayout layout, Scalar *firsts, Scalar *__restrict__ extras, Scalar *output, u32 adds) {
  SumPairs<false>(layout, firsts, extras, output, adds);
}

KERNEL sum_and_clear_pairs(const PairLayout layout, Scalar *firsts, Scalar *__restrict__ extras, Scalar *output, u32 adds) {
  SumPairs<true>(layout, firsts, extras, output, adds);
}
