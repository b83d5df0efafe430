// Global and static memory.
// RUN: %check-c %s

#include "check.h"

#include <math.h>

double factor = 1.5;
static double scratch[8];
static struct {
  int count;
  double total;
} summary;
static const double *current;
static _Thread_local double perThread;

static double readsParameter(double *x, int n) { return factor * x[0] * x[1]; }

static double changesParameter(double *x, int n) {
  double total = 0;
  for (int i = 0; i < n; ++i) {
    total += sin(factor * x[i]);
    factor += 1;
  }
  factor -= n;
  return total;
}

NOINLINE static void fill(const double *x, int n) {
  for (int i = 0; i < n; ++i)
    scratch[i] = x[i] * x[0];
}
static double throughScratch(double *x, int n) {
  fill(x, n);
  double first = scratch[1] * scratch[n - 1];
  fill(x + 1, n - 1);
  return first * scratch[1];
}

NOINLINE static void record(double value) {
  ++summary.count;
  summary.total += value * summary.count;
}
static double throughStruct(double *x, int n) {
  summary.count = 0;
  summary.total = 0;
  for (int i = 0; i < n; ++i)
    record(x[i] * x[i]);
  return summary.total / summary.count;
}

NOINLINE static double next(void) { return *current++; }
static double throughPointer(double *x, int n) {
  current = x;
  double p = 1;
  for (int i = 0; i < n; ++i)
    p *= next();
  return p;
}

NOINLINE static void squarePerThread(void) { perThread *= perThread; }
static double throughThreadLocal(double *x, int n) {
  perThread = x[0] + x[1];
  squarePerThread();
  return perThread * x[0];
}

int main(void) {
  CHECK_DERIVATIVES(readsParameter, 2);
  CHECK_DERIVATIVES(changesParameter, 4);
  CHECK_DERIVATIVES(throughScratch, 5);
  CHECK_DERIVATIVES(throughStruct, 4);
  EXPECT(summary.count, 4);
  CHECK_DERIVATIVES(throughPointer, 4);
  CHECK_DERIVATIVES(throughThreadLocal, 2);
}
