// Device memory. As on a GPU, it starts as garbage and the host cannot touch
// it.

#pragma once

#include "emulator.h"

#include <string.h>
#include <sys/mman.h>

enum { DeviceBytes = 256 << 20, MaxRanges = 4096, Alignment = 256 };

struct Range {
  char *begin;
  size_t size;
};

static char *deviceMemory;
static size_t deviceUsed;
/// All that a kernel may be given.
static struct Range ranges[MaxRanges];
static int rangeCount;

static void openDeviceMemory(bool isOpen) {
  if (!deviceMemory)
    deviceMemory = mmap(NULL, DeviceBytes, PROT_NONE,
                        MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  mprotect(deviceMemory, DeviceBytes, isOpen ? PROT_READ | PROT_WRITE : 0);
}

static void *addRange(void *begin, size_t size) {
  if (rangeCount == MaxRanges)
    FAIL("more than %d buffers", MaxRanges);
  ranges[rangeCount++] = (struct Range){begin, size};
  return begin;
}

static size_t removeRange(void *begin) {
  for (int i = 0; i < rangeCount; ++i) {
    struct Range range = ranges[i];
    if (range.begin == begin) {
      ranges[i] = ranges[--rangeCount];
      return range.size;
    }
  }
  FAIL("%p is freed, but is not a live buffer", begin);
}

static void fill(void *begin, const void *pattern, size_t size, size_t count) {
  openDeviceMemory(true);
  for (size_t i = 0; i < count * size; ++i)
    ((char *)begin)[i] = ((const char *)pattern)[i % size];
  openDeviceMemory(false);
}

static void copy(void *to, const void *from, size_t size) {
  openDeviceMemory(true);
  memmove(to, from, size);
  openDeviceMemory(false);
}

static void *allocate(size_t size, bool isManaged) {
  size_t padded = (size / Alignment + 2) * Alignment;
  if (size > DeviceBytes || deviceUsed + padded > DeviceBytes)
    FAIL("out of device memory");
  openDeviceMemory(false);
  char *begin = isManaged ? aligned_alloc(Alignment, padded)
                          : deviceMemory + (deviceUsed += padded) - padded;
  fill(begin, &(uint8_t){Poison}, 1, padded);
  return addRange(begin, size);
}

/// Never reuses the memory, so that a late read finds poison.
static void release(void *begin) {
  if (begin)
    fill(begin, &(uint8_t){Poison}, 1, removeRange(begin));
}

/// Called on each pointer that a kernel is given.
INTRINSIC(void, "check.argument", const char *pointer) {
  for (int i = 0; i < rangeCount; ++i)
    if ((uintptr_t)pointer - (uintptr_t)ranges[i].begin <= ranges[i].size)
      return;
  if (pointer)
    FAIL("a kernel is given %p, which is not memory of the device", pointer);
}
