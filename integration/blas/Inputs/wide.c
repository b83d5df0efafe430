// A small library with 64-bit integers. It lacks the BLAS that the derivative
// of gesv prefers.

#include <cblas.h>
#include <lapack.h>

double cblas_ddot64_(long n, const double *x, long incx, const double *y,
                     long incy) {
  return cblas_ddot(n, x, incx, y, incy);
}

void cblas_daxpy64_(long n, double alpha, const double *x, long incx, double *y,
                    long incy) {
  cblas_daxpy(n, alpha, x, incx, y, incy);
}

void dgesv_64_(long *n, long *count, double *a, long *lda, long *pivots,
               double *b, long *ldb, long *info) {
  int narrow[*n], status;
  LAPACK_dgesv(&(int){*n}, &(int){*count}, a, &(int){*lda}, narrow, b,
               &(int){*ldb}, &status);
  for (long i = 0; i < *n; ++i)
    pivots[i] = narrow[i];
  *info = status;
}
