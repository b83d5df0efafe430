// A rule that cannot get its scratch memory stops with a message.
// REQUIRES: blas
// RUN: clang -O1 -g -fpass-plugin=%plugin -fuse-ld=lld -Wl,--wrap=malloc %s -lopenblas -o %t
// RUN: %t
// RUN: not --crash %t full 2>&1 | FileCheck %s

#include <cblas.h>
#include <stddef.h>

void __enzyme_fwddiff(void *, ...);
void *__real_malloc(size_t);

static volatile int isFull;

void *__wrap_malloc(size_t bytes) {
  return isFull ? NULL : __real_malloc(bytes);
}

static void multiply(const double *a, double *x, int n) {
  // CHECK: out-of-memory.c:[[@LINE+1]]: out of memory for a copy of an operand
  cblas_dtrmv(CblasRowMajor, CblasUpper, CblasNoTrans, CblasNonUnit, n, a, n, x,
              1);
}

int main(int argc, char **argv) {
  double a = 2, da = 1, x = 3, dx = 5;
  isFull = argc > 1;
  __enzyme_fwddiff(multiply, &a, &da, &x, &dx, argc - isFull);
  return dx != 13;
}
