// Sums the matrix's entries into the writes that TARGETS names; -1 drops an entry.

INLINE void Pointwise(u32 &fault, const Params &params, const Scalar *reads, Scalar *writes) {
  UNROLL(n, NUM_WRITES) writes[n] = -0.0;
  UNROLL_BY(COLUMN_UNROLL, input, NUM_INPUTS) {
    Scalar column[NUM_INNER_WRITES];
    Column(fault, params, reads, input, column);
    UNROLL(output, NUM_OUTPUTS) {
      const int target = TARGETS[input * NUM_OUTPUTS + output];
      if (target >= 0) writes[target] += column[output];
    }
  }
}
