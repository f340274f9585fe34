// Applies the function, and drops what it stores.

INLINE void Pointwise(u32 &fault, const Params &params, const double *reads, double *writes) {
  double all[NUM_INNER_WRITES];
  inner::Pointwise(fault, params, reads, all);
  UNROLL(n, NUM_OUTPUTS) writes[n] = all[n];
}
