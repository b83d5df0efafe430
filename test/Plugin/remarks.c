// RUN: clang -O2 -fpass-plugin=%plugin -Rpass=enzyme -fno-caret-diagnostics -c %s -o %t.o 2>&1 \
// RUN:   | FileCheck %s --implicit-check-not=remark:
// RUN: clang -O0 -fpass-plugin=%plugin -Rpass=enzyme -mllvm -enzyme-plan-tape=false -c %s -o %t.o 2>&1 \
// RUN:   | FileCheck %s --check-prefix=UNPLANNED
// RUN: clang -O2 -fpass-plugin=%plugin -fsave-optimization-record -c %s -o %t.o
// RUN: FileCheck %s --check-prefix=RECORD < %t.opt.yaml
// RECORD: Pass: enzyme

// Unasked there are none, and asking changes no code.
// RUN: clang -O2 -g -fpass-plugin=%plugin -c %s -o %t.plain.o 2>&1 | count 0
// RUN: clang -O2 -g -fpass-plugin=%plugin -Rpass=enzyme -c %s -o %t.o 2> /dev/null
// RUN: cmp %t.plain.o %t.o
#include <math.h>

double __enzyme_autodiff(void *, ...);

static double product(const double *x) {
  double p = 1;
  // CHECK: remarks.c:[[@LINE+1]]:3: remark: loop not fused: its iterations meet in more than a sum, in the value at line [[@LINE+4]]
  for (int i = 0; i < 100; ++i)
    // CHECK: remarks.c:[[@LINE+2]]:7: remark: taped 8 bytes per iteration of the loop at line [[@LINE-1]]: a value that the next iteration replaces (800 bytes in all)
    // UNPLANNED: remarks.c:[[@LINE+1]]:{{.*}}: tape planning is off
    p *= x[i];
  return p;
}

static void smooth(double *x, int n) {
  // CHECK-DAG: remarks.c:[[@LINE+1]]:3: remark: loop not fused: its number of iterations is not known when it starts
  while (x[0] > 1e-3)
    // CHECK-DAG: remarks.c:[[@LINE-1]]:3: remark: taped 8 bytes per iteration of the loop at line [[@LINE-1]]: a link to the iteration before
    // CHECK-DAG: remarks.c:[[@LINE+1]]:{{[0-9]+}}: remark: taped {{[0-9]+}} bytes per iteration of the loop at line [[@LINE-2]]: the memory that is read here may be overwritten or freed at line [[@LINE+1]]
    x[n] = x[n + 1] * x[n - 1];
}

__attribute__((noinline)) static void clear(double *x, int n) {
  __builtin_memset(x, 0, n * sizeof *x);
}

// The culprit is the store that follows the loads, not the one before them.
static double squares(double *x, int n) {
  x[n + 1] = 2;
  double p = 0;
  // CHECK: remarks.c:[[@LINE+1]]:3: remark: loop not fused: its adjoints must wait for the code at line [[@LINE+4]]
  for (int i = 0; i < n; ++i)
    // CHECK: remarks.c:[[@LINE+1]]:10: remark: taped 8 bytes {{.*}} overwritten or freed at line [[@LINE-9]]{{( |$)}}
    p += x[i] * x[i];
  clear(x, n);
  return p;
}

static float bell(float x) {
  // CHECK: remarks.c:[[@LINE+1]]:10: remark: taped 4 bytes per iteration of the loop at line [[@LINE+8]]: cheaper to save than to compute again; called from {{.*}}remarks.c:[[@LINE+9]]
  return expf(-x * x);
}

static float kernel(const float *x, int n) {
  float sum = 0;
  // CHECK: remarks.c:[[@LINE+1]]:3: remark: loop fused with its reverse
  for (int i = 0; i < n; ++i)
    for (int j = 0; j < n; ++j)
      sum += bell(x[i] - x[j]);
  return sum;
}

static double cube(double x) { return x * x * x; }

double gradients(double *x, double *dx, float *y, float *dy, int n) {
  __enzyme_autodiff(product, x, dx);
  __enzyme_autodiff(smooth, x, dx, n);
  __enzyme_autodiff(squares, x, dx, n);
  __enzyme_autodiff(kernel, y, dy, n);
  // CHECK: remarks.c:[[@LINE+1]]:10: remark: this derivative needs no tape
  return __enzyme_autodiff(cube, *x);
}
