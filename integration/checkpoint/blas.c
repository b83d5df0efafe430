// What BLAS writes is part of a snapshot.
// REQUIRES: blas
// RUN: %check-c --skip O1 --skip O3 --skip fast-math --skip unplanned --skip unoptimized \
// RUN:   --skip O0 %s -- -lopenblas

#include "check.h"

#include <cblas.h>
#include <stddef.h>

void __enzyme_checkpoint(size_t);

static double iterated(double *x, int n) {
  // Two 2 x 2 matrices in rows of 3, and a vector in their gaps.
  double *a = x, *b = x + 6;
  for (int t = 0; t < n; ++t) {
    __enzyme_checkpoint(3);
    cblas_dgemm(CblasRowMajor, CblasNoTrans, CblasTrans, 2, 2, 2, 0.1, a, 3, a,
                3, 0.8, b, 3);
    cblas_dgemv(CblasColMajor, CblasNoTrans, 2, 2, 0.2, b, 3, a + 2, 3, 0.5,
                b + 2, -3);
    cblas_daxpy(2, 0.1, b + 2, 3, a, 4);
  }
  return a[0] * b[4];
}

int main(void) { CHECK_DERIVATIVES(iterated, 12); }
