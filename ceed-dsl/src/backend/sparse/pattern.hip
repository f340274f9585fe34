// Makes the patterns of transposes and of products. Atomic operations decide only what is sorted afterwards.

constexpr u32 NO_COLUMN = ~0u;

// Combines one number from each thread of a block. Returns the result of the threads before this one, and sets `all`.
// `shared` has room for THREADS + 16 numbers.
template <class T, class Combine> INLINE T Scan(T *shared, T own, T start, T &all, Combine combine) {
  constexpr int GROUP = 16;
  const int t = threadIdx.x;
  __syncthreads();
  shared[t] = own;
  __syncthreads();
  if (t < THREADS / GROUP) {
    T of_group = start;
    UNROLL(k, GROUP) of_group = combine(of_group, shared[t * GROUP + k]);
    shared[THREADS + t] = of_group;
  }
  __syncthreads();
  T before = start;
  all = start;
  UNROLL(group, THREADS / GROUP) {
    if (group == t / GROUP) before = all;
    all = combine(all, shared[THREADS + group]);
  }
  for (int k = t / GROUP * GROUP; k < t; k++) before = combine(before, shared[k]);
  return before;
}

// As in `pattern.rs`.
constexpr int LENGTHS_PER_THREAD = 16;

// Leaves the sum and the greatest of each block's lengths. If it is told where the blocks start, it writes the starts of
// their rows instead.
KERNEL sparse_starts(usize num_rows, const u32 *lengths, usize *of_blocks, usize *starts) {
  extern __shared__ usize numbers[];
  const usize first = (usize(blockIdx.x) * THREADS + threadIdx.x) * LENGTHS_PER_THREAD;
  u32 own[LENGTHS_PER_THREAD];
  usize sum = 0, most = 0, all;
  UNROLL(k, LENGTHS_PER_THREAD) {
    own[k] = first + k < num_rows ? lengths[first + k] : 0;
    sum += own[k], most = Max(most, usize(own[k]));
  }
  usize start = Scan(numbers, sum, 0ull, all, [](usize a, usize b) { return a + b; });
  if (starts) {
    start += of_blocks[2 * blockIdx.x];
    UNROLL(k, LENGTHS_PER_THREAD) if (first + k <= num_rows) starts[first + k] = start, start += own[k];
    return;
  }
  Scan(numbers, most, 0ull, most, [](usize a, usize b) { return Max(a, b); });
  if (threadIdx.x == 0) of_blocks[2 * blockIdx.x] = all, of_blocks[2 * blockIdx.x + 1] = most;
}

KERNEL sparse_even_starts(usize len, usize *starts, usize first, usize step) {
  FOR_EACH(i, len) starts[i] = first + i * step;
}

// Counts the entries of each column, and gives each entry a place among them.
KERNEL sparse_count_columns(usize len, const u32 *columns, u32 *counts, u32 *places) {
  FOR_EACH(i, len) places[i] = atomicAdd(counts + columns[i], 1u);
}

KERNEL sparse_group_entries(usize len, const u32 *columns, const usize *starts, const u32 *places, u32 *grouped) {
  FOR_EACH(i, len) grouped[starts[columns[i]] + places[i]] = i;
}

KERNEL sparse_sort_groups(usize len, const u32 *columns, const usize *starts, const u32 *grouped, u32 *sorted) {
  FOR_EACH(i, len) {
    const u32 entry = grouped[i], column = columns[entry];
    const usize start = starts[column];
    const u32 count = starts[column + 1] - start;
    u32 smaller = 0;
    for (u32 k = 0; k < count; k++) smaller += grouped[start + k] < entry;
    sorted[start + smaller] = entry;
  }
}

KERNEL sparse_rows_of_entries(usize num_rows, const usize *starts, u32 *rows) {
  FOR_EACH(row, num_rows) for (usize at = starts[row]; at < starts[row + 1]; at++) rows[at] = row;
}

// Puts the entries' rows, and their values if there are any, in the order of `entries`.
KERNEL sparse_reorder(usize len, const u32 *entries, const u32 *rows, u32 *to_rows, const double *values, double *to_values) {
  FOR_EACH(i, len) {
    to_rows[i] = rows[entries[i]];
    if (values) to_values[i] = values[entries[i]];
  }
}

