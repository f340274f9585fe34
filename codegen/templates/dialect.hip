// Spellings that hiprtc, NVRTC and a host compiler all accept. No header is available.

#define INLINE __device__ inline __attribute__((always_inline))
#define UNROLL(i, n) _Pragma("unroll") for (int i = 0; i < (n); i++)

using u32 = unsigned int;
using usize = unsigned long long;
