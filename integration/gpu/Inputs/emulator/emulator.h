// What the parts of the emulator share. They are compiled as one file, and
// never with ThreadSanitizer: their own synchronization must not hide the races
// of a kernel.

#ifndef ENZYMEMLIR_INTEGRATION_GPU_EMULATOR_H
#define ENZYMEMLIR_INTEGRATION_GPU_EMULATOR_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

/// Defines what retarget.py makes of the intrinsic `llvm.nvvm.NAME`.
#define INTRINSIC(Result, name, ...)                                           \
  NAMED(Result, "nvvm." name, __COUNTER__, __VA_ARGS__)
#define NAMED(...) NAMED_AS(__VA_ARGS__)
#define NAMED_AS(Result, symbol, id, ...)                                      \
  Result intrinsic##id(__VA_ARGS__) __asm__(symbol);                           \
  Result intrinsic##id(__VA_ARGS__)

#define FAIL(...)                                                              \
  (fprintf(stderr, "emulator: " __VA_ARGS__), fputc('\n', stderr), _Exit(1))

enum {
  WarpSize = 32,
  MaxBlockSize = 1024,
  MaxDynamicBytes = 48 << 10,
  /// Makes a NaN of every float type.
  Poison = 0xff,
};

struct Dim {
  uint32_t x, y, z;
};

/// One copy of a kernel. Each copy has shared memory of its own, and runs one
/// block at a time.
struct Kernel {
  const char *module, *name;
  void (*run)(void **arguments);
  void (*poisonSharedMemory)(void);
};

enum Wait { Running, AtBarrier, InWarp, ForActiveMask, Exited };

struct Thread {
  struct Block *block;
  uint32_t rank;
  /// An `enum Wait`, and the futex on which the thread sleeps.
  int wait;
  /// What must be the same in the threads that wait together.
  const void *site;
  uint32_t mask, value;
  /// What they all brought to the last meeting.
  uint32_t lanes, values[WarpSize], votes, voters;
  uint32_t barriers;
  /// Where its local memory ends.
  char *stack;
};

struct Block {
  const struct Kernel *kernel;
  void **arguments;
  struct Dim grid, size, index;
  uint32_t count, running, dynamicBytes;
  bool lock;
  /// Addresses by which ThreadSanitizer knows alternate barriers.
  uint64_t phases[2];
  struct Thread threads[MaxBlockSize];
};

void __tsan_acquire(void *) __attribute__((weak));
void __tsan_release(void *) __attribute__((weak));
int __tsan_atomic32_fetch_add(void *, int, int) __attribute__((weak));

#endif // ENZYMEMLIR_INTEGRATION_GPU_EMULATOR_H
