// How the threads of a block wait for each other.

#pragma once

#include "emulator.h"

#include <linux/futex.h>
#include <sys/syscall.h>
#include <unistd.h>

static _Thread_local struct Thread *self;

static void lock(struct Block *block) {
  while (__atomic_test_and_set(&block->lock, __ATOMIC_ACQUIRE))
    syscall(SYS_sched_yield);
}

static void wake(struct Thread *thread) {
  ++thread->block->running;
  __atomic_store_n(&thread->wait, Running, __ATOMIC_RELEASE);
  if (thread != self)
    syscall(SYS_futex, &thread->wait, FUTEX_WAKE_PRIVATE, 1);
}

/// The lanes of `warp` whose state is `wait`. Those past the block have exited.
static uint32_t lanesThat(const struct Thread *warp, enum Wait wait) {
  uint32_t lanes = 0;
  for (uint32_t i = 0; i < WarpSize; ++i) {
    bool exists = warp->rank + i < warp->block->count;
    lanes |= (uint32_t)((exists ? warp[i].wait : Exited) == (int)wait) << i;
  }
  return lanes;
}

/// Wakes each group of lanes that is complete.
static void releaseLanes(struct Thread *warp, enum Wait wait) {
  uint32_t live = ~lanesThat(warp, Exited);
  for (uint32_t left = lanesThat(warp, wait); left;) {
    const struct Thread *first = &warp[__builtin_ctz(left)];
    uint32_t group = 0, values[WarpSize];
    for (int i = 0; i < WarpSize; ++i) {
      bool joins = left >> i & 1 && warp[i].site == first->site &&
                   warp[i].mask == first->mask;
      group |= (uint32_t)joins << i;
      values[i] = joins ? warp[i].value : ~0u;
    }
    left &= ~group;
    if (first->mask & live & ~group)
      continue;
    for (int i = 0; i < WarpSize; ++i) {
      if (!(group >> i & 1))
        continue;
      warp[i].lanes = group;
      // ThreadSanitizer would see a call of `memcpy`.
      __builtin_memcpy_inline(warp[i].values, values, sizeof(values));
      wake(&warp[i]);
    }
  }
}

/// No thread runs, so all that have not exited must be at one barrier.
static void releaseBarrier(struct Block *block) {
  const struct Thread *first = NULL;
  uint32_t votes = 0, voters = 0;
  struct Thread *end = block->threads + block->count;
  for (const struct Thread *thread = block->threads; thread < end; ++thread) {
    if (thread->wait == Exited)
      continue;
    first = first ? first : thread;
    if (thread->wait != AtBarrier)
      FAIL("%s: thread %u waits for lanes of the mask %#x that never come",
           block->kernel->name, thread->rank, thread->mask);
    if (thread->site != first->site)
      FAIL("%s: threads %u and %u wait at different barriers",
           block->kernel->name, first->rank, thread->rank);
    votes += thread->value;
    ++voters;
  }
  for (struct Thread *thread = block->threads; thread < end; ++thread) {
    if (thread->wait == Exited)
      continue;
    thread->votes = votes;
    thread->voters = voters;
    wake(thread);
  }
}

/// Stops this thread until the others that it needs have come too.
static void meet(enum Wait wait, const void *site, uint32_t mask,
                 uint32_t value) {
  struct Block *block = self->block;
  struct Thread *warp = self - self->rank % WarpSize;
  lock(block);
  self->wait = wait;
  self->site = site;
  self->mask = mask;
  self->value = value;
  --block->running;
  releaseLanes(warp, InWarp);
  // Converges as far as a GPU could.
  if (!lanesThat(warp, Running))
    releaseLanes(warp, ForActiveMask);
  if (block->running == 0)
    releaseBarrier(block);
  __atomic_clear(&block->lock, __ATOMIC_RELEASE);
  while (wait != Exited &&
         __atomic_load_n(&self->wait, __ATOMIC_ACQUIRE) != Running)
    syscall(SYS_futex, &self->wait, FUTEX_WAIT_PRIVATE, wait, NULL);
}

static void waitAtBarrier(const void *site, bool vote) {
  void *phase = &self->block->phases[self->barriers++ % 2];
  if (__tsan_release)
    __tsan_release(phase);
  meet(AtBarrier, site, 0, vote);
  if (__tsan_acquire)
    __tsan_acquire(phase);
}
