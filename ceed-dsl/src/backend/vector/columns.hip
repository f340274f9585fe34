// Several vectors as the columns of a matrix. `columns.rs` has the same for the CPU, and the same constants.

#define UNROLL(i, n) _Pragma("unroll") for (int i = 0; i < (n); i++)
#define KERNEL extern "C" __global__ void __launch_bounds__(THREADS)
#define FOR_EACH(i, len) \
  for (usize i = usize(blockIdx.x) * THREADS + threadIdx.x; i < (len); i += usize(gridDim.x) * THREADS)

using usize = unsigned long long;

constexpr int THREADS = 128;
constexpr int WIDE = 8;
constexpr int NARROW = 4;

struct DotsTile {
  const double *left[WIDE], *right[NARROW];
  usize len;
  double *partial_sums;  // [block][right][left]
};

KERNEL columns_dots(const DotsTile tile) {
  extern __shared__ double shared[];
  double sums[NARROW][WIDE] = {};
  FOR_EACH(i, tile.len) {
    double left[WIDE], right[NARROW];
    UNROLL(l, WIDE) left[l] = tile.left[l][i];
    UNROLL(r, NARROW) right[r] = tile.right[r][i];
    UNROLL(r, NARROW) UNROLL(l, WIDE) sums[r][l] += left[l] * right[r];
  }
  // The padding keeps the threads that add up the rows on different banks.
  const int t = threadIdx.x, row = THREADS + 1;
  UNROLL(r, NARROW) UNROLL(l, WIDE) shared[(r * WIDE + l) * row + t] = sums[r][l];
  __syncthreads();
  if (t < NARROW * WIDE) {
    double sum = 0;
    for (int k = 0; k < THREADS; k++) sum += shared[t * row + k];
    tile.partial_sums[usize(blockIdx.x) * NARROW * WIDE + t] = sum;
  }
}

struct CombinationTile {
  double *to[WIDE];
  const double *from[2 * WIDE];
  double factors[WIDE][2 * WIDE];
  usize num_to, num_from, len, adds;
};

KERNEL columns_combine(const CombinationTile tile) {
  FOR_EACH(i, tile.len) {
    double from[2 * WIDE] = {};
    UNROLL(f, 2 * WIDE) if (f < int(tile.num_from)) from[f] = tile.from[f][i];
    UNROLL(t, WIDE) if (t < int(tile.num_to)) {
      double sum = tile.adds ? tile.to[t][i] : 0;
      UNROLL(f, 2 * WIDE) sum += tile.factors[t][f] * from[f];
      tile.to[t][i] = sum;
    }
  }
}
