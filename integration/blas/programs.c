// BLAS and LAPACK in the midst of other code, with options that are constants.
// REQUIRES: blas
// RUN: %check-c --skip O1 --skip O2 --skip O3 --skip unplanned \
// RUN:   %s -- -llapacke -lopenblas
#include "check.h"

#include <cblas.h>
#include <lapacke.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

static const double weights[] = {1, -2, 3, 0.5, 4, -1, 2, 1, -3};

static double sameArrayTwice(double *x, int n) {
  double square[9];
  cblas_dgemm(CblasRowMajor, CblasNoTrans, CblasTrans, 3, 3, 3, x[0], x, 3, x,
              3, 0, square, 3);
  cblas_daxpy(n, square[1], x, 1, x, 1);
  return cblas_ddot(n, x, 1, x, 1) + cblas_ddot(n, square, -1, weights, 1);
}

static double broadcast(double *x, int n) {
  cblas_daxpy(n - 1, x[0], x, 0, x + 1, 1);
  cblas_dcopy(2, x + 5, 0, x + 1, 2);
  return cblas_ddot(n, x + 2, 0, x, 1);
}

static double constantsIntoActive(double *x, int n) {
  double before = x[0] * x[4] * x[7];
  cblas_dcopy(2, weights, 1, x, 1);
  cblas_dgemv(CblasColMajor, CblasNoTrans, 3, 3, 1, weights, 3, weights, 1, 0,
              x + 3, 1);
  return before * cblas_dnrm2(n, x, 1);
}

NOINLINE static void layer(const double *w, double *state) {
  double *next = malloc(3 * sizeof(double));
  double input[3];
  memcpy(input, state, sizeof input);
  cblas_dgemv(CblasRowMajor, CblasNoTrans, 3, 3, 0.5, w, 3, input, 1, 0, next,
              1);
  for (int i = 0; i < 3; ++i)
    state[i] = tanh(next[i]);
  free(next);
}

/// The callee's matrix is active only every other time.
static double recurrent(double *x, int n) {
  double state[] = {x[0], 1, -1};
  for (int i = 0; i < n - 4; ++i)
    layer(i % 2 ? weights : x, state);
  return cblas_dasum(3, state, 1);
}

/// The matrix changes in only one of the iterations.
static double iterated(double *x, int n) {
  for (int i = 0; i < n; ++i) {
    cblas_dgemv(CblasColMajor, CblasTrans, 2, 2, 1, x, 2, x + 4 + i % 2 * 2, 1,
                0.5, x + 6 - i % 2 * 2, 1);
    if (i == 3)
      x[1] *= x[8];
  }
  return x[4];
}

static double scratch[9];

static double throughGlobal(double *x, int n) {
  double sum = 0;
  for (int i = 0; i < 3; ++i) {
    cblas_dcopy(n, x, 1, scratch, 1);
    cblas_dscal(n, x[i], scratch, 1);
    sum += cblas_ddot(n, scratch, 1, x, -1);
  }
  return sum;
}

/// Only BLAS says what these bytes are.
static double onlyCopied(double *x, int n) {
  void *kept = malloc(n * sizeof(double));
  memcpy(kept, x, n * sizeof(double));
  cblas_dscal(n, 2, kept, 1);
  memcpy(x, kept, (n - 1) * sizeof(double));
  free(kept);
  return 0;
}

static double gaussianProcess(double *x, int n) {
  double kernel[9], solved[3];
  cblas_dsyrk(CblasRowMajor, CblasLower, CblasNoTrans, 3, 2, 1, x, 2, 0, kernel,
              3);
  for (int i = 0; i < 3; ++i)
    kernel[4 * i] += 1;
  if (LAPACKE_dpotrf_work(LAPACK_ROW_MAJOR, 'L', 3, kernel, 3))
    abort();
  memcpy(solved, x + n - 3, sizeof solved);
  LAPACKE_dpotrs_work(LAPACK_ROW_MAJOR, 'L', 3, 1, kernel, 3, solved, 1);
  return cblas_ddot(3, solved, 1, x + n - 3, 1) +
         2 * log(kernel[0] * kernel[4] * kernel[8]);
}

