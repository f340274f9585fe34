// One product on the matrix units, for the host to check. `values` are [element][row][4], and `results` likewise.

extern "C" __global__ void try_matrix_units(const Scalar *piece, const Scalar *values, Scalar *results) {
  const int first_row = units::Slot(threadIdx.x) * TRIAL_ROWS, thread = units::Thread(threadIdx.x);
  Scalar own[TRIAL_ROWS];
  UNROLL(row, TRIAL_ROWS) own[row] = values[(first_row + row) * 4 + thread];
  units::Sums sums[TRIAL_ROWS] = {};
  units::Operand<TRIAL_ROWS>(own).MultiplyAdd(piece, sums);
  UNROLL(row, TRIAL_ROWS) UNROLL(i, units::RESULTS) results[((first_row + row) * units::RESULTS + i) * 4 + thread] = sums[row][i];
}
