// The state that the parts of the stand-in share.
//
// The stand-in is one library that exports what ceed-dsl uses of the HIP runtime and of hiprtc.
// It is built as one translation unit: this file, and then each `.cpp` beside it.

#include <dlfcn.h>
#include <link.h>
#include <setjmp.h>
#include <sys/mman.h>
#include <ucontext.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cstdarg>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <deque>
#include <map>
#include <mutex>
#include <set>
#include <string>
#include <utility>
#include <vector>

#define EXPORT extern "C" __attribute__((visibility("default")))

// An AMD card's limits.
constexpr unsigned MAX_THREADS = 1024;
constexpr size_t MAX_SHARED_BYTES = 64 << 10;
constexpr size_t MEMORY_BYTES = size_t(4) << 30;

// `hipError_t`
enum Status : int {
  SUCCESS = 0,
  INVALID_VALUE = 1,
  OUT_OF_MEMORY = 2,
  INVALID_CONFIGURATION = 9,
  INVALID_DEVICE = 101,
  INVALID_IMAGE = 200,
  NOT_FOUND = 500,
  LAUNCH_FAILURE = 719,
};

// The calls that are counted and can be made to fail, in the order of `Call` in `stand_in.rs`.
enum Call { ALLOCATION, COMPILE, LAUNCH, DOWNLOAD, NUM_CALLS };

struct Range {
  uintptr_t start = 0;
  size_t bytes = 0;
  bool Holds(uintptr_t address, size_t size) const { return size <= bytes && address - start <= bytes - size; }
};

// One simulated card. Each test makes its own.
struct Card {
  // Kernels are written for it, and may use its matrix instructions.
  std::string architecture = "gfx90a:sramecc+:xnack-";
  unsigned warp_size = 64;
  // Whether those give each lane its neighbour's results.
  bool confuses_lanes = false;
  std::map<uintptr_t, size_t> allocations;
  size_t allocated_bytes = 0, modules = 0;
  // A card that has a cache starts its blocks in order, as NVIDIA's do.
  size_t cache_bytes = 0;
  // Work on any other fails.
  void *stream = nullptr;
  size_t calls[NUM_CALLS] = {};
  // The count at which a call fails, or zero.
  size_t failing_call[NUM_CALLS] = {};

  // Counts a call, and says whether it was asked to fail.
  bool Fails(Call call) { return ++calls[call] == failing_call[call]; }

  // The last allocation that starts at or before `address`.
  Range AllocationBefore(uintptr_t address) const {
    auto found = allocations.upper_bound(address);
    if (found == allocations.begin()) return {};
    --found;
    return {found->first, found->second};
  }
};

// What the compiler adds to a source for each of its kernels.
struct Entry {
  void (*call)(void **arguments);
  const size_t *argument_sizes;  // ends with zero
  unsigned max_threads;
};

// Guards the cards and the executor, so one kernel runs at a time. Compiles go on beside it.
static std::mutex mutex;
static std::deque<Card> cards(1);
static thread_local int current_card = 0;

__attribute__((format(printf, 1, 2))) static std::string Format(const char *format, ...) {
  char text[1024];
  va_list values;
  va_start(values, format);
  vsnprintf(text, sizeof text, format, values);
  va_end(values);
  return text;
}
