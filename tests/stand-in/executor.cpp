// Runs a kernel: block after block, and a block's threads as fibers that change at barriers and at warp operations.

namespace executor {

constexpr size_t STACK_BYTES = 256 << 10, GUARD_BYTES = 64 << 10, ARGUMENT_BYTES = 4 << 10;
constexpr int FINISHED = -1;

struct Fiber {
  // `_longjmp` makes no system call, unlike `swapcontext`.
  jmp_buf start, barrier;
  int waiting_at_line;
  // Whether it waits only for its warp, and what it has for the other lanes.
  bool waits_for_warp;
  std::array<double, 3> operands;
};

// The kernel's arguments, and then each fiber's guard and stack.
static Range private_memory;
static Fiber fibers[MAX_THREADS];
static unsigned num_fibers;
static jmp_buf scheduler;

// The launch that is running.
static const Card *card;
static const Entry *entry;
static void **arguments;
static unsigned thread, block, threads, blocks;
static std::string failure;
// It changes whenever all threads of a block meet.
static uint64_t interval;
// Whether any thread has given `__syncthreads_or` a true value: in this interval, and in the last.
static bool any_so_far, any;
// The operands of each lane of the warp that has just met.
static std::array<double, 3> published[64];

// Ends the launch from within one of its threads.
[[noreturn]] static void Abort() {
  failure = Format("thread %u of block %u: ", thread, block) + failure;
  _longjmp(scheduler, 1);
}

static void FiberMain() {
  if (_setjmp(fibers[thread].start)) {
    entry->call(arguments);
    fibers[thread].waiting_at_line = FINISHED;
  }
  _longjmp(scheduler, 1);
}

__attribute__((noinline)) static void Resume(jmp_buf where) {
  if (!_setjmp(scheduler)) _longjmp(where, 1);
}

// Enters a new stack once, to mark where each launch starts on it.
__attribute__((noinline)) static void AddFiber() {
  thread = num_fibers++;
  char *guard = reinterpret_cast<char *>(private_memory.start) + (1 + size_t(thread)) * (GUARD_BYTES + STACK_BYTES);
  mprotect(guard, GUARD_BYTES, PROT_NONE);
  ucontext_t context;
  getcontext(&context);
  context.uc_stack = {guard + GUARD_BYTES, 0, STACK_BYTES};
  context.uc_link = nullptr;
  makecontext(&context, FiberMain, 0);
  if (!_setjmp(scheduler)) setcontext(&context);
}

// A driver has copied the arguments by the time that a launch returns, and allows 4 KiB of them.
static bool CopyArguments(void **given) {
  size_t count = 0, used = 0;
  while (entry->argument_sizes[count]) count++;
  char *values = reinterpret_cast<char *>(private_memory.start);
  arguments = reinterpret_cast<void **>(values + ARGUMENT_BYTES);
  for (size_t i = 0; i < count; i++) {
    const size_t size = entry->argument_sizes[i];
    if (size > ARGUMENT_BYTES - used) return false;
    arguments[i] = memcpy(values + used, given[i], size);
    used += (size + 7) / 8 * 8;
  }
  return true;
}

// Visits 0 to n - 1 from a start and in a direction that both change with `seed`.
static unsigned Shuffled(unsigned i, unsigned n, uint64_t seed) {
  const uint64_t mixed = (seed + 1) * 0x9E3779B97F4A7C15u >> 33;
  return ((seed % 2 ? n - 1 - i : i) + mixed) % n;
}

static std::string Describe(unsigned t) {
  const int line = fibers[t].waiting_at_line;
  if (fibers[t].waits_for_warp) return Format("thread %u waits for its warp at %d", t, line);
  return line == FINISHED ? Format("thread %u has returned", t) : Format("thread %u waits at line %d", t, line);
}

// Runs the warp that starts at thread `first` through its operations, up to its next barrier. They are no barrier
// themselves: a race across one is still a race.
static void RunWarp(unsigned first, uint64_t seed) {
  const unsigned lanes = std::min(card->warp_size, threads - first);
  Fiber *const warp = fibers + first;
  while (std::any_of(warp, warp + lanes, [](const Fiber &fiber) { return fiber.waits_for_warp; })) {
    for (unsigned lane = 0; lane < lanes; lane++) {
      published[lane] = warp[lane].operands;
      if (warp[lane].waits_for_warp == warp->waits_for_warp && warp[lane].waiting_at_line == warp->waiting_at_line) continue;
      failure = Format("a warp of block %u has diverged: ", block) + Describe(first) + ", and " + Describe(first + lane);
      return;
    }
    for (unsigned i = 0; i < lanes; i++) {
      thread = first + Shuffled(i, lanes, seed);
      fibers[thread].waits_for_warp = false;
      Resume(fibers[thread].barrier);
      if (!failure.empty()) return;
    }
  }
}

static void RunBlock(uint64_t seed) {
  for (bool first = true; first || fibers[0].waiting_at_line != FINISHED; first = false) {
    interval++, seed++;
    any = any_so_far, any_so_far = false;
    for (unsigned i = 0; i < threads; i++) {
      thread = Shuffled(i, threads, seed);
      Resume(first ? fibers[thread].start : fibers[thread].barrier);
      if (!failure.empty()) return;
    }
    const unsigned warps = (threads + card->warp_size - 1) / card->warp_size;
    for (unsigned i = 0; i < warps; i++) {
      RunWarp(Shuffled(i, warps, seed) * card->warp_size, seed);
      if (!failure.empty()) return;
    }
    for (unsigned t = 1; t < threads; t++) {
      if (fibers[t].waiting_at_line == fibers[0].waiting_at_line) continue;
      failure = Format("block %u skips a barrier: ", block) + Describe(0) + ", and " + Describe(t);
      return;
    }
  }
}

// Returns what went wrong, or nothing. `before_block` resets shared memory.
static std::string Run(const Card &launched_on, const Entry &kernel, unsigned grid, unsigned size, void **given,
                       uint64_t seed, void (*before_block)()) {
  if (!private_memory.start) {
    const size_t bytes = (1 + MAX_THREADS) * (GUARD_BYTES + STACK_BYTES);
    void *start = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (start == MAP_FAILED) return "there is no memory for the threads' stacks";
    private_memory = {uintptr_t(start), bytes};
  }
  while (num_fibers < size) AddFiber();
  card = &launched_on, entry = &kernel, blocks = grid, threads = size;
  for (unsigned t = 0; t < threads; t++) fibers[t].waits_for_warp = false;
  if (!CopyArguments(given)) return "the arguments take more than 4096 bytes";
  failure.clear();
  for (unsigned i = 0; i < blocks && failure.empty(); i++) {
    block = Shuffled(i, blocks, seed);
    before_block();
    RunBlock(seed + i);
  }
  return failure;
}

}  // namespace executor

EXPORT unsigned standin_thread() { return executor::thread; }
EXPORT unsigned standin_block() { return executor::block; }
EXPORT unsigned standin_threads() { return executor::threads; }
EXPORT unsigned standin_blocks() { return executor::blocks; }

EXPORT void standin_barrier(int line) {
  executor::Fiber &fiber = executor::fibers[executor::thread];
  fiber.waiting_at_line = line;
  if (!_setjmp(fiber.barrier)) _longjmp(executor::scheduler, 1);
}

EXPORT int standin_barrier_or(int line, int value) {
  executor::any_so_far |= value != 0;
  standin_barrier(line);
  return executor::any;
}
