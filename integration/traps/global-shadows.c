// A global's automatic shadow starts each request at zero, and is private to a
// thread and to a level of nesting.
// RUN: %check-c %s -- -pthread

#include "check.h"

#include <pthread.h>

double carried = 2;

/// The old value of the global is a constant, whatever an earlier request did.
static double useThenSet(double x) {
  double result = carried * x;
  carried = x * x;
  return result;
}

static void checkFreshStart(void) {
  for (int i = 0; i < 3; ++i) {
    double old = carried;
    EXPECT(__enzyme_autodiff(useThenSet, opaque(3 + i)), old);
  }
  for (int i = 0; i < 3; ++i) {
    double old = carried;
    EXPECT(__enzyme_fwddiff(useThenSet, opaque(3 + i), 1.0), old);
  }
  EXPECT(carried, 25);
}

double shared;

NOINLINE static void multiplyShared(double factor) { shared *= factor; }
static double inner(double y) {
  multiplyShared(y);
  multiplyShared(y);
  return shared;
}

/// The inner derivative is 2 x^2, and it leaves x^3 in the global.
static double reverseInside(double x) {
  shared = x;
  double slope = __enzyme_autodiff(inner, x);
  return slope + shared;
}
static double forwardInside(double x) {
  shared = x;
  double slope = __enzyme_fwddiff(inner, x, 1.0);
  return slope + shared;
}

enum { Threads = 4, Rounds = 20000 };

/// Each thread uses its own element, so the program has no race.
double slots[Threads];

NOINLINE static void squareSlot(int t) { slots[t] *= slots[t]; }
static double eighthPower(double x, int t) {
  slots[t] = x;
  for (int i = 0; i < 3; ++i)
    squareSlot(t);
  return slots[t];
}

struct Job {
  pthread_t thread;
  int index, wrong;
};

static void *work(void *argument) {
  struct Job *job = argument;
  for (int i = 0; i < Rounds; ++i) {
    job->wrong += __enzyme_autodiff(eighthPower, 2.0, job->index) != 1024;
    job->wrong += __enzyme_fwddiff(eighthPower, 2.0, 1.0, job->index) != 1024;
  }
  return NULL;
}

static void checkThreads(void) {
  struct Job jobs[Threads];
  for (int t = 0; t < Threads; ++t) {
    jobs[t] = (struct Job){.index = t};
    EXPECT(pthread_create(&jobs[t].thread, NULL, work, &jobs[t]), 0);
  }
  for (int t = 0; t < Threads; ++t) {
    pthread_join(jobs[t].thread, NULL);
    EXPECT(jobs[t].wrong, 0);
  }
}

int main(void) {
  checkFreshStart();
  EXPECT_SLOPE(reverseInside, 2, 8 + 12);
  EXPECT_SLOPE(forwardInside, 2, 8 + 12);
  checkThreads();
}
