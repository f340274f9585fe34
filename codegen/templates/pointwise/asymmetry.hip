// Writes by how much the square matrix misses symmetry, beyond rounding.

INLINE void Pointwise(u32 &fault, const Params &params, const Scalar *reads, Scalar *writes) {
  Scalar matrix[NUM_INPUTS][NUM_INNER_WRITES], excess = 0;
  UNROLL_BY(COLUMN_UNROLL, input, NUM_INPUTS) Column(fault, params, reads, input, matrix[input]);
  UNROLL(r, NUM_INPUTS) UNROLL(c, NUM_INPUTS) if (c < r) {
    const Scalar size = fabs(matrix[r][c]) + sqrt(fabs(matrix[r][r] * matrix[c][c]));
    const Scalar gap = fabs(matrix[r][c] - matrix[c][r]) - SYMMETRY_TOLERANCE * size;
    excess += gap + fabs(gap);
  }
  writes[0] = excess;
}
