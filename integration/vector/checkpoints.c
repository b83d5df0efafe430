// RUN: %check-c --skip O1 --skip O3 --skip fast-math %s -- -DCHECK_VECTOR

#include "check.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

void __enzyme_checkpoint(size_t snapshots) {}

static double last;

static double scratch(double *x, int n) {
  double total = last = 0;
  for (int step = 0; step < 12; ++step) {
    __enzyme_checkpoint(2);
    double *next = malloc(n * sizeof(double));
    for (int i = 0; i < n; ++i)
      next[i] = 0.9 * x[i] + 0.1 * sin(x[(i + 1) % n] + last);
    memcpy(x, next, n * sizeof(double));
    free(next);
    total += last = 0.1 * x[0] * x[1];
  }
  return total;
}

static double swapped(double *x, int n) {
  double other[4], *from = x, *to = other;
  for (int step = 0; step < 9; ++step) {
    __enzyme_checkpoint(3);
    for (int i = 0; i < n; ++i)
      to[i] = sin(from[i]) + 0.1 * from[(i + 1) % n];
    double *old = from;
    from = to;
    to = old;
  }
  return from[0] * from[1];
}

int main(void) {
  CHECK_DERIVATIVES(scratch, 4);
  CHECK_DERIVATIVES(swapped, 4);
}
