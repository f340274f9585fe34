// Applies the transposed matrix.

INLINE void Pointwise(u32 &fault, const Params &params, const Scalar *reads, Scalar *writes) {
  UNROLL_BY(COLUMN_UNROLL, input, NUM_INPUTS) {
    Scalar column[NUM_INNER_WRITES], sum = -0.0;
    Column(fault, params, reads, input, column);
    UNROLL(output, NUM_OUTPUTS) sum += column[output] * reads[NUM_PASSIVE + output];
    writes[input] = sum;
  }
}
