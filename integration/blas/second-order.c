// A derivative of BLAS or LAPACK is made of calls that have derivatives too.
// REQUIRES: blas
// RUN: %check-c --skip O1 --skip O2 --skip O3 --skip fast-math --skip unplanned \
// RUN:   --skip asan --skip unoptimized %s -- -llapack -lopenblas
#include "check.h"

#include <cblas.h>
#include <lapack.h>
#include <math.h>
#include <string.h>

static const double direction[] = {1, -2, 3, 0.5, 4, -1};

static double products(double *x, int n) {
  double c[4] = {1, 2, 3, 4};
  for (int i = 0; i < 2; ++i)
    cblas_dgemm(CblasRowMajor, CblasNoTrans, CblasTrans, 2, 2, 3, x[0], x, 3, x,
                3, x[1], c, 2);
  return cblas_dnrm2(4, c, 1) + cblas_ddot(n, x, 1, x, -1);
}

static double solution(double *x, int n) {
  double a[4], b[] = {x[4], x[n - 1]};
  int size = 2, one = 1, pivots[2], info;
  memcpy(a, x, sizeof a);
  LAPACK_dgesv(&size, &one, a, &size, pivots, b, &size, &info);
  return b[0] * b[1] + a[3];
}

#define SLOPES(f)                                                              \
  static double f##Reverse(double *x, int n) {                                 \
    double dx[6] = {0};                                                        \
    __enzyme_autodiff(f, x, dx, n);                                            \
    return cblas_ddot(6, dx, 1, direction, 1);                                 \
  }                                                                            \
  static double f##Forward(double *x, int n) {                                 \
    double dx[6];                                                              \
    memcpy(dx, direction, sizeof dx);                                          \
    return __enzyme_fwddiff(f, x, dx, n);                                      \
  }

SLOPES(products)
SLOPES(solution)

int main(void) {
  CHECK_DERIVATIVES(productsReverse, 6);
  CHECK_DERIVATIVES(productsForward, 6);
  CHECK_DERIVATIVES_AT(solutionReverse, 1, 3, 2, -1, 0.5, 2);
  CHECK_DERIVATIVES_AT(solutionForward, 1, 3, 2, -1, 0.5, 2);
}
