// The HIP runtime: cards, memory, modules and launches. Work is done by the time a call returns.

struct Module;

struct Function {
  Module *module;
  std::string name;
  const Entry *entry;
  std::set<std::string> saved_shapes;
};

struct Module {
  int card;
  void *library;
  std::string hash;
  // Its code and its tables.
  Range memory;
  std::deque<Function> functions;
};

// Keeps a small overrun from landing in the next allocation.
constexpr size_t RED_ZONE_BYTES = 4096;

static thread_local std::string last_failure;
static thread_local Status unread_status = SUCCESS;

static Status Fail(Status status, const std::string &why) { return last_failure = why, unread_status = status; }

static bool OnCurrentCard(const void *pointer, size_t bytes) {
  const auto address = uintptr_t(pointer);
  return cards[current_card].AllocationBefore(address).Holds(address, bytes);
}

static Status NotOnCard() { return Fail(INVALID_VALUE, "the range is in no allocation of the current device"); }

EXPORT const char *hipGetErrorString(int) { return last_failure.c_str(); }
EXPORT Status hipGetLastError() { return std::exchange(unread_status, SUCCESS); }
EXPORT Status hipInit(unsigned flags) { return flags ? Fail(INVALID_VALUE, "the flags must be zero") : SUCCESS; }
EXPORT Status hipRuntimeGetVersion(int *version) { return *version = 60300000, SUCCESS; }
EXPORT Status hipGetDevice(int *card) { return *card = current_card, SUCCESS; }

static Status CheckStream(void *stream) {
  return stream == cards[current_card].stream ? SUCCESS : Fail(INVALID_VALUE, "the work is on another stream");
}

EXPORT Status hipStreamSynchronize(void *stream) {
  std::lock_guard lock(mutex);
  return CheckStream(stream);
}

EXPORT Status hipFuncGetAttribute(int *value, int attribute, Function *) {
  enum { LOCAL_BYTES = 3, REGISTERS = 4 };
  *value = 0;
  return attribute == LOCAL_BYTES || attribute == REGISTERS ? SUCCESS : Fail(INVALID_VALUE, "the stand-in lacks this attribute");
}

EXPORT Status hipGetDeviceCount(int *count) {
  std::lock_guard lock(mutex);
  return *count = cards.size(), SUCCESS;
}

EXPORT Status hipSetDevice(int card) {
  std::lock_guard lock(mutex);
  if (size_t(card) >= cards.size()) return Fail(INVALID_DEVICE, "there is no such device");
  return current_card = card, SUCCESS;
}

// `hipDeviceProp_t` before and since ROCm 6.
static Status Describe(char *properties, size_t bytes, size_t architecture_offset, int card) {
  std::lock_guard lock(mutex);
  memset(properties, 0, bytes);
  strcpy(properties, "HIP stand-in");
  strcpy(properties + architecture_offset, cards[card].architecture.c_str());
  return SUCCESS;
}
EXPORT Status hipGetDeviceProperties(char *properties, int card) { return Describe(properties, 792, 396, card); }
EXPORT Status hipGetDevicePropertiesR0600(char *properties, int card) { return Describe(properties, 1472, 1160, card); }

EXPORT Status hipDeviceGetAttribute(int *value, int attribute, int card) {
  std::lock_guard lock(mutex);
  enum { CACHE = 19, THREADS = 56, MULTIPROCESSORS = 63, SHARED = 74, WARP_SIZE = 87, MULTIPROCESSOR_SHARED = 10002 };
  switch (attribute) {
    case CACHE: return *value = cards[card].cache_bytes, SUCCESS;
    case THREADS: return *value = MAX_THREADS, SUCCESS;
    case MULTIPROCESSORS: return *value = cards[card].cache_bytes ? 4 : 110, SUCCESS;
    case SHARED:
    case MULTIPROCESSOR_SHARED: return *value = MAX_SHARED_BYTES, SUCCESS;
    case WARP_SIZE: return *value = cards[card].warp_size, SUCCESS;
    default: return Fail(INVALID_VALUE, "the stand-in lacks this attribute");
  }
}

EXPORT Status hipMalloc(void **pointer, size_t bytes) {
  std::lock_guard lock(mutex);
  Card &card = cards[current_card];
  if (card.Fails(ALLOCATION) || bytes > MEMORY_BYTES - card.allocated_bytes ||
      posix_memalign(pointer, 256, bytes + RED_ZONE_BYTES) != 0) {
    return Fail(OUT_OF_MEMORY, "out of memory");
  }
  memset(*pointer, 0xFF, bytes);  // NaN as a real, and out of range as an index
  card.allocations[uintptr_t(*pointer)] = bytes;
  card.allocated_bytes += bytes;
  return SUCCESS;
}

EXPORT Status hipFree(void *pointer) {
  std::lock_guard lock(mutex);
  Card &card = cards[current_card];
  const auto found = card.allocations.find(uintptr_t(pointer));
  if (found == card.allocations.end()) return NotOnCard();
  card.allocated_bytes -= found->second;
  card.allocations.erase(found);
  free(pointer);
  return SUCCESS;
}

EXPORT Status hipMemcpyAsync(void *to, const void *from, size_t bytes, int direction, void *stream) {
  enum { HOST_TO_DEVICE = 1, DEVICE_TO_HOST = 2 };
  std::lock_guard lock(mutex);
  if (OnCurrentCard(to, bytes) != (direction != DEVICE_TO_HOST)) return NotOnCard();
  if (OnCurrentCard(from, bytes) != (direction != HOST_TO_DEVICE)) return NotOnCard();
  if (direction == DEVICE_TO_HOST && cards[current_card].Fails(DOWNLOAD)) {
    return Fail(LAUNCH_FAILURE, "a failure on request");
  }
  memcpy(to, from, bytes);
  return CheckStream(stream);
}

