// What loses a derivative is found even if a call separates its steps.
// RUN: not clang -O2 -fpass-plugin=%plugin -fno-caret-diagnostics -c %s -o %t.o 2>&1 | FileCheck %s

#include <stdint.h>
#include <string.h>

#define NOINLINE __attribute__((noinline))
double __enzyme_autodiff(void *, ...);

NOINLINE static uint32_t narrowedBits(double x) {
  uint64_t bits;
  memcpy(&bits, &x, sizeof(bits));
  // CHECK-DAG: :[[@LINE+1]]:{{[0-9]+}}: error: cannot differentiate integer operations on the bits of an active float
  return (bits >> 29) - (896U << 23);
}

NOINLINE static float asFloat(uint32_t bits) {
  float value;
  memcpy(&value, &bits, sizeof(value));
  return value;
}

static float narrowed(double x) { return asFloat(narrowedBits(x)); }

// CHECK-DAG: :[[@LINE+1]]:{{[0-9]+}}: error: cannot tell which floats this integer access moves
NOINLINE static void put(int *to, int word) { *to = word; }

static double inWords(double *x, int n) {
  double copy[4];
  for (int i = 0; i < n; ++i)
    put((int *)copy + i, ((int *)x)[i]);
  return copy[0] * x[0];
}

// CHECK-DAG: :[[@LINE+1]]:{{[0-9]+}}: warning: only some callers make this sum round
NOINLINE static double plus(double x, double y) { return x + y; }

static double shared(double x) {
  return plus(x, x) * (plus(x, 0x1.8p52) - 0x1.8p52);
}

void requests(double *x, double *dx, int n) {
  __enzyme_autodiff(narrowed, *x);
  __enzyme_autodiff(shared, *x);
  __enzyme_autodiff(inWords, x, dx, n);
}
