// Runs a grid. Blocks run side by side, each on its own copy of the kernel.

#pragma once

#include "memory.h"
#include "threads.h"

#include <pthread.h>

enum { MaxKernels = 4096, MaxCopies = 64, MaxThreads = 2048 };

static struct Kernel kernels[MaxKernels];
static int kernelCount;

INTRINSIC(void, "register.kernel", const char *module, const char *name,
          void (*run)(void **), void (*poisonSharedMemory)(void)) {
  if (kernelCount == MaxKernels)
    FAIL("too many kernels");
  kernels[kernelCount++] =
      (struct Kernel){module, name, run, poisonSharedMemory};
}

static const struct Kernel *findKernel(const struct Kernel *from,
                                       const char *module, const char *name) {
  for (; from < kernels + kernelCount; ++from)
    if (!strcmp(from->module, module) && !strcmp(from->name, name))
      return from;
  return NULL;
}

static void *runThread(void *thread) {
  self = thread;
  self->stack = __builtin_frame_address(0);
  self->block->kernel->run(self->block->arguments);
  meet(Exited, NULL, 0, 0);
  return NULL;
}

static void startBlock(struct Block *block, pthread_t *handles) {
  block->kernel->poisonSharedMemory();
  for (uint32_t i = 0; i < block->count; ++i)
    block->threads[i] = (struct Thread){.block = block, .rank = i};
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  // A thread on a GPU has no more local memory than half of this.
  pthread_attr_setstacksize(&attributes, 1 << 20);
  for (uint32_t i = 0; i < block->count; ++i)
    if (pthread_create(&handles[i], &attributes, runThread, &block->threads[i]))
      FAIL("cannot start a thread");
  pthread_attr_destroy(&attributes);
}

static void launch(const struct Kernel *kernel, struct Dim grid,
                   struct Dim size, size_t dynamicBytes, void **arguments) {
  static struct Block blocks[MaxCopies];
  static pthread_t handles[MaxThreads];
  uint32_t count = size.x * size.y * size.z, total = grid.x * grid.y * grid.z;
  if (!count || count > MaxBlockSize || !total ||
      dynamicBytes > MaxDynamicBytes)
    FAIL("%s: cannot launch %u blocks of %u threads with %zu shared bytes",
         kernel->name, total, count, dynamicBytes);
  openDeviceMemory(true);
  for (uint32_t next = 0; next < total;) {
    uint32_t started = 0;
    for (const struct Kernel *copy = kernel;
         copy && next < total && started + count <= MaxThreads;
         copy = findKernel(copy + 1, copy->module, copy->name)) {
      struct Block *block = &blocks[started / count];
      block->kernel = copy;
      block->arguments = arguments;
      block->grid = grid;
      block->size = size;
      block->index = (struct Dim){next % grid.x, next / grid.x % grid.y,
                                  next / grid.x / grid.y};
      block->count = block->running = count;
      block->dynamicBytes = dynamicBytes;
      startBlock(block, handles + started);
      started += count;
      ++next;
    }
    for (uint32_t i = 0; i < started; ++i)
      pthread_join(handles[i], NULL);
  }
  openDeviceMemory(false);
}
