// Operations on vectors. `algebra.rs` has the same ones for the CPU.

#define INLINE __device__ inline __attribute__((always_inline))
#define UNROLL(i, n) _Pragma("unroll") for (int i = 0; i < (n); i++)
#define KERNEL extern "C" __global__ void __launch_bounds__(THREADS)

using usize = unsigned long long;

constexpr int THREADS = 256;
constexpr int ENTRIES_PER_THREAD = 4;

struct Operands {
  double *vectors[4];  // those written, then those only read
  double a, b;
  usize len;
  double *partial_sums;  // [block][sum]
};

// Adds up a block's sums by a fixed tree, and leaves them for the host.
template <int SUMS> INLINE void WritePartialSums(const double *sums, double *partial_sums) {
  extern __shared__ double shared[];
  const int t = threadIdx.x;
  UNROLL(s, SUMS) shared[s * THREADS + t] = sums[s];
  for (int half = THREADS / 2; half > 0; half /= 2) {
    __syncthreads();
    if (t < half) UNROLL(s, SUMS) shared[s * THREADS + t] += shared[s * THREADS + t + half];
  }
  if (t == 0) UNROLL(s, SUMS) partial_sums[blockIdx.x * SUMS + s] = shared[s * THREADS];
}

// Calls `entry(v, sums)` with the entries `v` of all vectors at each index. The first WRITTEN are
// stored, and those from FIRST_LOADED on are loaded: all of a thread's at once, to hide the wait.
template <int WRITTEN, int FIRST_LOADED, int VECTORS, int SUMS, class Entry>
INLINE void Pass(const Operands &o, Entry entry) {
  constexpr usize TILE = THREADS * ENTRIES_PER_THREAD;
  double sums[SUMS + 1] = {};
  for (usize start = blockIdx.x * TILE + threadIdx.x; start < o.len; start += gridDim.x * TILE) {
    double v[ENTRIES_PER_THREAD][VECTORS] = {};
    UNROLL(k, ENTRIES_PER_THREAD) if (start + k * THREADS < o.len) {
      UNROLL(j, VECTORS) if (j >= FIRST_LOADED) v[k][j] = o.vectors[j][start + k * THREADS];
    }
    UNROLL(k, ENTRIES_PER_THREAD) if (start + k * THREADS < o.len) {
      entry(v[k], sums);
      UNROLL(j, WRITTEN) o.vectors[j][start + k * THREADS] = v[k][j];
    }
  }
  if constexpr (SUMS > 0) WritePartialSums<SUMS>(sums, o.partial_sums);
}

#define PASS(name, written, first_loaded, vectors, num_sums, ...)                               \
  KERNEL name(const Operands o) {                                                      \
    const double a = o.a, b = o.b;                                                              \
    (void)a, (void)b;                                                                           \
    Pass<written, first_loaded, vectors, num_sums>(o, [=](double *v, double *s) { __VA_ARGS__; }); \
  }

PASS(vector_fill, 1, 1, 1, 0, v[0] = a)
PASS(vector_scale, 1, 0, 1, 0, v[0] *= a)
PASS(vector_axpby, 1, 0, 2, 0, v[0] = a * v[1] + b * v[0])
PASS(vector_product, 1, 1, 3, 0, v[0] = v[1] * v[2])
PASS(vector_reciprocal, 1, 0, 1, 0, v[0] = v[0] == 0.0 ? 0.0 : 1.0 / v[0])
PASS(vector_replace_zeros, 1, 0, 1, 0, v[0] = v[0] == 0.0 ? a : v[0])
PASS(vector_sum, 0, 0, 1, 1, s[0] += v[0])
PASS(vector_dot, 0, 0, 2, 1, s[0] += v[0] * v[1])
PASS(vector_squares, 0, 0, 1, 1, s[0] += (a * v[0]) * (a * v[0]))
PASS(vector_axpy_squares, 1, 0, 2, 2, v[0] += a * v[1], s[0] += v[0] * v[0], s[1] = s[0])
PASS(vector_axpy_weighted_squares, 1, 0, 3, 2, v[0] += a * v[1], s[0] += v[0] * v[0], s[1] += v[2] * v[0] * v[0])
PASS(vector_step_turn, 2, 0, 3, 0, v[0] += a * v[1], v[1] = v[2] + b * v[1])
PASS(vector_step_weighted_turn, 2, 0, 4, 0, v[0] += a * v[1], v[1] = v[3] * v[2] + b * v[1])
PASS(vector_three_dots, 0, 0, 3, 3, s[0] += v[0] * v[0], s[1] += v[0] * v[1], s[2] += v[1] * v[2])

#define FOR_EACH(i, len) \
  for (usize i = usize(blockIdx.x) * THREADS + threadIdx.x; i < (len); i += usize(gridDim.x) * THREADS)

// Between [elem][line][place][comp], which is plain, and [elem][place][comp][line].
KERNEL vector_permute(usize len, double *to, const double *from, usize lines, usize line_entries, usize to_plain) {
  FOR_EACH(i, len) {
    const usize within = i % (lines * line_entries);
    const usize plain = i - within + within % lines * line_entries + within / lines;
    to[to_plain ? plain : i] = from[to_plain ? i : plain];
  }
}

KERNEL vector_fill_at(usize len, double *to, const usize *indices, double value) {
  FOR_EACH(i, len) to[indices[i]] = value;
}

KERNEL vector_scatter(usize len, double *to, const usize *indices, const double *from) {
  FOR_EACH(i, len) to[indices[i]] = from[i];
}

KERNEL vector_gather(usize len, double *to, const usize *indices, const double *from) {
  FOR_EACH(i, len) to[i] = from[indices[i]];
}
