// The tool differentiates LLVM IR, on request from the command line or from a
// call in the program.
//
// DEFINE: %{level} =
// DEFINE: %{check} = clang %{level} -c -emit-llvm %s -o %t.bc && \
// DEFINE:   enzyme-mlir-opt %t.bc --autodiff-grad="func=horner wrt=0,1 name=gradient" \
// DEFINE:     --autodiff-to-llvm --emit-llvm -o %t.ll && \
// DEFINE:   clang %t.ll -o %t.exe && %t.exe | FileCheck %s
// REDEFINE: %{level} = -O0
// RUN: %{check}
// REDEFINE: %{level} = -O2 -g
// RUN: %{check}

#include <stdio.h>

double __enzyme_fwddiff(void *, ...);
double gradient(double x, const double *c, double *dc, int n);

double horner(double x, const double *c, int n) {
  double sum = 0;
  for (int i = n - 1; i >= 0; i--)
    sum = sum * x + c[i];
  return sum;
}

static double cube(double x) { return x * x * x; }

int main(void) {
  // 1 + 2x + 3x^2 has the slope 14 at 2, and the powers of x as its gradient in
  // the coefficients.
  // CHECK: 14 1 2 4
  double c[] = {1, 2, 3}, dc[3] = {0};
  double dx = gradient(2, c, dc, 3);
  printf("%g %g %g %g\n", dx, dc[0], dc[1], dc[2]);
  // CHECK-NEXT: 12
  printf("%g\n", __enzyme_fwddiff((void *)cube, 2.0, 1.0));
}
