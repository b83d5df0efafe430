// Assertions, error exits and printing inside a differentiated function.
// RUN: %check-c %s

#include "check.h"

#include <assert.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

static double asserts(double *x, int n) {
  assert(n > 0);
  double p = 1;
  for (int i = 0; i < n; ++i) {
    assert(fabs(x[i]) < 100);
    p *= x[i];
  }
  return p;
}

NOINLINE static double checkedLog(double v) {
  if (v <= 0) {
    fprintf(stderr, "cannot take the logarithm of %g\n", v);
    exit(2);
  }
  return log(v);
}

static double exits(double *x, int n) {
  double *squares = malloc(n * sizeof(double)), total = 0;
  if (!squares)
    abort();
  for (int i = 0; i < n; ++i)
    squares[i] = x[i] * x[i];
  for (int i = 0; i < n; ++i)
    total += checkedLog(squares[i] + squares[0]);
  free(squares);
  return total;
}

static double prints(double *x, int n) {
  char label[32];
  double v = 1;
  for (int i = 0; i < n; ++i) {
    v *= x[i];
    snprintf(label, sizeof(label), "%d: %g", i, x[i]);
    printf("%s, %g at %p\n", label, v, (void *)x);
  }
  puts("done");
  fflush(stdout);
  return v;
}

int main(void) {
  CHECK_DERIVATIVES(asserts, 4);
  CHECK_DERIVATIVES(exits, 4);
  CHECK_DERIVATIVES(prints, 2);
}
