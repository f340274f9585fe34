// Operations on vectors. `algebra.rs` has the same ones for the CPU.
//
// A vector's entries are `Scalar`s. Memory sets the pace, so the arithmetic is in `double` whatever those are.

#define INLINE __device__ inline __attribute__((always_inline))
#define UNROLL(i, n) _Pragma("unroll") for (int i = 0; i < (n); i++)
#define KERNEL extern "C" __global__ void __launch_bounds__(THREADS)

using usize = unsigned long long;
// For f32, the run time replaces this line.
using Scalar = double;

constexpr int THREADS = 256;
constexpr int ENTRIES_PER_THREAD = 4;

struct Operands {
  void *vectors[5];  // those written, then those only read
  double a, b;
  usize len;
  double *partial_sums;  // [block][sum]
};

// How the threads' results come together.
struct Sum {
  INLINE static double Start(const Operands &) { return 0; }
  INLINE static double Of(double a, double b) { return a + b; }
};

// As in `extremes.rs`.
struct Greatest {
  INLINE static double Start(const Operands &o) { return o.b; }
  INLINE static double Of(double a, double b) { return b > a || b != b ? b : a; }
};

// Adds up a block's sums by a fixed tree, and leaves them for the host.
template <int SUMS, class Combine> INLINE void WritePartialSums(const double *sums, double *partial_sums) {
  extern __shared__ double shared[];
  const int t = threadIdx.x;
  UNROLL(s, SUMS) shared[s * THREADS + t] = sums[s];
  for (int half = THREADS / 2; half > 0; half /= 2) {
    __syncthreads();
    if (t < half) UNROLL(s, SUMS) shared[s * THREADS + t] = Combine::Of(shared[s * THREADS + t], shared[s * THREADS + t + half]);
  }
  if (t == 0) UNROLL(s, SUMS) partial_sums[blockIdx.x * SUMS + s] = shared[s * THREADS];
}

// Calls `entry(v, sums)` with the entries `v` of all vectors at each index. The first WRITTEN are
// stored, and those from FIRST_LOADED on are loaded: all of a thread's at once, to hide the wait.
// A pass that usually follows one from the front goes BACKWARDS, to start with what is in the cache.
template <int WRITTEN, int FIRST_LOADED, int VECTORS, int SUMS, bool BACKWARDS, class Combine = Sum, class To = Scalar, class From = Scalar, class Entry>
INLINE void Pass(const Operands &o, Entry entry) {
  constexpr usize TILE = THREADS * ENTRIES_PER_THREAD;
  double sums[SUMS + 1];
  UNROLL(s, SUMS + 1) sums[s] = Combine::Start(o);
  const usize tiles = (o.len + TILE - 1) / TILE;
  for (usize tile = blockIdx.x; tile < tiles; tile += gridDim.x) {
    const usize start = (BACKWARDS ? tiles - 1 - tile : tile) * TILE + threadIdx.x;
    double v[ENTRIES_PER_THREAD][VECTORS] = {};
    UNROLL(k, ENTRIES_PER_THREAD) if (start + k * THREADS < o.len) {
      UNROLL(j, VECTORS) if (j >= FIRST_LOADED) v[k][j] = static_cast<const From *>(o.vectors[j])[start + k * THREADS];
    }
    UNROLL(k, ENTRIES_PER_THREAD) if (start + k * THREADS < o.len) {
      entry(v[k], sums);
      UNROLL(j, WRITTEN) static_cast<To *>(o.vectors[j])[start + k * THREADS] = v[k][j];
    }
  }
  if constexpr (SUMS > 0) WritePartialSums<SUMS, Combine>(sums, o.partial_sums);
}

#define DIRECTED_PASS(backwards, name, written, first_loaded, vectors, num_sums, ...)                          \
  KERNEL name(const Operands o) {                                                                              \
    const double a = o.a, b = o.b;                                                                             \
    (void)a, (void)b;                                                                                          \
    Pass<written, first_loaded, vectors, num_sums, backwards>(o, [=](double *v, double *s) { __VA_ARGS__; }); \
  }
#define PASS(...) DIRECTED_PASS(false, __VA_ARGS__)
#define BACKWARD_PASS(...) DIRECTED_PASS(true, __VA_ARGS__)

