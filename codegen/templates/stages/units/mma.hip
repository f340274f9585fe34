// NVIDIA's matrix units in double precision, with the interface that `plain.hip` describes.
//
// The instruction is C += A B. With g = lane / 4 and t = lane % 4, a lane holds A[g][t], B[t][g], C[g][2t] and C[g][2t + 1],
// and with 16 rows also those of row g + 8. The elements are the rows and the table is B, so one product's
// results already lie where the next one wants its operands.

namespace units {

constexpr int LANES = 32, RESULTS = 2;

INLINE int Slot(int lane) { return lane / 4; }
INLINE int Thread(int lane) { return lane % 4; }

struct Sums {
  double at[RESULTS];
  INLINE double operator[](int i) const { return at[i]; }
};

template <int ROWS> struct Operand {
  double values[ROWS];

  INLINE explicit Operand(const double (&own)[ROWS]) { UNROLL(row, ROWS) values[row] = own[row]; }

  // Were the instructions not volatile, the compiler could move them into a branch that only some lanes take.
  INLINE void MultiplyAdd(const double *piece, Sums (&sums)[ROWS]) const {
    const double factor = piece[threadIdx.x % LANES];
    constexpr int PAIRS = MMA_HAS_16_ROWS ? ROWS / 2 : 0;
    if constexpr (PAIRS > 0) {
      UNROLL(pair, PAIRS) {
        double *const upper = sums[2 * pair].at, *const lower = sums[2 * pair + 1].at;
        asm volatile("mma.sync.aligned.m16n8k4.row.col.f64.f64.f64.f64 {%0, %1, %2, %3}, {%4, %5}, {%6}, {%0, %1, %2, %3};"
                     : "+d"(upper[0]), "+d"(upper[1]), "+d"(lower[0]), "+d"(lower[1])
                     : "d"(values[2 * pair]), "d"(values[2 * pair + 1]), "d"(factor));
      }
    }
    UNROLL(n, ROWS - 2 * PAIRS) {
      double *const row = sums[2 * PAIRS + n].at;
      asm volatile("mma.sync.aligned.m8n8k4.row.col.f64.f64.f64.f64 {%0, %1}, {%2}, {%3}, {%0, %1};"
                   : "+d"(row[0]), "+d"(row[1])
                   : "d"(values[2 * PAIRS + n]), "d"(factor));
    }
  }
};

}  // namespace units
