// Checks every load and store of a kernel: for its bounds, and in shared memory for races.
//
// Kernels are compiled with -fsanitize=thread, which puts a call before each access, and are
// linked to the functions here in place of that sanitizer's library.

extern "C" {
__attribute__((visibility("default"), aligned(64))) char standin_shared[MAX_SHARED_BYTES];
}

namespace memcheck {

enum Access { READ, WRITE, ATOMIC, NUM_ACCESSES };
constexpr const char *NAMES[] = {"read", "write", "atomic update"};
constexpr int NOBODY = -1, SEVERAL = -2;
constexpr size_t WORD = 4;

// Who has touched a word of shared memory since the last barrier.
struct Word {
  uint64_t interval;
  int thread[NUM_ACCESSES];
};
static Word words[MAX_SHARED_BYTES / WORD];

// What the running launch may touch.
static const Card *card;
static Range shared, module;
static Range recent[8];
static unsigned next_recent;

static void Begin(const Card &launched_on, Range kernel_module, size_t shared_bytes) {
  card = &launched_on, module = kernel_module;
  shared = {uintptr_t(standin_shared), shared_bytes};
  for (Range &range : recent) range = {};
}

static void FillSharedWithNaN() { memset(standin_shared, 0xFF, shared.bytes); }

static void CheckRace(size_t index, Access access) {
  Word &word = words[index];
  if (word.interval != executor::interval) word = {executor::interval, {NOBODY, NOBODY, NOBODY}};
  const int thread = executor::thread;
  for (int other = 0; other < NUM_ACCESSES; other++) {
    const bool compatible = other == access && access != WRITE;
    if (compatible || word.thread[other] == NOBODY || word.thread[other] == thread) continue;
    executor::failure = Format("a race in shared memory: a %s at byte %zu, with no barrier since another thread's %s",
                               NAMES[access], index * WORD, NAMES[other]);
    executor::Abort();
  }
  word.thread[access] = word.thread[access] == NOBODY || word.thread[access] == thread ? thread : SEVERAL;
}

__attribute__((noinline)) static void CheckGlobal(uintptr_t address, size_t bytes, Access access) {
  const Range allocation = card->AllocationBefore(address);
  if (allocation.Holds(address, bytes)) {
    recent[next_recent++ % 8] = allocation;
    return;
  }
  executor::failure = Format("a %s of %zu bytes is out of bounds: ", NAMES[access], bytes);
  if (address - shared.start + MAX_SHARED_BYTES < 3 * MAX_SHARED_BYTES) {
    executor::failure += Format("at byte %td of %zu of shared memory", ptrdiff_t(address - shared.start), shared.bytes);
  } else if (allocation.start && address - allocation.start < 2 * allocation.bytes + 4096) {
    executor::failure += Format("at byte %zu of an allocation of %zu", address - allocation.start, allocation.bytes);
  } else {
    executor::failure += Format("at %#zx, in no allocation of this device", address);
  }
  executor::Abort();
}

static inline void Check(const void *pointer, size_t bytes, Access access) {
  const auto address = uintptr_t(pointer);
  if (executor::private_memory.Holds(address, bytes)) return;
  if (shared.Holds(address, bytes)) {
    const size_t first = (address - shared.start) / WORD;
    for (size_t i = 0; i < bytes / WORD; i++) CheckRace(first + i, access);
    return;
  }
  for (const Range &range : recent) {
    if (range.Holds(address, bytes)) return;
  }
  if (access != READ || !module.Holds(address, bytes)) CheckGlobal(address, bytes, access);
}

}  // namespace memcheck

#define ACCESS_HOOKS(kind, bytes)                                                                 \
  EXPORT void __tsan_##kind##read##bytes(void *p) { memcheck::Check(p, bytes, memcheck::READ); }  \
  EXPORT void __tsan_##kind##write##bytes(void *p) { memcheck::Check(p, bytes, memcheck::WRITE); }
#define ALL_SIZES(kind) \
  ACCESS_HOOKS(kind, 1) ACCESS_HOOKS(kind, 2) ACCESS_HOOKS(kind, 4) ACCESS_HOOKS(kind, 8) ACCESS_HOOKS(kind, 16)
ALL_SIZES()
ALL_SIZES(unaligned_)

EXPORT void __tsan_read_range(const void *p, size_t bytes) { memcheck::Check(p, bytes, memcheck::READ); }
EXPORT void __tsan_write_range(void *p, size_t bytes) { memcheck::Check(p, bytes, memcheck::WRITE); }
EXPORT void standin_atomic(void *p, size_t bytes) { memcheck::Check(p, bytes, memcheck::ATOMIC); }

// Clang calls these where GCC calls the two above.
EXPORT void *__tsan_memmove(void *to, const void *from, size_t bytes) {
  if (bytes) __tsan_read_range(from, bytes), __tsan_write_range(to, bytes);
  return memmove(to, from, bytes);
}
EXPORT void *__tsan_memcpy(void *to, const void *from, size_t bytes) { return __tsan_memmove(to, from, bytes); }
EXPORT void *__tsan_memset(void *to, int value, size_t bytes) {
  if (bytes) __tsan_write_range(to, bytes);
  return memset(to, value, bytes);
}

EXPORT void __tsan_init() {}
EXPORT void __tsan_func_entry(void *) {}
EXPORT void __tsan_func_exit() {}