PASS(vector_fill, 1, 1, 1, 0, v[0] = a)
PASS(vector_scale, 1, 0, 1, 0, v[0] *= a)
PASS(vector_axpby, 1, 0, 2, 0, v[0] = a * v[1] + b * v[0])
PASS(vector_product, 1, 1, 3, 0, v[0] = v[1] * v[2])
PASS(vector_reciprocal, 1, 0, 1, 0, v[0] = v[0] == 0.0 ? 0.0 : 1.0 / v[0])
PASS(vector_replace_zeros, 1, 0, 1, 0, v[0] = v[0] == 0.0 ? a : v[0])
PASS(vector_sum, 0, 0, 1, 1, s[0] += v[0])
BACKWARD_PASS(vector_dot, 0, 0, 2, 1, s[0] += v[0] * v[1])
BACKWARD_PASS(vector_dot_square, 0, 0, 2, 2, s[0] += v[0] * v[1], s[1] += v[0] * v[0])
PASS(vector_squares, 0, 0, 1, 1, s[0] += (a * v[0]) * (a * v[0]))
PASS(vector_axpy_squares, 1, 0, 2, 2, v[0] += a * v[1], s[0] += v[0] * v[0], s[1] = s[0])
PASS(vector_axpy_weighted_squares, 1, 0, 3, 2, v[0] += a * v[1], s[0] += v[0] * v[0], s[1] += v[2] * v[0] * v[0])
BACKWARD_PASS(vector_step_turn, 2, 0, 3, 0, v[0] += a * v[1], v[1] = v[2] + b * v[1])
BACKWARD_PASS(vector_step_weighted_turn, 2, 0, 4, 0, v[0] += a * v[1], v[1] = v[3] * v[2] + b * v[1])
PASS(vector_relax_from_zero, 1, 1, 3, 0, v[0] = a * v[1] * v[2])
BACKWARD_PASS(vector_relax, 1, 0, 4, 0, v[0] += a * v[1] * (v[2] - v[3]))
BACKWARD_PASS(vector_weigh_difference, 1, 0, 3, 0, v[0] = v[1] * (v[2] - v[0]))
BACKWARD_PASS(vector_add_product, 1, 0, 3, 0, v[0] += v[1] * v[2])
PASS(vector_divide_by_root, 1, 0, 2, 0, v[0] = v[1] == 0.0 ? 0.0 : v[0] / sqrt(fabs(v[1])))
PASS(vector_weighted_squares, 0, 0, 3, 1, const double q = v[0] == 0.0 ? 0.0 : v[0] / (a + b * fmax(fabs(v[1]), fabs(v[2]))); s[0] += q * q)
PASS(vector_three_dots, 0, 0, 3, 3, s[0] += v[0] * v[0], s[1] += v[0] * v[1], s[2] += v[1] * v[2])

KERNEL vector_max(const Operands o) {
  Pass<0, 0, 1, 1, false, Greatest>(o, [=](double *v, double *s) { s[0] = Greatest::Of(s[0], o.a * v[0]); });
}

KERNEL vector_narrow(const Operands o) {
  Pass<1, 1, 2, 0, false, Sum, Scalar, double>(o, [=](double *v, double *) { v[0] = o.a * v[1]; });
}

KERNEL vector_widen(const Operands o) {
  Pass<1, 1, 2, 0, false, Sum, double, Scalar>(o, [=](double *v, double *) { v[0] = o.a * v[1]; });
}

#define FOR_EACH(i, len) \
  for (usize i = usize(blockIdx.x) * THREADS + threadIdx.x; i < (len); i += usize(gridDim.x) * THREADS)

// Transposes each tile of the plain order, [tile][row][entry]. The last tile may have fewer rows.
KERNEL vector_permute(usize len, Scalar *to, const Scalar *from, usize tile_rows, usize row_len, usize to_plain) {
  FOR_EACH(i, len) {
    const usize within = i % (tile_rows * row_len), start = i - within, rows_left = (len - start) / row_len;
    const usize rows = rows_left < tile_rows ? rows_left : tile_rows;
    const usize plain = start + within % rows * row_len + within / rows;
    to[to_plain ? plain : i] = from[to_plain ? i : plain];
  }
}

