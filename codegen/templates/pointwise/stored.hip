// Applies a stored matrix. The reads are its NUM_STORED numbers, then the inputs.

struct Params {};

INLINE void Pointwise(u32 &, const Params &, const Scalar *reads, Scalar *writes) {
  UNROLL(output, NUM_OUTPUTS) {
    Scalar sum = -0.0;
    UNROLL(input, NUM_INPUTS) sum += reads[SOURCES[input * NUM_OUTPUTS + output]] * reads[NUM_STORED + input];
    writes[output] = sum;
  }
}
