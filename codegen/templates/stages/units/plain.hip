// What matrix units do, by ordinary arithmetic: for cards that have none, and for single precision.
//
// All kinds of units have this interface. Of LANES neighbouring threads, four take each element. They hold one number
// each of several rows, and together multiply each row's four numbers by a piece of a table, which has LANES numbers in
// the units' own order. Of a row's 4 RESULTS results, the element's thread `t` gets `t`, `t + 4`, and so on.

namespace units {

constexpr int LANES = 32, RESULTS = 2;

INLINE int Slot(int lane) { return lane / 4; }
INLINE int Thread(int lane) { return lane % 4; }

struct Sums {
  Scalar at[RESULTS];
  INLINE Scalar operator[](int i) const { return at[i]; }
};

template <int ROWS> struct Operand {
  Scalar values[ROWS][4];

  INLINE explicit Operand(const Scalar (&own)[ROWS]) {
#ifdef __CUDA_ARCH__
    UNROLL(row, ROWS) UNROLL(k, 4) values[row][k] = __shfl_sync(~0u, own[row], k, 4);
#else
    UNROLL(row, ROWS) UNROLL(k, 4) values[row][k] = __shfl(own[row], k, 4);
#endif
  }

  // The whole warp must call this together.
  INLINE void MultiplyAdd(const Scalar *piece, Sums (&sums)[ROWS]) const {
    struct alignas(16) Four { Scalar at[4]; };
    UNROLL(i, RESULTS) {
      const Four factors = reinterpret_cast<const Four *>(piece)[4 * i + threadIdx.x % 4];
      UNROLL(row, ROWS) UNROLL(k, 4) sums[row].at[i] += factors.at[k] * values[row][k];
    }
  }
};

}  // namespace units
