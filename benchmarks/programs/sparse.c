// Richardson's iteration on a matrix in compressed sparse rows, and the
// gradient of the solution's norm in the matrix and the right-hand side.

#include "harness.h"

#include <math.h>

static void multiply(int n, const int *restrict starts,
                     const int *restrict columns, const real *restrict values,
                     const real *restrict x, real *restrict out) {
  for (int row = 0; row < n; ++row) {
    real total = 0;
    for (int k = starts[row]; k < starts[row + 1]; ++k)
      total += values[k] * x[columns[k]];
    out[row] = total;
  }
}

real solutionNorm(int n, int iterations, const int *restrict starts,
                  const int *restrict columns, const real *restrict values,
                  const real *restrict rhs) {
  real *x = NEW_ARRAY(real, n), *product = NEW_ARRAY(real, n);
  for (int i = 0; i < n; ++i)
    x[i] = 0;
  for (int iteration = 0; iteration < iterations; ++iteration) {
    multiply(n, starts, columns, values, x, product);
    for (int i = 0; i < n; ++i)
      x[i] += 0.25 * (rhs[i] - product[i]);
  }
  real total = 0;
  for (int i = 0; i < n; ++i)
    total += x[i] * x[i];
  DELETE_ARRAY(x);
  DELETE_ARRAY(product);
  return sqrt(total);
}

enum { Rows, Iterations };
enum { ShortestRow = 4, LongestRow = 12 };

/// The inputs are the right-hand side and the values. The indices are the
/// starts of the rows and the columns. A row starts with its diagonal entry,
/// which dominates it.
void setUp(struct Problem *p) {
  expectSizes(p, 2, "rows iterations");
  int n = p->sizes[Rows];
  uint64_t random = 1;
  p->indices = (int *)allocate((size_t)n * (LongestRow + 1) + 1, sizeof(int));
  int *starts = p->indices, *columns = starts + n + 1;
  for (int row = 0; row < n; ++row)
    starts[row + 1] =
        starts[row] + (int)uniform(&random, ShortestRow, LongestRow + 1);
  allocateProblem(p, n + starts[n], 1);
  double *values = p->x + n;
  fillUniform(&random, p->x, n, -1, 1);
  for (int row = 0; row < n; ++row) {
    for (int k = starts[row]; k < starts[row + 1]; ++k) {
      int diagonal = k == starts[row];
      columns[k] = diagonal ? row : (int)uniform(&random, 0, n);
      values[k] = diagonal ? 1 : uniform(&random, -1.0 / LongestRow, 0);
    }
  }
}

void objective(const struct Problem *p, const real *x, real *y) {
  int n = p->sizes[Rows];
  *y = solutionNorm(n, p->sizes[Iterations], p->indices, p->indices + n + 1,
                    x + n, x);
}

#ifndef NO_REQUEST
void gradient(struct Problem *p) {
  int n = p->sizes[Rows];
  resetShadows(p);
  __enzyme_autodiff((void *)solutionNorm, enzyme_const, n, enzyme_const,
                    p->sizes[Iterations], enzyme_const, p->indices,
                    enzyme_const, p->indices + n + 1, enzyme_dup, p->x + n,
                    p->dx + n, enzyme_dup, p->x, p->dx);
}
#endif
