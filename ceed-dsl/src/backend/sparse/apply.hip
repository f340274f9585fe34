// Multiplies a vector by a sparse matrix. `apply.rs` has the same for the CPU.

constexpr int ENTRIES_PER_THREAD = 8;
constexpr int TILE = THREADS * ENTRIES_PER_THREAD;

struct Product {
  const usize *starts;
  const u32 *columns;
  const void *values;
  double scale;
  usize num_rows;
  u32 rows_per_block, lane_bits;
  const double *from;
  double *to;
  // Each of these may be null.
  const double *rhs, *weights, *addend;
  double factor;
};

// A block takes consecutive rows. Its threads read their entries side by side, whatever the rows' lengths, and leave
// the terms in shared memory. Then a few threads, its lanes, add up each row in a fixed order.
template <class Value> INLINE void Multiply(const Product &p) {
  extern __shared__ double shared[];
  const int t = threadIdx.x, lanes = 1 << p.lane_bits, lane = t & (lanes - 1);
  for (usize first = usize(blockIdx.x) * p.rows_per_block; first < p.num_rows; first += usize(gridDim.x) * p.rows_per_block) {
    const usize last = Min(first + p.rows_per_block, p.num_rows), row = first + (t >> p.lane_bits);
    const usize end = p.starts[last], row_start = p.starts[Min(row, last)], row_end = p.starts[Min(row + 1, last)];
    double sum = 0;
    for (usize tile = p.starts[first]; tile < end; tile += TILE) {
      const int len = Min(end - tile, usize(TILE));
      const u32 *columns = p.columns + tile;
      const Value *values = static_cast<const Value *>(p.values) + tile;
      u32 column[ENTRIES_PER_THREAD];
      Value value[ENTRIES_PER_THREAD];
      // A thread past the end repeats the last entry, so that no branch comes between the loads.
      UNROLL(k, ENTRIES_PER_THREAD) {
        const int at = Min(t + k * THREADS, len - 1);
        column[k] = __ldg(columns + at), value[k] = __ldg(values + at);
      }
      UNROLL(k, ENTRIES_PER_THREAD) shared[t + k * THREADS] = value[k] * __ldg(p.from + column[k]);
      __syncthreads();
      const int low = Min(Max(row_start, tile), tile + len) - tile, high = Min(Max(row_end, tile), tile + len) - tile;
      for (int at = low + lane; at < high; at += lanes) sum += shared[at];
      __syncthreads();
    }
    // One thread finishes each row, and neighbouring threads take neighbouring rows.
    const usize own = first + t;
    if (lanes > 1) {
      shared[t + (t >> p.lane_bits)] = sum;
      __syncthreads();
      sum = 0;
      if (own < last) for (int k = 0; k < lanes; k++) sum += shared[t * (lanes + 1) + k];
      __syncthreads();
    }
    if (own < last) {
      const double rhs = p.rhs ? p.rhs[own] : 0, weight = p.weights ? p.weights[own] : 0;
      const double addend = p.addend ? p.addend[own] : 0;
      sum *= p.scale;
      if (p.rhs) sum = rhs - sum;
      if (p.weights) sum *= p.factor * weight;
      p.to[own] = addend + sum;
    }
  }
}

KERNEL sparse_multiply(const Product p) { Multiply<double>(p); }
KERNEL sparse_multiply_single(const Product p) { Multiply<float>(p); }

KERNEL sparse_diagonal(usize num_rows, double *diagonal, const usize *starts, const u32 *columns, const double *values) {
  FOR_EACH(row, num_rows) {
    usize at = starts[row];
    for (usize end = starts[row + 1]; at < end;) {
      const usize middle = (at + end) / 2;
      if (columns[middle] < row) at = middle + 1;
      else end = middle;
    }
    diagonal[row] = at < starts[row + 1] && columns[at] == row ? values[at] : 0;
  }
}

KERNEL sparse_row_maxima(usize num_rows, double *maxima, const usize *starts, const double *values) {
  FOR_EACH(row, num_rows) {
    double most = 0;
    for (usize at = starts[row]; at < starts[row + 1]; at++) most = Max(most, fabs(values[at]));
    maxima[row] = most;
  }
}

KERNEL sparse_round(usize len, float *singles, const double *values, double factor) {
  FOR_EACH(i, len) singles[i] = float(factor * values[i]);
}
