// One untyped helper that serves several types. Inlining tells them apart.
// RUN: %check-c --skip unoptimized %s

#include "check.h"

#include <string.h>

NOINLINE static void copyAnything(void *to, const void *from, size_t bytes) {
  memcpy(to, from, bytes);
}

static double oneHelperForAllTypes(double *x, int n) {
  double values[4], total = 0;
  float weights[4] = {1, 2, 3, n}, weightsAgain[4];
  int order[4] = {3, 2, 1, n - 4}, orderAgain[4];
  copyAnything(values, x, n * sizeof(double));
  copyAnything(weightsAgain, weights, n * sizeof(float));
  copyAnything(orderAgain, order, n * sizeof(int));
  for (int i = 0; i < n; ++i)
    total += values[orderAgain[i]] * weightsAgain[i];
  return total;
}

int main(void) { CHECK_DERIVATIVES(oneHelperForAllTypes, 4); }
