// What host code calls: MLIR's GPU runtime and CUDA's. All of it is
// synchronous.

#pragma once

#include "launch.h"

static const struct Kernel *requireKernel(const char *module,
                                          const char *name) {
  const struct Kernel *kernel = findKernel(kernels, module, name);
  if (!kernel)
    FAIL("there is no kernel %s", name);
  return kernel;
}

// The image of a module is its name.
const void *mgpuModuleLoad(const char *image, size_t size) { return image; }
const void *mgpuModuleLoadJIT(const char *image, int level) { return image; }
void mgpuModuleUnload(void *module) {}
const void *mgpuModuleGetFunction(const char *module, const char *name) {
  return requireKernel(module, name);
}

void mgpuLaunchKernel(const struct Kernel *kernel, intptr_t gx, intptr_t gy,
                      intptr_t gz, intptr_t bx, intptr_t by, intptr_t bz,
                      int32_t bytes, void *stream, void **arguments) {
  launch(kernel, (struct Dim){gx, gy, gz}, (struct Dim){bx, by, bz}, bytes,
         arguments);
}

void *mgpuStreamCreate(void) { return NULL; }
void mgpuStreamDestroy(void *stream) {}
void mgpuStreamSynchronize(void *stream) {}
void mgpuStreamWaitEvent(void *stream, void *event) {}
void *mgpuEventCreate(void) { return NULL; }
void mgpuEventDestroy(void *event) {}
void mgpuEventSynchronize(void *event) {}
void mgpuEventRecord(void *event, void *stream) {}

void *mgpuMemAlloc(uint64_t size, void *stream, bool isManaged) {
  return allocate(size, isManaged);
}
void mgpuMemFree(void *pointer, void *stream) { release(pointer); }
void mgpuMemcpy(void *to, void *from, size_t size, void *stream) {
  copy(to, from, size);
}
void mgpuMemset32(void *to, uint32_t value, size_t count, void *stream) {
  fill(to, &value, sizeof(value), count);
}
void mgpuMemset16(void *to, uint16_t value, size_t count, void *stream) {
  fill(to, &value, sizeof(value), count);
}

struct MemRef {
  char *allocated, *data;
  int64_t offset, sizes[];
};

void mgpuMemHostRegisterMemRef(int64_t rank, struct MemRef *memref,
                               int64_t elementSize) {
  int64_t count = 1;
  for (int64_t i = 0; i < rank; ++i)
    count *= memref->sizes[i];
  addRange(memref->data + memref->offset * elementSize, count * elementSize);
}
void mgpuMemHostUnregisterMemRef(int64_t rank, struct MemRef *memref,
                                 int64_t elementSize) {
  removeRange(memref->data + memref->offset * elementSize);
}

static const void *stubs[MaxKernels];
static struct Configuration {
  struct Dim grid, size;
  size_t bytes;
  void *stream;
} configuration;

void *__cudaRegisterFatBinary(void *image) { return image; }
void __cudaRegisterFatBinaryEnd(void *image) {}
void __cudaUnregisterFatBinary(void *image) {}
void __cudaRegisterVar(void) {}

int __cudaRegisterFunction(void *image, const void *stub, const char *name) {
  stubs[requireKernel("cuda", name) - kernels] = stub;
  return 0;
}

int __cudaPushCallConfiguration(struct Dim grid, struct Dim size, size_t bytes,
                                void *stream) {
  configuration = (struct Configuration){grid, size, bytes, stream};
  return 0;
}

int __cudaPopCallConfiguration(struct Dim *grid, struct Dim *size,
                               size_t *bytes, void **stream) {
  *grid = configuration.grid;
  *size = configuration.size;
  *bytes = configuration.bytes;
  *stream = configuration.stream;
  return 0;
}

int cudaLaunchKernel(const void *stub, struct Dim grid, struct Dim size,
                     void **arguments, size_t bytes, void *stream) {
  for (int i = 0; i < kernelCount; ++i)
    if (stubs[i] == stub)
      return launch(&kernels[i], grid, size, bytes, arguments), 0;
  FAIL("%p is not a kernel", stub);
}

int cudaMalloc(void **pointer, size_t size) {
  *pointer = allocate(size, false);
  return 0;
}
int cudaMallocManaged(void **pointer, size_t size, unsigned flags) {
  *pointer = allocate(size, true);
  return 0;
}
int cudaFree(void *pointer) { return release(pointer), 0; }
int cudaMemcpy(void *to, const void *from, size_t size, int kind) {
  return copy(to, from, size), 0;
}
int cudaMemset(void *to, int value, size_t size) {
  return fill(to, &(uint8_t){value}, 1, size), 0;
}
int cudaDeviceSynchronize(void) { return 0; }
int cudaEventCreate(void **event) { return 0; }
int cudaEventRecord(void *event, void *stream) { return 0; }
int cudaEventElapsedTime(float *time, void *begin, void *end) {
  FAIL("only a GPU can time a kernel");
}
int cudaGetLastError(void) { return 0; }
const char *cudaGetErrorString(int error) { return "no error"; }

/// Shows the format only.
INTRINSIC(int, "vprintf", const char *format, void *arguments) {
  return fputs(format, stderr);
}
INTRINSIC(void, "__assertfail", const char *message, const char *file,
          int line) {
  FAIL("%s:%d: %s", file, line, message);
}
