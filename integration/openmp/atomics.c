// Atomic updates whose order matters. They have a file of their own, since one
// of them has all the others of its module recorded too.
// RUN: %check-openmp %s O0,O2 -- -fopenmp-version=51

#include "check.h"

enum { N = 12 };

static double updates(double *x, int n) {
  double product = x[0], most = -9, total = 0, squares = 0, written;
  int next = 0;
#pragma omp parallel reduction(+ : squares)
  for (;;) {
    int i;
    double before;
#pragma omp atomic capture
    i = next++;
    if (i >= n)
      break;
#pragma omp atomic
    product *= x[i];
#pragma omp atomic compare
    most = most < x[i] ? x[i] : most;
    // In any order, these terms come to the square of the total.
#pragma omp atomic capture
    {
      before = total;
      total += x[i];
    }
    squares += (2 * before + x[i]) * x[i];
    if (i == 3) {
#pragma omp atomic write
      written = x[i] * x[0];
    }
  }
  return product + most * squares + written * total;
}

/// A factor of one leaves the value as it was, but not its derivative.
static double product(double *x, int n) {
  double result = 1;
#pragma omp parallel for schedule(static, 1)
  for (int i = 0; i < n; ++i) {
#pragma omp atomic
    result *= x[i];
  }
  return result;
}

int main(void) {
  CHECK_DERIVATIVES(updates, N);
  CHECK_DERIVATIVES_AT(product, 1, 1, 2, 1, 1, 1, 0.5, 1);
}
