// Heap memory that is allocated, reused, resized and freed.
// RUN: %check-c %s

#include "check.h"

#include <math.h>
#include <stdlib.h>

static double reusedScratch(double *x, int n) {
  double *scratch = malloc(n * sizeof(double)), total = 0;
  for (int i = 0; i < n; ++i) {
    for (int j = 0; j < n; ++j)
      scratch[j] = x[j] - 0.5 * x[i];
    for (int j = 0; j < n; ++j)
      total += scratch[j] * scratch[n - 1 - j];
  }
  free(scratch);
  return total;
}

static double freshEachIteration(double *x, int n) {
  double total = 0;
  for (int i = 1; i <= n; ++i) {
    double *sums = calloc(i, sizeof(double));
    for (int j = 0; j < n; ++j)
      sums[j % i] += x[j];
    for (int j = 0; j < i; ++j)
      total += sin(sums[j]);
    free(sums);
  }
  return total;
}

NOINLINE static double *mapped(const double *v, int n) {
  double *result = malloc(n * sizeof(double));
  for (int i = 0; i < n; ++i)
    result[i] = sin(v[i]) + v[i] * v[(i + 1) % n];
  return result;
}
NOINLINE static void release(double *v) { free(v); }

static double handedOver(double *x, int n) {
  double *current = mapped(x, n);
  for (int round = 0; round < n; ++round) {
    double *next = mapped(current, n);
    release(current);
    current = next;
  }
  double result = current[0] * current[n - 1];
  release(current);
  return result;
}

static double grown(double *x, int n) {
  double *values = NULL;
  int capacity = 0;
  for (int i = 0; i < n; ++i) {
    if (i == capacity) {
      capacity = 2 * capacity + 1;
      values = realloc(values, capacity * sizeof(double));
    }
    values[i] = i ? sin(values[i - 1]) + values[i / 2] * x[i] : x[0];
  }
  double result = values[n - 1] * values[1];
  free(values);
  return result;
}

static double shrunk(double *x, int n) {
  double *values = mapped(x, n);
  double last = values[n - 1] * values[n - 2];
  values = realloc(values, 2 * sizeof(double));
  double result = values[0] * values[1] * last;
  free(values);
  return result;
}

static double stackOrHeap(double *x, int n) {
  double small[4];
  double *buffer = n <= 4 ? small : malloc(n * sizeof(double)), total = 0;
  for (int i = 0; i < n; ++i)
    buffer[i] = exp(x[i]);
  for (int i = 0; i < n; ++i)
    total += buffer[i] * buffer[n - 1 - i];
  if (buffer != small)
    free(buffer);
  return total;
}

static double freedIndices(double *x, int n) {
  int *order = malloc(n * sizeof(int));
  for (int i = 0; i < n; ++i)
    order[i] = (3 * i + 1) % n;
  double v = 1;
  for (int i = 0; i < n; ++i)
    v = sin(v) * x[order[i]];
  free(order);
  return v;
}

int main(void) {
  CHECK_DERIVATIVES(reusedScratch, 5);
  CHECK_DERIVATIVES(freshEachIteration, 5);
  CHECK_DERIVATIVES(handedOver, 3);
  CHECK_DERIVATIVES(grown, 9);
  CHECK_DERIVATIVES(shrunk, 5);
  CHECK_DERIVATIVES(stackOrHeap, 3);
  CHECK_DERIVATIVES(stackOrHeap, 6);
  CHECK_DERIVATIVES(freedIndices, 7);
}