KERNEL vector_fill_at(usize len, Scalar *to, const usize *indices, double value) {
  FOR_EACH(i, len) to[indices[i]] = value;
}

// The values at the indices may be doubles where the whole vector is not.
INLINE double ValueAt(const void *values, usize i, bool are_doubles) {
  return are_doubles ? static_cast<const double *>(values)[i] : static_cast<const Scalar *>(values)[i];
}

KERNEL vector_scatter(usize len, Scalar *to, const usize *indices, const void *from, usize are_doubles) {
  FOR_EACH(i, len) to[indices[i]] = ValueAt(from, i, are_doubles);
}

KERNEL vector_gather(usize len, void *to, const usize *indices, const Scalar *from, usize are_doubles) {
  FOR_EACH(i, len) {
    if (are_doubles) static_cast<double *>(to)[i] = from[indices[i]];
    else static_cast<Scalar *>(to)[i] = from[indices[i]];
  }
}

KERNEL vector_scatter_add(usize len, Scalar *to, const usize *indices, const void *from, usize are_doubles) {
  FOR_EACH(i, len) to[indices[i]] += ValueAt(from, i, are_doubles);
}

// As in `noise.rs`.
KERNEL vector_noise(usize len, double *to, double lowest) {
  FOR_EACH(i, len) {
    usize state = 1, factor = 6364136223846793005ull, shift = 1;
    for (usize steps = i + 1; steps > 0; steps /= 2) {
      if (steps % 2) state = state * factor + shift;
      shift *= factor + 1, factor *= factor;
    }
    to[i] = lowest + double(state >> 11) / double(1ull << 53);
  }
}

// As in `sparse.rs`.
constexpr int SLICE = 32;

KERNEL vector_sparse_product(usize rows, double *__restrict__ to, const Scalar *__restrict__ from,
                             const usize *__restrict__ starts, const unsigned *__restrict__ columns,
                             const double *__restrict__ values) {
  FOR_EACH(row, rows) {
    double sum = 0;
    _Pragma("unroll 4") for (usize at = starts[row / SLICE] + row % SLICE; at < starts[row / SLICE + 1]; at += SLICE) {
      sum += values[at] * from[columns[at]];
    }
    to[row] = sum;
  }
}

KERNEL vector_block_product(usize len, Scalar *__restrict__ to, const Scalar *__restrict__ from,
                            const Scalar *__restrict__ blocks, usize size, usize node_stride, usize comp_stride) {
  FOR_EACH(i, len) {
    const usize node = i / size, first = node * node_stride;
    double sum = 0;
    for (usize c = 0; c < size; c++) sum += double(blocks[i * size + c]) * from[first + c * comp_stride];
    to[first + (i - node * size) * comp_stride] = sum;
  }
}

// A GPU divides narrow numbers several times as fast.
INLINE usize Quotient(usize a, usize b) { return (a | b) >> 32 ? a / b : unsigned(a) / unsigned(b); }

// As in `cell_matrices.rs`. Each of the `threads` loads all its entries at once, to hide the wait.
KERNEL vector_node_product(usize threads, usize len, Scalar *__restrict__ to, const Scalar *__restrict__ from,
                           const double *__restrict__ factors, usize num_comp) {
  FOR_EACH(thread, (threads + THREADS - 1) / THREADS * THREADS) {
    const usize start = (thread - threadIdx.x) * ENTRIES_PER_THREAD + threadIdx.x;
    double x[ENTRIES_PER_THREAD] = {}, factor[ENTRIES_PER_THREAD] = {};
    UNROLL(k, ENTRIES_PER_THREAD) {
      const usize i = start + k * THREADS;
      if (i < len) x[k] = from[i], factor[k] = factors[Quotient(i, num_comp)];
    }
    UNROLL(k, ENTRIES_PER_THREAD) if (start + k * THREADS < len) to[start + k * THREADS] = factor[k] * x[k];
  }
}

