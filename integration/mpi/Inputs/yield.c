// A rank of Debian's MPICH never yields while it waits, so with more ranks than
// cores each message would take a time slice. This yields in its polling loop.

#define _GNU_SOURCE
#include <dlfcn.h>
#include <sched.h>

unsigned ucp_worker_progress(void *worker) {
  static unsigned (*progress)(void *);
  if (!progress)
    progress = dlsym(RTLD_NEXT, "ucp_worker_progress");
  unsigned events = progress(worker);
  if (events == 0)
    sched_yield();
  return events;
}
