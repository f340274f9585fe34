// A gradient calls these once for each entry, with the same arguments. NVRTC cannot merge their branches once it has
// inlined them, but it merges calls. They hide the functions of the same names.

#ifdef __CUDACC_RTC__
#define MERGED(name) \
  template <class... T> __device__ __attribute__((noinline, const)) Scalar name(T... x) { return ::name(x...); }
MERGED(cbrt) MERGED(pow) MERGED(hypot) MERGED(exp) MERGED(exp2) MERGED(expm1) MERGED(log) MERGED(log1p) MERGED(log2) MERGED(log10)
MERGED(sin) MERGED(cos) MERGED(tan) MERGED(asin) MERGED(acos) MERGED(atan) MERGED(atan2)
MERGED(sinh) MERGED(cosh) MERGED(tanh) MERGED(asinh) MERGED(acosh) MERGED(atanh)
#undef MERGED
#endif
