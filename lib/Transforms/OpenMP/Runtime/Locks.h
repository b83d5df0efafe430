// Locks for short waits, and the C library.

#ifndef ENZYMEMLIR_LIB_TRANSFORMS_OPENMP_RUNTIME_LOCKS_H
#define ENZYMEMLIR_LIB_TRANSFORMS_OPENMP_RUNTIME_LOCKS_H

#include <sched.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

/// The compiler turns this into a message and an abort.
_Noreturn void stop(const char *format, ...);

typedef _Atomic(uint8_t) Lock;

/// One round of a wait. The thread that is waited for may need this very core.
static inline void relax(unsigned *rounds) {
  if (++*rounds > 200)
    sched_yield();
}

static inline bool tryLock(Lock *lock) { return atomic_exchange(lock, 1) == 0; }

static inline void awaitFree(Lock *lock) {
  for (unsigned rounds = 0; atomic_load(lock) != 0;)
    relax(&rounds);
}

static inline void acquire(Lock *lock) {
  while (!tryLock(lock))
    awaitFree(lock);
}

static inline void release(Lock *lock) {
  atomic_store_explicit(lock, 0, memory_order_release);
}

#endif // ENZYMEMLIR_LIB_TRANSFORMS_OPENMP_RUNTIME_LOCKS_H
