// A shadow that turns out to be null, or the value itself, stops the program.
// RUN: clang -O2 -g -fpass-plugin=%plugin %s -o %t
// RUN: %t
// RUN: not --crash %t own 2>&1 | FileCheck %s
// RUN: not --crash %t null 2>&1 | FileCheck %s

#include <stddef.h>

double __enzyme_autodiff(void *, ...);
double __enzyme_fwddiff(void *, ...);

static double square(const int *index, const double *x) {
  return x ? x[*index] * x[*index] : 0;
}

static void gradient(const double *x, double *dx) {
  int index = 0;
  // CHECK: missing-shadows.c:{{[0-9]+}}: the shadow of argument 2 is null, or the same pointer as its value
  __enzyme_autodiff(square, &index, &index, x, dx);
}

int main(int argc, char **argv) {
  double x = 3, dx = 0;
  int index = 0;
  gradient(NULL, NULL);
  gradient(&x, argc < 2 ? &dx : argv[1][0] == 'o' ? &x : NULL);
  return dx != 6 || __enzyme_fwddiff(square, &index, NULL, &x, &x) != 18;
}
