// What hiprtc gives a kernel without any header, for the host's compiler.

#define __device__
#define __host__
#define __constant__
#define __forceinline__ inline
// Most kernels run once or twice, and forced inlining would make them take a third longer to compile.
#define always_inline

// `compiler.cpp` finds and rewrites `__global__`, `__launch_bounds__`, `__shared__` and the `asm` of `mma`.

using size_t = decltype(sizeof 0);

extern "C" {
extern char standin_shared[];
unsigned standin_thread(), standin_block(), standin_threads(), standin_blocks();
void standin_barrier(int line);
int standin_barrier_or(int line, int value);
void standin_atomic(void *address, size_t bytes);
double standin_shuffle(int place, double value, int source, int width);
void standin_mma(int place, int rows, double *c, double a0, double a1, double b);
void standin_mfma(int place, double *c, double a, double b);

double acos(double), acosh(double), asin(double), asinh(double), atan(double), atanh(double);
double cos(double), cosh(double), sin(double), sinh(double), tan(double), tanh(double);
double exp(double), exp2(double), expm1(double), log(double), log10(double), log1p(double), log2(double);
double cbrt(double), sqrt(double), erf(double), erfc(double), fabs(double);
double ceil(double), floor(double), rint(double), round(double), trunc(double);
double atan2(double, double), copysign(double, double), fmax(double, double), fmin(double, double);
double fmod(double, double), hypot(double, double), pow(double, double), fma(double, double, double);
}

namespace standin {
struct Index {
  unsigned x, y, z;
};

// As in `stand_in.hpp`.
struct Entry {
  void (*call)(void **arguments);
  const size_t *argument_sizes;
  unsigned max_threads;
};

constexpr unsigned First(unsigned first, unsigned = 0) { return first; }

template <class T> struct Same {
  using Type = T;
};

// Copies each argument from where the launch put it, as the parameter's own type.
template <class Function> struct Signature;
template <class... Parameters> struct Signature<void(Parameters...)> {
  static constexpr size_t SIZES[] = {sizeof(Parameters)..., 0};

  template <class... Taken> static void Call(void (*kernel)(Parameters...), void **arguments, Taken... taken) {
    if constexpr (sizeof...(Taken) == sizeof...(Parameters)) {
      kernel(*static_cast<Parameters *>(taken)...);
    } else {
      Call(kernel, arguments + 1, taken..., *arguments);
    }
  }
};

inline void mma_sync_aligned_m8n8k4_row_col_f64_f64_f64_f64(int place, double &d0, double &d1, double a, double b, double c0, double c1) {
  double c[] = {c0, c1};
  standin_mma(place, 8, c, a, 0, b);
  d0 = c[0], d1 = c[1];
}

inline void mma_sync_aligned_m16n8k4_row_col_f64_f64_f64_f64(int place, double &d0, double &d1, double &d2, double &d3, double a0,
                                                             double a1, double b, double c0, double c1, double c2, double c3) {
  double c[] = {c0, c1, c2, c3};
  standin_mma(place, 16, c, a0, a1, b);
  d0 = c[0], d1 = c[1], d2 = c[2], d3 = c[3];
}

using FourDoubles = __attribute__((vector_size(4 * sizeof(double)))) double;

// The last three arguments of the instruction broadcast parts of its operands, which it cannot do in double precision.
template <int CBSZ, int ABID, int BLGP> FourDoubles Mfma(int place, double a, double b, FourDoubles sums) {
  static_assert(CBSZ == 0 && ABID == 0 && BLGP == 0);
  double c[] = {sums[0], sums[1], sums[2], sums[3]};
  standin_mfma(place, c, a, b);
  return FourDoubles{c[0], c[1], c[2], c[3]};
}

template <class Real> Real Shuffle(int place, Real value, int source, int width) { return standin_shuffle(place, value, source, width); }
}  // namespace standin

#define threadIdx (::standin::Index{standin_thread(), 0, 0})
#define blockIdx (::standin::Index{standin_block(), 0, 0})
#define blockDim (::standin::Index{standin_threads(), 1, 1})
#define gridDim (::standin::Index{standin_blocks(), 1, 1})
#define __threadfence()
#define __syncthreads() standin_barrier(__LINE__)
#define __syncthreads_or(value) standin_barrier_or(__LINE__, value)
#define __shfl(value, source, width) standin::Shuffle(__LINE__, value, source, width)
#define __builtin_amdgcn_mfma_f64_16x16x4f64(a, b, c, ...) standin::Mfma<__VA_ARGS__>(__LINE__, a, b, c)

// One thread runs at a time, so any update is atomic. It only has to be declared as such.
#define STANDIN_ATOMIC(name, update)                                            \
  template <class T>                                                            \
  __attribute__((noinline, no_sanitize("thread"))) T name(T *address, typename standin::Same<T>::Type value) { \
    standin_atomic(address, sizeof(T));                                         \
    const T old = *address;                                                     \
    *address = update;                                                          \
    return old;                                                                 \
  }
STANDIN_ATOMIC(atomicAdd, old + value)
STANDIN_ATOMIC(atomicOr, old | value)

inline int __popc(unsigned bits) { return __builtin_popcount(bits); }
inline double rsqrt(double x) { return 1.0 / sqrt(x); }

// The overloads for floats. Any other argument takes the function for doubles.
namespace standin {
template <class... Arguments> struct IfFloats {};
template <> struct IfFloats<> {
  using Type = float;
};
template <class... Rest> struct IfFloats<float, Rest...> : IfFloats<Rest...> {};
}  // namespace standin
#define FLOATS(name) \
  template <class... T> inline typename standin::IfFloats<T...>::Type name(T... x) { return float(name(double(x)...)); }
FLOATS(acos) FLOATS(acosh) FLOATS(asin) FLOATS(asinh) FLOATS(atan) FLOATS(atanh) FLOATS(cos) FLOATS(cosh) FLOATS(sin)
FLOATS(sinh) FLOATS(tan) FLOATS(tanh) FLOATS(exp) FLOATS(exp2) FLOATS(expm1) FLOATS(log) FLOATS(log10) FLOATS(log1p)
FLOATS(log2) FLOATS(cbrt) FLOATS(sqrt) FLOATS(rsqrt) FLOATS(erf) FLOATS(erfc) FLOATS(fabs) FLOATS(ceil) FLOATS(floor)
FLOATS(rint) FLOATS(round) FLOATS(trunc) FLOATS(atan2) FLOATS(copysign) FLOATS(fmax) FLOATS(fmin) FLOATS(fmod)
FLOATS(hypot) FLOATS(pow) FLOATS(fma)
#undef FLOATS

inline bool isnan(double x) { return __builtin_isnan(x); }
inline bool isinf(double x) { return __builtin_isinf(x); }
inline bool isfinite(double x) { return __builtin_isfinite(x); }
inline bool signbit(double x) { return __builtin_signbit(x); }
inline double __longlong_as_double(long long bits) { return __builtin_bit_cast(double, bits); }
inline long long __double_as_longlong(double x) { return __builtin_bit_cast(long long, x); }
template <class T> inline T __ldg(const T *address) { return *address; }
