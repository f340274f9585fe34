// Hands what is read to the writes unchanged: a restriction or a basis on its own.

struct Params {};

INLINE void Pointwise(u32 &, const Params &, const Scalar *reads, Scalar *writes) {
  UNROLL(n, NUM_WRITES) writes[n] = reads[n];
}
