// The log-determinant of a positive definite matrix by an in-place Cholesky
// factorization, and its gradient in the lower triangle.

#include "harness.h"

#include <math.h>

static real dot(int n, const real *a, const real *b) {
  real total = 0;
  for (int i = 0; i < n; ++i)
    total += a[i] * b[i];
  return total;
}

/// Overwrites the lower triangle with its factor, row by row.
static void factorize(int n, real *a) {
  for (int i = 0; i < n; ++i) {
    real *row = &a[i * n];
    for (int j = 0; j < i; ++j)
      row[j] = (row[j] - dot(j, row, &a[j * n])) / a[j * n + j];
    row[i] = sqrt(row[i] - dot(i, row, row));
  }
}

real logDeterminant(int n, real *a) {
  factorize(n, a);
  real total = 0;
  for (int i = 0; i < n; ++i)
    total += log(a[i * n + i]);
  return 2 * total;
}

void setUp(struct Problem *p) {
  expectSizes(p, 1, "rows");
  size_t n = p->sizes[0];
  uint64_t random = 1;
  allocateProblem(p, n * n, 1);
  for (size_t i = 0; i < n; ++i) {
    for (size_t j = 0; j < i; ++j)
      p->x[i * n + j] = p->x[j * n + i] = uniform(&random, -1, 1);
    // The eigenvalues of the rest are within about 1.2 sqrt(n) of zero.
    p->x[i * n + i] = 2 * sqrt(n) + uniform(&random, 0, 1);
  }
}

void objective(const struct Problem *p, const real *x, real *y) {
  real *a = copyOf(x, p->inputs);
  *y = logDeterminant(p->sizes[0], a);
  DELETE_ARRAY(a);
}

#ifndef NO_REQUEST
void gradient(struct Problem *p) {
  double *a = copyOf(p->x, p->inputs);
  resetShadows(p);
  __enzyme_autodiff((void *)logDeterminant, enzyme_const, p->sizes[0],
                    enzyme_dup, a, p->dx);
  free(a);
}
#endif
