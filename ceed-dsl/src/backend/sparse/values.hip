// Sums the values of a matrix whose pattern is known. Each entry belongs to one thread, which looks through the terms of
// its row in order. So no sum needs an atomic operation, and none varies from run to run.

// As in `pattern.rs`.
constexpr int OWN_ENTRIES = 4;

// Some entries of one row.
struct Sums {
  u32 columns[OWN_ENTRIES];
  double values[OWN_ENTRIES];

  INLINE void Add(u32 column, double value) {
    UNROLL(k, OWN_ENTRIES) if (columns[k] == column) values[k] += value;
  }
};

// A few threads, its lanes, share out the entries of a row. `add_terms` adds to the values that they have.
template <class AddTerms>
INLINE void SumRow(usize thread, usize lane_bits, const usize *starts, const u32 *columns, double *values, AddTerms add_terms) {
  const usize row = thread >> lane_bits, lanes = usize(1) << lane_bits, end = starts[row + 1];
  for (usize first = starts[row] + (thread & (lanes - 1)); first < end; first += OWN_ENTRIES * lanes) {
    Sums sums;
    UNROLL(k, OWN_ENTRIES) {
      const usize at = first + k * lanes;
      sums.columns[k] = at < end ? columns[at] : NO_COLUMN, sums.values[k] = at < end ? values[at] : 0;
    }
    add_terms(sums);
    UNROLL(k, OWN_ENTRIES) if (first + k * lanes < end) values[first + k * lanes] = sums.values[k];
  }
}

KERNEL sparse_product_values(usize len, usize lane_bits, const usize *starts, const u32 *columns, double *values,
                             const usize *__restrict__ left_starts, const u32 *__restrict__ left_columns,
                             const double *__restrict__ left_values, const usize *__restrict__ right_starts,
                             const u32 *__restrict__ right_columns, const double *__restrict__ right_values) {
  // A longer row is searched, and not read through.
  constexpr int SHORT = 24;
  FOR_EACH(thread, len) SumRow(thread, lane_bits, starts, columns, values, [&](Sums &sums) {
    const usize row = thread >> lane_bits, last = left_starts[row + 1];
    for (usize at = left_starts[row]; at < last; at++) {
      const usize middle = left_columns[at], start = right_starts[middle];
      const u32 count = right_starts[middle + 1] - start, *terms = right_columns + start;
      const double factor = left_values[at];
      if (count <= SHORT) {
        for (u32 n = 0; n < count; n++) sums.Add(terms[n], factor * right_values[start + n]);
        continue;
      }
      u32 place[OWN_ENTRIES] = {};
      for (u32 left = count; left > 1; left -= left / 2) {
        UNROLL(k, OWN_ENTRIES) place[k] += terms[place[k] + left / 2] <= sums.columns[k] ? left / 2 : 0;
      }
      UNROLL(k, OWN_ENTRIES) if (terms[place[k]] == sums.columns[k]) sums.values[k] += factor * right_values[start + place[k]];
    }
  });
}

// Adds `matrices`, [elem][column][row], whose rows are numbered from `first` up to `end`. `element_rows` lists the
// numbers of those that belong to each row of the sum.
KERNEL sparse_add_elements(usize len, usize lane_bits, const usize *starts, const u32 *columns, double *values,
                           const usize *__restrict__ element_starts, const u32 *__restrict__ element_rows,
                           const u32 *__restrict__ element_columns, const double *__restrict__ matrices, usize first,
                           usize end, usize height, usize width) {
  FOR_EACH(thread, len) {
    const usize row = thread >> lane_bits, start = element_starts[row], last = element_starts[row + 1];
    if (start == last || element_rows[start] >= end || element_rows[last - 1] < first) continue;
    SumRow(thread, lane_bits, starts, columns, values, [&](Sums &sums) {
      for (usize at = start; at < last; at++) {
        if (element_rows[at] < first || element_rows[at] >= end) continue;
        const u32 number = element_rows[at] - first, elem = number / u32(height), *terms = element_columns + elem * width;
        const double *entries = matrices + elem * width * height + number % u32(height);
        _Pragma("unroll 4") for (u32 n = 0; n < u32(width); n++) sums.Add(terms[n], entries[n * height]);
      }
    });
  }
}
