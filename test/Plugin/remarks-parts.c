// The remarks on a function that is cut into parts blame its size.
// RUN: clang -O0 -fpass-plugin=%plugin -Rpass=enzyme -fno-caret-diagnostics -S -emit-llvm %s -o /dev/null 2>&1 \
// RUN:   | FileCheck %s --implicit-check-not="not inlined"
#include <math.h>

double __enzyme_autodiff(void *, ...);

#define FOUR(x) x x x x
#define MANY(x) FOUR(FOUR(FOUR(FOUR(x))))

static double large(const double *x, int n) {
  double t = x[0], sum = 0;
  MANY(t = sin(t * t + 1) * cos(t - 2) + t / 3;)
  // CHECK-DAG: remarks-parts.c:[[@LINE+1]]:3: remark: loop not fused: its function is so large that it was cut into parts
  for (int i = 0; i < n; ++i)
    sum += exp(x[i] * t);
  // CHECK-DAG: a value that passes between the parts of a large function
  MANY(t = sin(t * t + 1) * cos(t - 2) + t / 3;)
  return sum + t;
}

void gradient(double *x, double *dx, int n) {
  __enzyme_autodiff(large, x, dx, n);
}
