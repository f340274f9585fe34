// The matrix of a linear pointwise function, one column at a time.
// Its reads are NUM_PASSIVE reals and then the inputs; its writes start with the outputs.

using Params = inner::Params;

INLINE void Column(u32 &fault, const Params &params, const Scalar *passive, int input, Scalar (&column)[NUM_INNER_WRITES]) {
  Scalar reads[NUM_PASSIVE + NUM_INPUTS];
  UNROLL(n, NUM_PASSIVE) reads[n] = passive[n];
  UNROLL(n, NUM_INPUTS) reads[NUM_PASSIVE + n] = n == input;
  inner::Pointwise(fault, params, reads, column);
}
