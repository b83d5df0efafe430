// The functions that lowered host code of the gpu dialect calls, on the CUDA
// driver API. Link with -lcuda. Any failure stops the program.

#include <cuda.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

/// Destructors run after the driver has shut down.
static void check(CUresult result, const char *call) {
  if (result == CUDA_SUCCESS || result == CUDA_ERROR_DEINITIALIZED)
    return;
  const char *reason = NULL;
  if (cuGetErrorString(result, &reason) != CUDA_SUCCESS || !reason)
    reason = "no usable driver";
  fprintf(stderr, "EnzymeMLIR: %s failed with CUDA error %d: %s\n", call,
          (int)result, reason);
  abort();
}
#define CALL(function, ...) check(function(__VA_ARGS__), #function)

static void useDevice(int ordinal) {
  CUdevice device = 0;
  CUcontext context = NULL;
  CALL(cuInit, 0);
  CALL(cuDeviceGet, &device, ordinal);
  CALL(cuDevicePrimaryCtxRetain, &context, device);
  CALL(cuCtxSetCurrent, context);
}

/// A thread that has no context gets the one that CUDA's own runtime would.
static void needContext(void) {
  CUcontext context = NULL;
  if (cuCtxGetCurrent(&context) != CUDA_SUCCESS || !context)
    useDevice(0);
}

CUmodule mgpuModuleLoadJIT(const void *ptx, int level) {
  needContext();
  char log[4096] = "";
  CUjit_option options[] = {CU_JIT_ERROR_LOG_BUFFER,
                            CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES,
                            CU_JIT_OPTIMIZATION_LEVEL};
  void *values[] = {log, (void *)sizeof(log), (void *)(intptr_t)level};
  CUmodule module = NULL;
  CUresult result = cuModuleLoadDataEx(&module, ptx, 3, options, values);
  if (result != CUDA_SUCCESS)
    fprintf(stderr, "%s\n", log);
  check(result, "cuModuleLoadDataEx");
  return module;
}

CUmodule mgpuModuleLoad(const void *image, size_t size) {
  (void)size;
  needContext();
  CUmodule module = NULL;
  CALL(cuModuleLoadData, &module, image);
  return module;
}

void mgpuModuleUnload(CUmodule module) { CALL(cuModuleUnload, module); }

CUfunction mgpuModuleGetFunction(CUmodule module, const char *name) {
  needContext();
  CUfunction kernel = NULL;
  CALL(cuModuleGetFunction, &kernel, module, name);
  return kernel;
}

static void allowSharedBytes(CUfunction kernel, int32_t bytes) {
  if (bytes > 0)
    CALL(cuFuncSetAttribute, kernel,
         CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, bytes);
}

void mgpuLaunchKernel(CUfunction kernel, intptr_t gridX, intptr_t gridY,
                      intptr_t gridZ, intptr_t blockX, intptr_t blockY,
                      intptr_t blockZ, int32_t sharedBytes, CUstream stream,
                      void **arguments, void **extra) {
  allowSharedBytes(kernel, sharedBytes);
  CALL(cuLaunchKernel, kernel, gridX, gridY, gridZ, blockX, blockY, blockZ,
       sharedBytes, stream, arguments, extra);
}

void mgpuLaunchClusterKernel(CUfunction kernel, intptr_t clusterX,
                             intptr_t clusterY, intptr_t clusterZ,
                             intptr_t gridX, intptr_t gridY, intptr_t gridZ,
                             intptr_t blockX, intptr_t blockY, intptr_t blockZ,
                             int32_t sharedBytes, CUstream stream,
                             void **arguments, void **extra) {
  allowSharedBytes(kernel, sharedBytes);
  CUlaunchAttribute cluster = {
      .id = CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION,
      .value.clusterDim = {clusterX, clusterY, clusterZ}};
  CUlaunchConfig config = {gridX,  gridY,       gridZ,  blockX,   blockY,
                           blockZ, sharedBytes, stream, &cluster, 1};
  CALL(cuLaunchKernelEx, &config, kernel, arguments, extra);
}

