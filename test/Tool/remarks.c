// The tool reports the tape of a request in LLVM input, if it is asked to.
// RUN: clang -S -emit-llvm -g %s -o %t.ll
// RUN: enzyme-mlir-opt %t.ll --autodiff-pipeline=remarks=true -o /dev/null 2>&1 | FileCheck %s
// RUN: enzyme-mlir-opt %t.ll --autodiff-pipeline -o /dev/null 2>&1 | count 0

double __enzyme_autodiff(void *, ...);

static double squares(double x, int n) {
  // CHECK: remarks.c:[[@LINE+1]]:{{[0-9]+}}: remark: loop preaccumulated
  for (int i = 0; i < n; ++i)
    x *= x;
  return x;
}

double slope(double x, int n) { return __enzyme_autodiff(squares, x, n); }
