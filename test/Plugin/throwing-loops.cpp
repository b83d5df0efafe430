// Paths that throw leave a loop counted, though they have a vector to destroy.
// RUN: clang -O2 -fpass-plugin=%plugin -mllvm -enzyme-print-mlir -c %s -o %t.o 2>%t.mlir
// RUN: enzyme-mlir-opt %t.mlir --autodiff-raise | FileCheck %s --implicit-check-not=scf.while

#include <cassert>
#include <vector>

void __enzyme_autodiff(void *, ...);
void mayThrow();

// CHECK-LABEL: llvm.func internal @{{.*}}squares
// CHECK: scf.for
// CHECK: llvm.call @autodiff.unwind.exit
// CHECK: llvm.call @autodiff.unwind.guard
// CHECK-NEXT: llvm.call @_Z8mayThrowv
// CHECK-NEXT: llvm.call @autodiff.unwind.end
static double squares(const double *x, long n, long size) {
  std::vector<double> kept(size);
  double sum = 0;
  for (long i = 0; i < n; ++i) {
    assert(x[i] > 0);
    kept.at(i) = x[i] * x[i];
    mayThrow();
    sum += kept[i / 2];
  }
  return sum;
}

void request(const double *x, double *dx, long n, long size) {
  __enzyme_autodiff((void *)squares, x, dx, n, size);
}