// A row of a product has the columns of all right rows that its left row names. Those need not be sorted or distinct.
// Both kernels run twice: with no `starts` they find the rows' `lengths`, and then they write their `columns`.
#define PRODUCT_PATTERN(name)                                                                                          \
  KERNEL name(usize num_rows, const usize *__restrict__ left_starts, const u32 *__restrict__ left_columns,             \
              const usize *__restrict__ right_starts, const u32 *__restrict__ right_columns, u32 *lengths,             \
              u32 *num_long, u32 *long_rows, const usize *starts, u32 *columns)

// As in `pattern.rs`.
constexpr int KEPT = 32, WORDS_PER_THREAD = 16;
// A row that has more terms is left to a whole block.
constexpr int MOST_TERMS = 512;

// A thread keeps the least columns of its row in order, and goes through the terms again if there are more.
PRODUCT_PATTERN(sparse_short_rows) {
  extern __shared__ u32 words[];
  u32 *const kept = words + threadIdx.x;
  FOR_EACH(row, num_rows) {
    const usize first = left_starts[row], last = left_starts[row + 1];
    usize terms = 0;
    for (usize at = first; at < last && terms <= MOST_TERMS; at++) {
      terms += right_starts[left_columns[at] + usize(1)] - right_starts[left_columns[at]];
    }
    if (terms > MOST_TERMS) {
      if (!starts) long_rows[atomicAdd(num_long, 1u)] = row;
      continue;
    }
    u32 length = 0, least = 0;
    for (bool has_more = true; has_more;) {
      int count = 0;
      has_more = false;
      for (usize at = first; at < last; at++) {
        const usize middle = left_columns[at], end = right_starts[middle + 1];
        for (usize term = right_starts[middle]; term < end; term++) {
          const u32 column = right_columns[term];
          if (column < least) continue;
          int place = 0;
          _Pragma("unroll") for (int step = KEPT; step > 0; step /= 2) {
            if (place + step <= count && kept[(place + step - 1) * THREADS] < column) place += step;
          }
          if (place < count && kept[place * THREADS] == column) continue;
          if (count == KEPT) has_more = true;
          else count++;
          for (int k = count - 1; k > place; k--) kept[k * THREADS] = kept[(k - 1) * THREADS];
          if (place < KEPT) kept[place * THREADS] = column;
        }
      }
      if (starts) for (int k = 0; k < count; k++) columns[starts[row] + length + k] = kept[k * THREADS];
      if (has_more) least = kept[(KEPT - 1) * THREADS] + 1;
      length += count;
    }
    if (!starts) lengths[row] = length;
  }
}

// A block marks its row's columns in a window of bits, which then moves on to the least column beyond it.
PRODUCT_PATTERN(sparse_long_rows) {
  constexpr int LANES = 16, WORDS = THREADS * WORDS_PER_THREAD;
  extern __shared__ u32 words[];
  const int t = threadIdx.x;
  // Each thread's words are consecutive, and a gap after them keeps the threads in different banks.
  u32 *const own = words + t * (WORDS_PER_THREAD + 1), *const numbers = words + WORDS + THREADS;
  for (usize n = blockIdx.x; n < *num_long; n += gridDim.x) {
    const usize row = long_rows[n], last = left_starts[row + 1];
    for (u32 least = 0, length = 0; least != NO_COLUMN;) {
      UNROLL(k, WORDS_PER_THREAD) own[k] = 0;
      __syncthreads();
      u32 next = NO_COLUMN;
      for (usize at = left_starts[row] + t / LANES; at < last; at += THREADS / LANES) {
        const usize middle = left_columns[at], end = right_starts[middle + 1];
        for (usize term = right_starts[middle] + t % LANES; term < end; term += LANES) {
          const u32 column = right_columns[term], word = (column - least) / 32;
          if (column < least) continue;
          if (word < WORDS) atomicOr(words + word + word / WORDS_PER_THREAD, 1u << (column - least) % 32);
          else next = Min(next, column);
        }
      }
      Scan(numbers, next, NO_COLUMN, next, [](u32 a, u32 b) { return Min(a, b); });
      u32 count = 0, all;
      UNROLL(k, WORDS_PER_THREAD) count += __popc(own[k]);
      const u32 before = Scan(numbers, count, 0u, all, [](u32 a, u32 b) { return a + b; });
      if (starts && count > 0) {
        u32 *to = columns + starts[row] + length + before;
        for (int k = 0; k < WORDS_PER_THREAD; k++) {
          for (u32 bits = own[k]; bits != 0; bits &= bits - 1) {
            *to++ = least + 32 * (t * WORDS_PER_THREAD + k) + __popc(~bits & (bits - 1));
          }
        }
      }
      length += all, least = next;
      if (!starts && t == 0) lengths[row] = length;
    }
  }
}