KERNEL vector_cell_product(usize len, Scalar *__restrict__ to, const Scalar *__restrict__ from,
                           const double *__restrict__ tables, const double *__restrict__ choices, usize size, usize num_comp) {
  const unsigned n = size, comps = num_comp;
  FOR_EACH(i, len) {
    const usize cell = Quotient(i, size * num_comp);
    const double factor = choices[2 * cell + 1];
    if (factor == 0) continue;
    const unsigned row = unsigned(i - cell * size * num_comp) / comps;
    const double *entries = tables + usize(choices[2 * cell]) + row;
    const Scalar *x = from + (i - row * comps);
    double sum = 0;
    _Pragma("unroll 4") for (unsigned column = 0; column < n; column++) sum += entries[column * n] * x[column * comps];
    to[i] = factor * sum;
  }
}

// As in `blocks.rs`.
constexpr int MAX_BLOCK_SIZE = 64;

KERNEL vector_invert_blocks(usize count, double *blocks, usize size) {
  const int n = size;
  FOR_EACH(block, count) {
    double *const m = blocks + block * n * n;
    const auto swap = [=](int a, int b) {
      const double kept = m[a];
      m[a] = m[b], m[b] = kept;
    };
    unsigned char pivots[MAX_BLOCK_SIZE];
    for (int k = 0; k < n; k++) {
      int best = k;
      for (int r = k + 1; r < n; r++) best = fabs(m[r * n + k]) > fabs(m[best * n + k]) ? r : best;
      pivots[k] = best;
      for (int c = 0; c < n; c++) swap(k * n + c, best * n + c);
      const double scale = m[k * n + k] == 0 ? 0 : 1 / m[k * n + k];
      m[k * n + k] = 1;
      for (int c = 0; c < n; c++) m[k * n + c] *= scale;
      for (int r = 0; r < n; r++) {
        if (r == k) continue;
        const double factor = m[r * n + k];
        m[r * n + k] = 0;
        for (int c = 0; c < n; c++) m[r * n + c] -= factor * m[k * n + c];
      }
    }
    for (int k = n - 1; k >= 0; k--) for (int r = 0; r < n; r++) swap(r * n + k, r * n + pivots[k]);
  }
}

// As in `block_matrix.rs`.
KERNEL vector_add_to_blocks(usize len, double *to, const double *from, const double *rows, const double *columns,
                            usize num_rows, usize num_columns) {
  FOR_EACH(i, len) {
    const usize item = i / num_rows;
    const double row = rows[item / num_columns * num_rows + i % num_rows], column = columns[item];
    if (row >= 0 && column >= 0) to[usize(row + column)] += from[i];
  }
}

// The elimination of `vector_invert_blocks`, with all threads of a launch's block on one matrix.
KERNEL vector_invert_large_blocks(usize threads, double *blocks, unsigned *all_pivots, usize size) {
  const unsigned n = size, t = threadIdx.x;
  FOR_EACH(thread, threads) {
    double *const m = blocks + thread / THREADS * size * size;
    unsigned *const pivots = all_pivots + thread / THREADS * size;
    for (unsigned k = 0; k < n; k++) {
      if (t == 0) {
        unsigned best = k;
        for (unsigned r = k + 1; r < n; r++) best = fabs(m[r * n + k]) > fabs(m[best * n + k]) ? r : best;
        pivots[k] = best;
      }
      __syncthreads();
      const unsigned best = pivots[k];
      const double pivot = m[best * n + k], scale = pivot == 0 ? 0 : 1 / pivot;
      __syncthreads();
      for (unsigned c = t; c < n; c += THREADS) {
        const double entry = c == k ? 1 : m[best * n + c];
        m[best * n + c] = m[k * n + c];
        m[k * n + c] = scale * entry;
      }
      __syncthreads();
      for (unsigned i = t; i < n * n; i += THREADS) {
        const unsigned r = i / n, c = i - r * n;
        if (r != k && c != k) m[i] -= m[r * n + k] * m[k * n + c];
      }
      __syncthreads();
      for (unsigned r = t; r < n; r += THREADS) if (r != k) m[r * n + k] *= -scale;
      __syncthreads();
    }
    for (unsigned r = t; r < n; r += THREADS) for (unsigned k = n; k-- > 0;) {
      const double kept = m[r * n + k];
      m[r * n + k] = m[r * n + pivots[k]], m[r * n + pivots[k]] = kept;
    }
  }
}
