// Assembly that writes memory is not dropped, though it is not volatile.
// RUN: not clang -g -O2 -c -fpass-plugin=%plugin %s -o %t.o 2>&1 | FileCheck %s

double __enzyme_autodiff(void *, ...);

static double copied(double x) {
  double copy = 0;
  // CHECK: :[[@LINE+1]]:3: error: cannot differentiate {{.*}}inline assembly
  __asm__("movsd %1, %0" : "=m"(copy) : "x"(x));
  return copy * x;
}

double slope(double x) { return __enzyme_autodiff(copied, x); }