EXPORT Status hipMemsetAsync(void *to, int value, size_t bytes, void *stream) {
  std::lock_guard lock(mutex);
  if (!OnCurrentCard(to, bytes)) return NotOnCard();
  memset(to, value, bytes);
  return CheckStream(stream);
}

static Range MemoryOf(void *library) {
  link_map *map;
  dlinfo(library, RTLD_DI_LINKMAP, &map);
  Range memory = {map->l_addr, 0};
  const auto measure = [](dl_phdr_info *info, size_t, void *data) {
    Range &memory = *static_cast<Range *>(data);
    for (int i = 0; info->dlpi_addr == memory.start && i < info->dlpi_phnum; i++) {
      const auto &segment = info->dlpi_phdr[i];
      if (segment.p_type == PT_LOAD) memory.bytes = segment.p_vaddr + segment.p_memsz;
    }
    return 0;
  };
  dl_iterate_phdr(measure, &memory);
  return memory;
}

EXPORT Status hipModuleLoadData(Module **module, const char *path) {
  std::lock_guard lock(mutex);
  void *library = dlopen(path, RTLD_NOW | RTLD_LOCAL);
  if (!library) return Fail(INVALID_IMAGE, dlerror());
  const std::string file = strrchr(path, '/') + 1;
  *module = new Module{current_card, library, file.substr(0, file.find('.')), MemoryOf(library), {}};
  cards[current_card].modules++;
  return SUCCESS;
}

EXPORT Status hipModuleUnload(Module *module) {
  std::lock_guard lock(mutex);
  cards[module->card].modules--;
  dlclose(module->library);
  delete module;
  return SUCCESS;
}

EXPORT Status hipModuleGetFunction(Function **function, Module *module, const char *name) {
  std::lock_guard lock(mutex);
  const void *entry = dlsym(module->library, (std::string("standin_entry_") + name).c_str());
  // A kernel that is not `extern "C"` has another name on a real card.
  if (!entry || !dlsym(module->library, name)) return Fail(NOT_FOUND, Format("there is no kernel `%s`", name));
  *function = &module->functions.emplace_back(Function{module, name, static_cast<const Entry *>(entry), {}});
  return SUCCESS;
}

static bool SaveShape(Function &function, unsigned threads, unsigned shared_bytes) {
  const std::string path = compiler::SavedPath(function.module->hash, ".launches");
  if (path.empty()) return true;
  const std::string line = function.name + Format(" %u %u\n", threads, shared_bytes);
  return !function.saved_shapes.insert(line).second || compiler::WriteFile(path, "ae", line);
}

EXPORT Status hipModuleLaunchKernel(Function *function, unsigned blocks, unsigned grid_y, unsigned grid_z,
                                    unsigned threads, unsigned block_y, unsigned block_z, unsigned shared_bytes,
                                    void *stream, void **arguments, void **) {
  std::lock_guard lock(mutex);
  Card &card = cards[current_card];
  const auto fail = [&](Status status, const std::string &why) { return Fail(status, function->name + ": " + why); };
  if (function->module->card != current_card) return fail(INVALID_DEVICE, "its device is not current");
  if (CheckStream(stream)) return INVALID_VALUE;
  if (card.Fails(LAUNCH)) return fail(LAUNCH_FAILURE, "a failure on request");
  if (grid_y != 1 || grid_z != 1 || block_y != 1 || block_z != 1) {
    return fail(INVALID_CONFIGURATION, "the stand-in has only one dimension");
  }
  const unsigned max_threads = std::min(MAX_THREADS, function->entry->max_threads);
  if (blocks == 0 || threads == 0 || threads > max_threads || shared_bytes > MAX_SHARED_BYTES) {
    return fail(INVALID_CONFIGURATION,
                Format("%u blocks of %u threads (at most %u) with %u bytes of shared memory (at most %zu)", blocks,
                       threads, max_threads, shared_bytes, MAX_SHARED_BYTES));
  }
  if (!SaveShape(*function, threads, shared_bytes)) return fail(LAUNCH_FAILURE, "its shape cannot be saved");
  memcheck::Begin(card, function->module->memory, shared_bytes);
  const std::string failure =
      executor::Run(card, *function->entry, blocks, threads, arguments, card.calls[LAUNCH], memcheck::FillSharedWithNaN);
  return failure.empty() ? SUCCESS : fail(LAUNCH_FAILURE, failure);
}

// What tests ask of the stand-in itself.

EXPORT size_t standin_add_card(size_t cache_bytes) {
  std::lock_guard lock(mutex);
  cards.emplace_back().cache_bytes = cache_bytes;
  return cards.size() - 1;
}

// For a card that has not been opened yet.
EXPORT void standin_pose_as(size_t card, const char *architecture) {
  std::lock_guard lock(mutex);
  cards[card].architecture = architecture;
  cards[card].warp_size = strncmp(architecture, "gfx9", 4) == 0 ? 64 : 32;
}

EXPORT void standin_confuse_lanes(size_t card) {
  std::lock_guard lock(mutex);
  cards[card].confuses_lanes = true;
}

EXPORT size_t standin_count(size_t card, size_t call) {
  std::lock_guard lock(mutex);
  return cards[card].calls[call];
}

EXPORT size_t standin_live_resources(size_t card) {
  std::lock_guard lock(mutex);
  return cards[card].allocations.size() + cards[card].modules;
}

EXPORT void standin_fail(size_t card, size_t call, size_t after) {
  std::lock_guard lock(mutex);
  cards[card].failing_call[call] = cards[card].calls[call] + after + 1;
}

EXPORT void standin_allow_only_stream(size_t card, void *stream) {
  std::lock_guard lock(mutex);
  cards[card].stream = stream;
}
