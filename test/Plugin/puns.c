// Conversions between a number and the bits of a float, and short distances.
// RUN: not clang -O2 -fpass-plugin=%plugin -fno-caret-diagnostics -c %s -o %t.o 2>&1 | FileCheck %s --implicit-check-not=error: --implicit-check-not=warning:
// RUN: not clang -O0 -fpass-plugin=%plugin -fno-caret-diagnostics -c %s -o %t.o 2>&1 | FileCheck %s --implicit-check-not=error: --implicit-check-not=warning:

#include <stdint.h>
#include <stdlib.h>

#define NOINLINE __attribute__((noinline))
double __enzyme_autodiff(void *, ...);

union Single {
  float real;
  int32_t bits;
};

union Double {
  double real;
  uint64_t bits;
};

static double fastLog(double x) {
  union Single u = {x};
  // CHECK: :[[@LINE+2]]:{{[0-9]+}}: error: cannot differentiate integer operations on the bits
  // CHECK: enzyme_function_like
  return u.bits * 8.262958e-8F - 87.98997F;
}

static double sumOfLogs(double *x, int n) {
  double total = 0;
  for (int i = 0; i < n; ++i) {
    union Double u = {x[i]};
    // CHECK: :[[@LINE+1]]:{{[0-9]+}}: error: cannot differentiate integer operations on the bits
    total += x[i] * ((int)(u.bits >> 32) - 1072632447);
  }
  return total;
}

static double fastExp(double x) {
  union Single u = {.bits = (int32_t)(12102203 * x) + 1064866805};
  // CHECK: error: cannot differentiate integer operations on the bits
  return u.real;
}

static double storedExps(double *x, int n) {
  for (int i = 0; i < n; ++i) {
    union Double u = {.bits = (uint64_t)(1512775 * x[i] + 1072632447) << 32};
    // CHECK: warning: this seems to convert between an active number and the bits of a float
    x[i] = u.real;
  }
  return x[0];
}

NOINLINE static double follow(int *link) {
  return *(double *)((intptr_t)link + *link);
}

static double shortDistance(double x) {
  double value = x * x;
  // CHECK: :[[@LINE+1]]:{{[0-9]+}}: error: cannot follow a pointer to active memory
  int link = (intptr_t)&value - (intptr_t)&link;
  return follow(&link);
}

/// Steps, hashes and exact conversions have the derivative 0.
static double exact(double x) {
  union Double u = {x}, power = {.bits = (uint64_t)((int)x + 1023) << 52};
  union Double whole = {.bits = (uint32_t)x | 0x4330000000000000};
  double exponent = (int)(u.bits >> 52 & 0x7ff) - 1023,
         row = u.bits >> 45 & 127;
  double noise = (u.bits * 0x9e3779b97f4a7c15 >> 11) * 0x1p-53;
  return x * (exponent + row + noise + power.real + (whole.real - 0x1p52));
}

void requests(double *x, double *dx, int n) {
  __enzyme_autodiff(fastLog, *x);
  __enzyme_autodiff(sumOfLogs, x, dx, n);
  __enzyme_autodiff(fastExp, *x);
  __enzyme_autodiff(storedExps, x, dx, n);
  __enzyme_autodiff(shortDistance, *x);
  __enzyme_autodiff(exact, *x);
}
