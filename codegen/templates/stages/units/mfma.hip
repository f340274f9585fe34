// AMD's matrix units in double precision, with the interface that `plain.hip` describes.
//
// The instruction is C += A B. With j = lane % 16 and k = lane / 16, a lane holds A[j][k], B[k][j] and C[4i + k][j] for
// i up to 4. The elements are the columns and the table is A, so one product's results already lie where the next one
// wants its operands.

namespace units {

constexpr int LANES = 64, RESULTS = 4;

INLINE int Slot(int lane) { return lane % 16; }
INLINE int Thread(int lane) { return lane / 16; }

using Sums = __attribute__((vector_size(RESULTS * sizeof(double)))) double;

template <int ROWS> struct Operand {
  double values[ROWS];

  INLINE explicit Operand(const double (&own)[ROWS]) { UNROLL(row, ROWS) values[row] = own[row]; }

  INLINE void MultiplyAdd(const double *piece, Sums (&sums)[ROWS]) const {
    const double factor = piece[threadIdx.x % LANES];
    UNROLL(row, ROWS) sums[row] = __builtin_amdgcn_mfma_f64_16x16x4f64(factor, values[row], sums[row], 0, 0, 0);
  }
};

}  // namespace units
