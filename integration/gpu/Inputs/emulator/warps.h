// The intrinsics that involve other threads, as the PTX manual defines them.

#pragma once

#include "threads.h"

#define HERE __builtin_return_address(0)
#define LANE (self->rank % WarpSize)

static struct Dim threadIndex(void) {
  struct Dim size = self->block->size;
  return (struct Dim){self->rank % size.x, self->rank / size.x % size.y,
                      self->rank / size.x / size.y};
}

#define REGISTER(name, value)                                                  \
  INTRINSIC(uint32_t, "read.ptx.sreg." name, void) { return value; }
#define REGISTERS(name, dim)                                                   \
  REGISTER(name ".x", dim.x)                                                   \
  REGISTER(name ".y", dim.y) REGISTER(name ".z", dim.z)
REGISTERS("tid", threadIndex())
REGISTERS("ntid", self->block->size)
REGISTERS("ctaid", self->block->index)
REGISTERS("nctaid", self->block->grid)
REGISTER("warpsize", WarpSize)
REGISTER("laneid", LANE)
REGISTER("lanemask.lt", (1u << LANE) - 1)
REGISTER("dynamic_smem_size", self->block->dynamicBytes)

INTRINSIC(void, "barrier.cta.sync.aligned.all", int id) {
  waitAtBarrier(HERE, false);
}
INTRINSIC(void, "barrier.cta.sync.all", int id) { waitAtBarrier(NULL, false); }

// An `i1` has only its lowest bit defined.
#define COUNTING_BARRIER(name, result)                                         \
  INTRINSIC(uint32_t, "barrier.cta.red." name ".aligned.all", int id,          \
            int vote) {                                                        \
    waitAtBarrier(HERE, vote & 1);                                             \
    return result;                                                             \
  }
COUNTING_BARRIER("popc", self->votes)
COUNTING_BARRIER("and", self->votes == self->voters)
COUNTING_BARRIER("or", self->votes != 0)

/// Lanes may meet at different instructions of one `kind`. This orders no
/// memory.
static void exchange(const char *kind, uint32_t mask, uint32_t value) {
  if (!(mask >> LANE & 1))
    FAIL("%s: thread %u is not in the mask %#x of its %s",
         self->block->kernel->name, self->rank, mask, kind);
  meet(InWarp, kind, mask, value);
}

INTRINSIC(void, "bar.warp.sync", uint32_t mask) {
  if (__tsan_release)
    __tsan_release(self);
  exchange("warp barrier", mask, 0);
  for (uint32_t i = 0; i < WarpSize; ++i)
    if (__tsan_acquire && self->lanes >> i & 1)
      __tsan_acquire(self - LANE + i);
  // No lane may publish later writes before all have acquired.
  exchange("warp barrier", mask, 0);
}

INTRINSIC(uint32_t, "activemask", void) {
  meet(ForActiveMask, HERE, 0, 0);
  return self->lanes;
}

static uint32_t lanesWith(uint32_t value) {
  uint32_t lanes = 0;
  for (int i = 0; i < WarpSize; ++i)
    lanes |= (uint32_t)(self->values[i] == value) << i;
  return lanes & self->lanes;
}

#define VOTE(name, result)                                                     \
  INTRINSIC(uint32_t, "vote." name ".sync", uint32_t mask, int vote) {         \
    exchange("vote", mask, vote & 1);                                          \
    return result;                                                             \
  }
VOTE("ballot", lanesWith(1))
VOTE("all", !lanesWith(0))
VOTE("any", !!lanesWith(1))
VOTE("uni", !lanesWith(0) || !lanesWith(1))

INTRINSIC(uint32_t, "match.any.sync.i32", uint32_t mask, uint32_t value) {
  exchange("match", mask, value);
  return lanesWith(value);
}

enum Mode { Up, Down, Butterfly, Index };

/// The padding puts the flag in a register of its own, as LLVM's `{T, i1}` has.
struct Shuffled {
  uint32_t value;
  uint64_t isValid;
};
struct ShuffledFloat {
  float value;
  uint64_t isValid;
};

/// A lane that takes no part yields poison.
static struct Shuffled shuffle(enum Mode mode, uint32_t mask, uint32_t value,
                               int offset, int bounds) {
  static const char kinds[][12] = {"shfl.up", "shfl.down", "shfl.bfly",
                                   "shfl.idx"};
  exchange(kinds[mode], mask, value);
  int lane = LANE, b = offset & 31, segment = bounds >> 8 & 31;
  int limit = (lane & segment) | (bounds & 31 & ~segment);
  int sources[] = {lane - b, lane + b, lane ^ b,
                   (lane & segment) | (b & ~segment)};
  bool isValid = mode == Up ? sources[mode] >= limit : sources[mode] <= limit;
  return (struct Shuffled){self->values[isValid ? sources[mode] : lane],
                           isValid};
}

static struct ShuffledFloat shuffleFloat(enum Mode mode, uint32_t mask,
                                         float value, int offset, int bounds) {
  union {
    float value;
    uint32_t bits;
  } word = {value};
  struct Shuffled result = shuffle(mode, mask, word.bits, offset, bounds);
  word.bits = result.value;
  return (struct ShuffledFloat){word.value, result.isValid};
}

#define SHUFFLE(Result, name, Type, function, mode, field)                     \
  INTRINSIC(Result, "shfl.sync." name, uint32_t mask, Type value, int offset,  \
            int bounds) {                                                      \
    return function(mode, mask, value, offset, bounds) field;                  \
  }
#define SHUFFLES(name, mode)                                                   \
  SHUFFLE(uint32_t, name ".i32", uint32_t, shuffle, mode, .value)              \
  SHUFFLE(float, name ".f32", float, shuffleFloat, mode, .value)               \
  SHUFFLE(struct Shuffled, name ".i32p", uint32_t, shuffle, mode, )            \
  SHUFFLE(struct ShuffledFloat, name ".f32p", float, shuffleFloat, mode, )
SHUFFLES("up", Up)
SHUFFLES("down", Down)
SHUFFLES("bfly", Butterfly)
SHUFFLES("idx", Index)

// ThreadSanitizer does not instrument atomics on floats, so it is shown one on
// an integer that changes nothing.
#define ATOMIC_ADD(name, Type)                                                 \
  INTRINSIC(Type, "atomic.fadd." name, Type *address, Type value) {            \
    if (__tsan_atomic32_fetch_add)                                             \
      __tsan_atomic32_fetch_add(address, 0, __ATOMIC_RELAXED);                 \
    return __atomic_fetch_add(address, value, __ATOMIC_RELAXED);               \
  }
ATOMIC_ADD("float", float)
ATOMIC_ADD("double", double)

INTRINSIC(bool, "isspacep.local", const char *pointer) {
  return pointer > (char *)__builtin_frame_address(0) && pointer < self->stack;
}

INTRINSIC(void, "membar.cta", void) { __sync_synchronize(); }
INTRINSIC(void, "membar.gl", void) { __sync_synchronize(); }
