// Forward and backward substitution. `triangular.rs` has the same for the CPU.

constexpr int LANES = 16, ROWS = 8;
constexpr u32 IDLE = ~0u;

// One row of a triangle.
struct Task {
  usize first;
  u32 len, unknown;
};

struct Sweep {
  const usize *steps;
  const Task *tasks;
  const u32 *columns;
  const double *values, *rhs;
  double *x;
};

// A block of threads takes a block of rows, in steps of `ROWS` rows that do not read each other. `LANES` threads share a
// row. The backward sweep has no `rhs`, and finds the reciprocal of the pivot before the row's entries.
KERNEL triangular_sweep(const Sweep s) {
  extern __shared__ double shared[];
  const int t = threadIdx.x, lane = t % LANES;
  const usize end = s.steps[blockIdx.x + 1];
  for (usize step = s.steps[blockIdx.x]; step < end; step++) {
    const Task task = s.tasks[step * ROWS + t / LANES];
    double sum = 0;
    for (u32 k = lane; k < task.len; k += LANES) sum += s.values[task.first + k] * s.x[s.columns[task.first + k]];
    shared[t] = sum;
    __syncthreads();
    if (lane == 0 && task.unknown != IDLE) {
      UNROLL(k, LANES - 1) sum += shared[t + 1 + k];
      s.x[task.unknown] = s.rhs ? s.rhs[task.unknown] - sum : (s.x[task.unknown] - sum) * s.values[task.first - 1];
    }
    __syncthreads();
  }
}
