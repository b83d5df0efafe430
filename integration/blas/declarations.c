// The ways in which C programs declare Fortran routines, and libraries whose
// integers have 64 bits.
// REQUIRES: blas
// RUN: clang -c %S/Inputs/wide.c -o %t.o
// RUN: %check-c --skip O1 --skip O2 --skip O3 --skip fast-math --skip unplanned --skip unoptimized \
// RUN:   %s -- %t.o -lopenblas -Wno-deprecated-non-prototype
#include "check.h"

#include <stddef.h>

double ddot_();
void daxpy_();
int dgemm_(const char *, const char *, int *, int *, int *, double *, double *,
           int *, double *, int *, double *, double *, int *);
void dsyrk_(const char *, const char *, int *, int *, double *, double *, int *,
            double *, double *, int *, size_t, size_t);

double cblas_ddot64_(long, const double *, long, const double *, long);
void dgesv_64_(long *, long *, double *, long *, long *, double *, long *,
               long *);

static double withoutPrototype(double *x, int n) {
  int one = 1, half = n / 2;
  daxpy_(&half, x, x + 1, &one, x + n - half, &one);
  return ddot_(&n, x, &one, x, &one);
}

/// The derivative of syrk calls gemm, which is declared without lengths.
static double mixedLengths(double *x, int n) {
  int two = 2;
  double c[4], zero = 0;
  dgemm_("t", "n", &two, &two, &two, x + 8, x, &two, x + 4, &two, &zero, c,
         &two);
  dsyrk_("l", "n", &two, &two, x + n - 1, c, &two, x + 4, x, &two, 1, 1);
  return c[1];
}

static double wideIntegers(double *x, int n) {
  long size = 3, one = 1, pivots[3], info;
  dgesv_64_(&size, &one, x, &size, pivots, x + 9, &size, &info);
  return cblas_ddot64_(n, x, 1, x, -1);
}

int main(void) {
  CHECK_DERIVATIVES(withoutPrototype, 9);
  CHECK_DERIVATIVES(mixedLengths, 9);
  CHECK_DERIVATIVES_AT(wideIntegers, 1, 2, 7, 4, -1, 2, 0.5, 5, 1, 1, 2, 3);
}
