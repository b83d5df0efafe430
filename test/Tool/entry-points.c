// A pipeline expands the requests in LLVM input; other passes leave them.
//
// RUN: clang -S -emit-llvm -g %s -o %t.ll
// RUN: enzyme-mlir-opt %t.ll --canonicalize | FileCheck %s --check-prefix=KEPT
// KEPT: llvm.call @__enzyme_autodiff
// RUN: not enzyme-mlir-opt %t.ll --autodiff-to-llvm 2>&1 | FileCheck %s

double __enzyme_autodiff(void *, ...);

double square(double x) { return x * x; }

double missingArgument(void) {
  // CHECK: entry-points.c:[[@LINE+1]]
  return __enzyme_autodiff((void *)square);
}
