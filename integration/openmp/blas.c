// The adjoints of BLAS and of a custom rule add to shadows that all threads
// share, beside ordinary sums.
// REQUIRES: blas
// RUN: %check-openmp %s O2,tsan -- -lopenblas

#include "check.h"

#include <cblas.h>

enum { N = 12 };

NOINLINE static double first(const double *x) { return x[0] * x[0]; }

static void reverseFirst(const double *x, double *dx, double seed, void *tape) {
  dx[0] += 2 * x[0] * seed;
}

static struct Result {
  void *tape;
  double value;
} forwardFirst(const double *x, double *dx) {
  return (struct Result){0, first(x)};
}

void *__enzyme_register_gradient_first[] = {first, forwardFirst, reverseFirst};

static double products(double *x, int n) {
  double total = 0;
#pragma omp parallel for reduction(+ : total) schedule(static, 1)
  for (int i = 0; i < 4 * n; ++i)
    total += cblas_ddot(n / 2, x, 1, x + i % (n / 2), 1) * x[1] + first(x);
  return total;
}

int main(void) { CHECK_DERIVATIVES(products, N); }
