// Applies a block of the function's matrix. READS has the place of each of its reads here, or -1 for a zero, and
// WRITES lists the writes that are kept.

INLINE void Pointwise(u32 &fault, const Params &params, const Scalar *reads, Scalar *writes) {
  Scalar all_reads[NUM_PASSIVE + NUM_INPUTS], all_writes[NUM_INNER_WRITES];
  UNROLL(n, NUM_PASSIVE + NUM_INPUTS) {
    const int place = READS[n];
    all_reads[n] = place >= 0 ? reads[place] : 0;
  }
  inner::Pointwise(fault, params, all_reads, all_writes);
  UNROLL(n, NUM_KEPT) writes[n] = SIGN * all_writes[WRITES[n]];
}
