// BLAS and LAPACK keep copies of what the caller may change.
// REQUIRES: blas
// RUN: %check-c --skip O0 --skip O1 --skip O3 --skip fast-math --skip unplanned --skip unoptimized \
// RUN:   %s -- -llapacke -lopenblas

#include "Inputs/split.h"

#include <cblas.h>
#include <lapacke.h>

static double products(double *x, int n) {
  double y[2];
  cblas_dgemv(CblasRowMajor, CblasNoTrans, 2, 2, 1, x, 2, x + 4, 1, 0, y, 1);
  return cblas_ddot(2, y, 1, x, 1);
}

static double solving(double *x, int n) {
  int pivots[2];
  x[0] += 2;
  LAPACKE_dgesv(LAPACK_COL_MAJOR, 2, 1, x, 2, pivots, x + 4, 2);
  return x[4] * x[5];
}

int main(void) {
  CHECK_SPLIT(products);
  CHECK_SPLIT(solving);
}
