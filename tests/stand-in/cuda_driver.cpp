// A libcuda whose one card has any compute capability. It keeps what it is given to load, and runs nothing.

#include <string>

static int capability;
static std::string loaded;

extern "C" {

void standin_set_capability(int number) { capability = number; }
const char *standin_loaded() { return loaded.c_str(); }

int cuModuleLoadData(void **, const char *image) { return loaded = image, 0; }
int cuDriverGetVersion(int *version) { return *version = 99000, 0; }
int cuDeviceGetCount(int *count) { return *count = 1, 0; }
int cuMemAlloc_v2(unsigned long long *address, size_t) { return *address = 256, 0; }

int cuMemAllocHost_v2() {
  enum { OUT_OF_MEMORY = 2 };
  return OUT_OF_MEMORY;
}

// NVRTC asks any driver that it finds for this.
int cuGetExportTable() {
  enum { NOT_SUPPORTED = 801 };
  return NOT_SUPPORTED;
}

int cuDeviceGetAttribute(int *value, int attribute, int) {
  enum { MAJOR = 75, MINOR = 76 };
  return *value = attribute == MAJOR ? capability / 10 : attribute == MINOR ? capability % 10 : 1024, 0;
}

#define SUCCEEDS(name) \
  int name() { return 0; }
SUCCEEDS(cuInit)
SUCCEEDS(cuGetErrorString)
SUCCEEDS(cuDeviceGet)
SUCCEEDS(cuDeviceGetName)
SUCCEEDS(cuDevicePrimaryCtxRetain)
SUCCEEDS(cuDevicePrimaryCtxRelease_v2)
SUCCEEDS(cuCtxPushCurrent_v2)
SUCCEEDS(cuCtxPopCurrent_v2)
SUCCEEDS(cuMemFree_v2)
SUCCEEDS(cuMemFreeHost)
SUCCEEDS(cuMemcpyHtoDAsync_v2)
SUCCEEDS(cuMemcpyDtoHAsync_v2)
SUCCEEDS(cuMemcpyDtoDAsync_v2)
SUCCEEDS(cuMemsetD8Async)
SUCCEEDS(cuStreamSynchronize)
SUCCEEDS(cuModuleUnload)
SUCCEEDS(cuModuleGetFunction)
SUCCEEDS(cuFuncGetAttribute)
SUCCEEDS(cuFuncSetAttribute)
SUCCEEDS(cuLaunchKernel)
}
