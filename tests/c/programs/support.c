// The device and its memory. A GPU's runtime is loaded by name, so the program builds with no GPU software.

#include "support.h"

#include <dlfcn.h>

sample_device *device;
int32_t own_memory = HOST;
void (*stand_in_fail)(size_t, size_t, size_t);
size_t (*stand_in_count)(size_t, size_t);

static void *runtime, *stream;
static int is_cuda;

void check(int holds, const char *text, const char *file, int line) {
  if (holds) return;
  fprintf(stderr, "%s:%d: %s\nthe last error was: %s\n", file, line, text, sample_error_message());
  exit(1);
}

typedef void (*Function)(void);

static Function find(const char *name) {
  Function function;
  void *address = dlsym(runtime, name);
  check(address != NULL, name, __FILE__, __LINE__);
  memcpy(&function, &address, sizeof function);
  return function;
}

#define GPU(name, types, arguments) CHECK(((int(*) types)find(name))arguments == 0)

static void open_cuda(int ordinal) {
  void *context;
  int card;
  CHECK((runtime = dlopen("libcuda.so.1", RTLD_NOW)) != NULL);
  GPU("cuDeviceGet", (int *, int), (&card, ordinal));
  GPU("cuDevicePrimaryCtxRetain", (void **, int), (&context, card));
  GPU("cuCtxSetCurrent", (void *), (context));
  // It does not wait for the default stream, so work that went there would be seen to race.
  GPU("cuStreamCreate", (void **, unsigned), (&stream, 1));
}

static void open_hip(int ordinal) {
  const char *names[] = {"libamdhip64.so.7", "libamdhip64.so.6", "libamdhip64.so.5"};
  for (int i = 0; i < LEN(names) && !runtime; i++) runtime = dlopen(names[i], RTLD_NOW | RTLD_NOLOAD);
  CHECK(runtime != NULL);
  GPU("hipSetDevice", (int), (ordinal));
  GPU("hipStreamCreateWithFlags", (void **, unsigned), (&stream, 1));
}

static void open_stand_in(int ordinal) {
  stream = &stream;
  ((void (*)(size_t, void *))find("standin_allow_only_stream"))(ordinal, stream);
  stand_in_fail = (void (*)(size_t, size_t, size_t))find("standin_fail");
  stand_in_count = (size_t(*)(size_t, size_t))find("standin_count");
}

void open_device(const char *name, const char *stand_in) {
  sample_device *plain;
  int64_t kind;
  // It finds its cache by the path under which it was first loaded.
  if (stand_in) CHECK((runtime = dlopen(stand_in, RTLD_NOW)) != NULL);
  OK(sample_device_create(name, &plain));
  OK(sample_device_get_kind(plain, &kind));
  const char *own_name = kind == SAMPLE_KIND_HIP ? "hip" : kind == SAMPLE_KIND_CUDA ? "cuda" : "cpu";
  CHECK(strstr(name, own_name) || strcmp(name, "auto") == 0);
  if (kind == SAMPLE_KIND_CPU) {
    FAILS(sample_device_create_on_stream(plain, NULL, &device), DEVICE, "stream");
    OK(sample_device_create_deterministic(plain, &device));
  } else {
    is_cuda = kind == SAMPLE_KIND_CUDA;
    own_memory = SAMPLE_MEMORY_DEVICE;
    (is_cuda ? open_cuda : stand_in ? open_stand_in : open_hip)(strchr(name, ':') ? atoi(strchr(name, ':') + 1) : 0);
    FAILS(sample_device_create_on_stream(plain, (void *)2, &device), ARGUMENT, "per-thread");
    OK(sample_device_create_on_stream(plain, stream, &device));
  }
  OK(sample_device_destroy(&plain));
}

void close_device(void) {
  OK(sample_device_synchronize(device));
  OK(sample_device_destroy(&device));
  CHECK(device == NULL);
  if (stand_in_count) CHECK(((size_t(*)(size_t))find("standin_live_resources"))(0) == 0);
}

static void copy(int32_t memory, void *to, const void *from, int64_t len, int direction) {
  const size_t bytes = len * sizeof(double);
  if (memory == HOST) {
    memcpy(to, from, bytes);
  } else if (is_cuda) {
    GPU("cuMemcpyAsync", (void *, const void *, size_t, void *), (to, from, bytes, stream));
    GPU("cuStreamSynchronize", (void *), (stream));
  } else {
    GPU("hipMemcpyAsync", (void *, const void *, size_t, int, void *), (to, from, bytes, direction, stream));
    GPU("hipStreamSynchronize", (void *), (stream));
  }
}

void upload(int32_t memory, double *array, const double *values, int64_t len) { copy(memory, array, values, len, 1); }
void download(int32_t memory, const double *array, double *values, int64_t len) { copy(memory, values, array, len, 2); }

double *allocate(int32_t memory, const double *values, int64_t len) {
  void *array;
  if (memory == HOST) {
    array = malloc(len * sizeof(double));
  } else {
    GPU(is_cuda ? "cuMemAlloc_v2" : "hipMalloc", (void **, size_t), (&array, len * sizeof(double)));
  }
  if (values) upload(memory, array, values, len);
  return array;
}

void release(int32_t memory, double *array) {
  if (memory == HOST) {
    free(array);
  } else {
    GPU(is_cuda ? "cuMemFree_v2" : "hipFree", (void *), (array));
  }
}
