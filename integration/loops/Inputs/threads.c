// The part of an OpenMP runtime that a parallel loop needs, on plain threads.
// ThreadSanitizer cannot see how the real one synchronizes. Here it reports any
// two iterations of different threads that meet, whatever their timing.

#include <pthread.h>
#include <stdarg.h>
#include <stdint.h>

enum { threadCount = 3 };

typedef void Task(int32_t *thread, int32_t *bound, void *captures);

struct Team {
  Task *task;
  void *captures;
  pthread_mutex_t reduction;
};

struct Member {
  struct Team *team;
  int32_t number;
};

static _Thread_local struct Member self;

static void *work(void *member) {
  self = *(struct Member *)member;
  self.team->task(&self.number, &self.number, self.team->captures);
  return 0;
}

void __kmpc_fork_call(void *where, int32_t count, Task *task, ...) {
  struct Team team = {task, 0, PTHREAD_MUTEX_INITIALIZER};
  va_list arguments;
  va_start(arguments, task);
  team.captures = count ? va_arg(arguments, void *) : 0;
  va_end(arguments);
  struct Member members[threadCount];
  pthread_t threads[threadCount];
  for (int i = 0; i < threadCount; ++i) {
    members[i] = (struct Member){&team, i};
    pthread_create(&threads[i], 0, work, &members[i]);
  }
  for (int i = 0; i < threadCount; ++i)
    pthread_join(threads[i], 0);
}

int32_t __kmpc_global_thread_num(void *where) { return self.number; }

/// Narrows the inclusive range to this thread's share.
void __kmpc_for_static_init_8u(void *where, int32_t thread, int32_t schedule,
                               int32_t *isLast, uint64_t *first, uint64_t *last,
                               int64_t *stride, int64_t step, int64_t chunk) {
  uint64_t start = *first, count = *last + 1 - start;
  *first = start + count * self.number / threadCount;
  *last = start + count * (self.number + 1) / threadCount - 1;
}

void __kmpc_for_static_fini(void *where, int32_t thread) {}

/// Each team runs one loop, and is then joined.
void __kmpc_barrier(void *where, int32_t thread) {}

/// Has each thread combine its own part, under a lock.
int32_t __kmpc_reduce(void *where, int32_t thread, int32_t count, int64_t bytes,
                      void *parts, void *combine, void *lock) {
  pthread_mutex_lock(&self.team->reduction);
  return 1;
}

void __kmpc_end_reduce(void *where, int32_t thread, void *lock) {
  pthread_mutex_unlock(&self.team->reduction);
}