CUstream mgpuStreamCreate(void) {
  needContext();
  CUstream stream = NULL;
  CALL(cuStreamCreate, &stream, CU_STREAM_DEFAULT);
  return stream;
}

void mgpuStreamDestroy(CUstream stream) { CALL(cuStreamDestroy, stream); }

void mgpuStreamSynchronize(CUstream stream) {
  CALL(cuStreamSynchronize, stream);
}

void mgpuStreamWaitEvent(CUstream stream, CUevent event) {
  CALL(cuStreamWaitEvent, stream, event, 0);
}

CUevent mgpuEventCreate(void) {
  needContext();
  CUevent event = NULL;
  CALL(cuEventCreate, &event, CU_EVENT_DISABLE_TIMING);
  return event;
}

void mgpuEventDestroy(CUevent event) { CALL(cuEventDestroy, event); }

void mgpuEventSynchronize(CUevent event) { CALL(cuEventSynchronize, event); }

void mgpuEventRecord(CUevent event, CUstream stream) {
  CALL(cuEventRecord, event, stream);
}

void *mgpuMemAlloc(uint64_t bytes, CUstream stream, bool isHostShared) {
  (void)stream;
  needContext();
  CUdeviceptr memory = 0;
  if (bytes != 0 && isHostShared)
    CALL(cuMemAllocManaged, &memory, bytes, CU_MEM_ATTACH_GLOBAL);
  else if (bytes != 0)
    CALL(cuMemAlloc, &memory, bytes);
  return (void *)memory;
}

void mgpuMemFree(void *memory, CUstream stream) {
  needContext();
  if (!memory)
    return;
  CALL(cuStreamSynchronize, stream);
  CALL(cuMemFree, (CUdeviceptr)memory);
}

void mgpuMemcpy(void *to, const void *from, size_t bytes, CUstream stream) {
  if (bytes != 0)
    CALL(cuMemcpyAsync, (CUdeviceptr)to, (CUdeviceptr)from, bytes, stream);
}

void mgpuMemset16(void *to, uint16_t value, size_t count, CUstream stream) {
  if (count != 0)
    CALL(cuMemsetD16Async, (CUdeviceptr)to, value, count, stream);
}

void mgpuMemset32(void *to, uint32_t value, size_t count, CUstream stream) {
  if (count != 0)
    CALL(cuMemsetD32Async, (CUdeviceptr)to, value, count, stream);
}

struct Descriptor {
  char *allocated, *aligned;
  int64_t offset;
  /// The sizes, and then the strides.
  int64_t shape[];
};

/// Returns how many bytes the elements lie within, from `*start` on.
static size_t findExtent(int64_t rank, const struct Descriptor *memref,
                         int64_t elementBytes, char **start) {
  int64_t first = memref->offset, last = first;
  for (int64_t axis = 0; axis < rank; ++axis) {
    if (memref->shape[axis] == 0)
      return 0;
    int64_t reach = (memref->shape[axis] - 1) * memref->shape[rank + axis];
    *(reach < 0 ? &first : &last) += reach;
  }
  *start = memref->aligned + first * elementBytes;
  return (last - first + 1) * elementBytes;
}

void mgpuMemHostRegisterMemRef(int64_t rank, const struct Descriptor *memref,
                               int64_t elementBytes) {
  needContext();
  char *start = NULL;
  size_t bytes = findExtent(rank, memref, elementBytes, &start);
  if (bytes != 0)
    CALL(cuMemHostRegister, start, bytes, 0);
}

void mgpuMemHostUnregisterMemRef(int64_t rank, const struct Descriptor *memref,
                                 int64_t elementBytes) {
  needContext();
  char *start = NULL;
  if (findExtent(rank, memref, elementBytes, &start) != 0)
    CALL(cuMemHostUnregister, start);
}
