// Spellings that hiprtc, NVRTC and a host compiler all accept. No header is available.

#define INLINE __device__ inline __attribute__((always_inline))
#define UNROLL(i, n) _Pragma("unroll") for (int i = 0; i < (n); i++)

// Every real is a `Scalar`, which the run time defines as `double` or `float`. In an expression, write a real literal
// as `Scalar(0.5)`: a bare one would take the arithmetic around it to `double`.
constexpr bool IS_SINGLE = sizeof(Scalar) == sizeof(float);

using u32 = unsigned int;
using usize = unsigned long long;
