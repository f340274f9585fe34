// What the kernels of sparse matrices share.

#define INLINE __device__ inline __attribute__((always_inline))
#define UNROLL(i, n) _Pragma("unroll") for (int i = 0; i < (n); i++)
#define KERNEL extern "C" __global__ void __launch_bounds__(THREADS)
#define FOR_EACH(i, len) \
  for (usize i = usize(blockIdx.x) * THREADS + threadIdx.x; i < (len); i += usize(gridDim.x) * THREADS)

using u32 = unsigned int;
using usize = unsigned long long;

constexpr int THREADS = 256;

template <class T> INLINE T Min(T a, T b) { return b < a ? b : a; }
template <class T> INLINE T Max(T a, T b) { return b > a ? b : a; }

