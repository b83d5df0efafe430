// The constructs that order threads.
// RUN: %check-openmp %s O0,O1,O2

#include "check.h"

#include <math.h>
#include <omp.h>
#include <pthread.h>

enum { N = 12 };

static double blocks(double *x, int n) {
  double a, b, c, d, sum = 0;
#pragma omp parallel reduction(+ : sum)
  {
    double own, pair[2];
#pragma omp single
    a = x[0] * x[1];
#pragma omp master
    b = sin(a);
#pragma omp barrier
#pragma omp sections
    {
#pragma omp section
      c = a * b;
#pragma omp section
      d = b * x[2];
    }
#pragma omp single copyprivate(own, pair)
    {
      own = c * d;
      pair[0] = c;
      pair[1] = own * x[3];
    }
#pragma omp for
    for (int i = 0; i < n; ++i)
      sum += own * pair[i % 2] * x[i];
  }
  return sum;
}

static double ordered(double *x, int n) {
  double state = 1;
#pragma omp parallel for ordered schedule(dynamic)
  for (int i = 0; i < n; ++i) {
    double term = x[i] * x[0];
#pragma omp ordered
    state = sin(state) * term + 1;
  }
#pragma omp parallel for ordered(1) schedule(static, 1)
  for (int i = 1; i < n; ++i) {
#pragma omp ordered depend(sink : i - 1)
    x[i] *= cos(x[i - 1]);
#pragma omp ordered depend(source)
  }
  return state;
}

static double atomicSums(double *x, int n) {
  double bins[3] = {x[0]}, total = 0;
#pragma omp parallel for schedule(dynamic)
  for (int i = 0; i < n; ++i) {
#pragma omp atomic
    bins[i % 3] += x[i] * x[1];
#pragma omp atomic
    total -= sin(x[i]);
  }
  return bins[0] * bins[1] + bins[2] * total;
}

/// One thread hands a value to the others through a flag.
static double flag(double *x, int n) {
  double message, sum = 0;
  int isSent = 0;
#pragma omp parallel
  {
    if (omp_get_thread_num() == 0) {
      message = x[0] * x[1];
#pragma omp atomic write seq_cst
      isSent = 1;
    }
    for (int seen = 0; !seen; sched_yield()) {
#pragma omp atomic read seq_cst
      seen = isSent;
    }
#pragma omp for reduction(+ : sum) nowait
    for (int i = 0; i < n; ++i)
      sum += x[i] * message;
  }
  return sum;
}

static double kept, keptArray[2];
#pragma omp threadprivate(kept, keptArray)

static double threadPrivate(double *x, int n) {
  double sum = 0;
  kept = x[0] * x[1];
#pragma omp parallel copyin(kept)
  {
    keptArray[1] = 0;
#pragma omp for
    for (int i = 0; i < n; ++i)
      keptArray[1] += sin(kept * x[i]);
  }
#pragma omp parallel reduction(+ : sum)
  sum += keptArray[1] * kept;
  return sum * kept;
}

/// The order in which the latest run has applied its updates.
static int sequence[N], position;

static double update(double state, const double *x, int i) {
  return sin(state) * x[i] + state * x[0];
}

/// The result depends on an order that differs from run to run.
static double locked(double *x, int kind) {
  static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
  double state = x[1];
  omp_lock_t lock;
  omp_init_lock(&lock);
  position = 0;
#pragma omp parallel for schedule(dynamic)
  for (int i = 0; i < N; ++i) {
    sched_yield();
    if (kind == 0) {
#pragma omp critical
      state = update(state, x, sequence[position++] = i);
    } else if (kind == 1) {
      omp_set_lock(&lock);
      state = update(state, x, sequence[position++] = i);
      omp_unset_lock(&lock);
    } else {
      pthread_mutex_lock(&mutex);
      state = update(state, x, sequence[position++] = i);
      pthread_mutex_unlock(&mutex);
    }
  }
  omp_destroy_lock(&lock);
  return state;
}

static double inSequence(double *x) {
  double state = x[1];
  for (int i = 0; i < N; ++i)
    state = update(state, x, sequence[i]);
  return state;
}

static void checkLocks(void) {
  for (int run = 0; run < 30; ++run) {
    double x[N], dx[N] = {0}, expected[N] = {0}, direction[N], slope = 0;
    for (int i = 0; i < N; ++i)
      direction[i] = x[i] = 0.3 + 0.05 * i;
    __enzyme_autodiff(locked, x, dx, run % 3);
    __enzyme_autodiff(inSequence, x, expected);
    for (int i = 0; i < N; ++i)
      EXPECT(dx[i], expected[i]);
    slope = __enzyme_fwddiff(locked, x, direction, run % 3);
    EXPECT(slope, __enzyme_fwddiff(inSequence, x, direction));
  }
}

int main(void) {
  CHECK_DERIVATIVES(blocks, N);
  CHECK_DERIVATIVES(ordered, N);
  CHECK_DERIVATIVES(atomicSums, N);
  CHECK_DERIVATIVES(flag, N);
  CHECK_DERIVATIVES(threadPrivate, N);
  checkLocks();
}