/// Fails until enough has been added to the diagonal.
static double retried(double *x, int n) {
  double factor[9];
  int info, size = 3;
  double jitter = -6;
  do {
    memcpy(factor, x, n * sizeof(double));
    jitter += 4;
    for (int i = 0; i < 3; ++i)
      factor[4 * i] += jitter;
    LAPACK_dpotrf("U", &size, factor, &size, &info);
  } while (info != 0);
  return factor[8];
}

/// The matrix is singular, so the right-hand side stays.
static double unsolved(double *x, int n) {
  double a[] = {0, 0, x[0], x[1]};
  int pivots[2];
  int info = LAPACKE_dgesv(LAPACK_COL_MAJOR, 2, 1, a, 2, pivots, x + 2, 2);
  return info * x[0] * x[n - 1];
}

static double determinant(double *x, int n) {
  double a[4], b[] = {1, 1};
  int pivots[2];
  memcpy(a, x, n * sizeof(double));
  LAPACKE_dgesv(LAPACK_COL_MAJOR, 2, 1, a, 2, pivots, b, 2);
  return (pivots[0] == 1 ? 1 : -1) * a[0] * a[3];
}

/// Routines without a derivative, on constants or for an index.
static double amidInactiveCalls(double *x, int n) {
  double u[] = {1, 2}, v[] = {3, 4};
  cblas_dcopy(n, x, 1, scratch, 1);
  cblas_drot(2, u, 1, v, 1, 0.6, 0.8);
  double norm = LAPACKE_dlange(LAPACK_COL_MAJOR, 'F', 3, 3, weights, 3);
  return norm * cblas_ddot(2, u, 1, scratch, 1) * x[cblas_idamax(n, x, 1)];
}

static double normAt(double t) {
  double v[] = {t, 2 * t};
  return cblas_dnrm2(2, v, 1) + t;
}

static double untakenBranch(double t) {
  double v[] = {t, opaque(1e308) * 10};
  double huge = cblas_ddot(2, v, 1, v, 1);
  return t > 0 ? 3 * t : huge;
}

static void product(double beta, const double *a, double *c) {
  cblas_dgemm(CblasColMajor, CblasNoTrans, CblasNoTrans, 1, 2, 1, 2, a, 1,
              weights, 1, beta, c, 2);
}

/// With beta = 0, neither the output nor its tangent is read, nor any padding.
static void checkUnsetOutput(void) {
  double a = 3, da = 0, c[3], dc[] = {1, 7, 10};
  int nanByte = opaqueInt(0xff);
  memset(c, nanByte, sizeof c);
  EXPECT(__enzyme_autodiff(product, 0.0, &a, &da, c, dc), 0);
  EXPECT(da, 2 - 40);
  EXPECT(dc[0] + dc[1] + dc[2], 7);
  memset(c, nanByte, sizeof c);
  memset(dc, nanByte, sizeof dc);
  dc[1] = 7;
  da = 1;
  __enzyme_fwddiff(product, 0.0, 0.0, &a, &da, c, dc);
  EXPECT(dc[0], 2);
  EXPECT(dc[1], 7);
  EXPECT(dc[2], -4);
}

int main(void) {
  CHECK_DERIVATIVES(sameArrayTwice, 9);
  CHECK_DERIVATIVES(broadcast, 9);
  CHECK_DERIVATIVES(constantsIntoActive, 9);
  CHECK_DERIVATIVES(recurrent, 9);
  CHECK_DERIVATIVES(iterated, 9);
  CHECK_DERIVATIVES(throughGlobal, 9);
  CHECK_DERIVATIVES(onlyCopied, 9);
  CHECK_DERIVATIVES(gaussianProcess, 9);
  CHECK_DERIVATIVES(retried, 9);
  CHECK_DERIVATIVES(unsolved, 4);
  CHECK_DERIVATIVES_AT(determinant, 1, 2, 3, 6);
  CHECK_DERIVATIVES(amidInactiveCalls, 9);
  EXPECT_SLOPE(normAt, 0, 1);
  EXPECT_SLOPE(untakenBranch, 1, 3);
  checkUnsetOutput();
}
