// Requests inside and around a checkpointed loop.
// RUN: %check-c --skip O1 --skip O3 --skip fast-math --skip unplanned --skip unoptimized \
// RUN:   --skip O0 %s

#include "check.h"

#include <math.h>
#include <stddef.h>

void __enzyme_checkpoint(size_t);

static double power(double x, int n) {
  double y = 1;
  for (int t = 0; t < n; ++t) {
    __enzyme_checkpoint(2);
    y *= x;
  }
  return y;
}

static double reverseSlope(double x) {
  return __enzyme_autodiff(power, x, opaqueInt(6));
}
static double forwardSlope(double x) {
  return __enzyme_fwddiff(power, x, 1.0, opaqueInt(6));
}

static double energy(double q, int n) {
  for (int i = 0; i < n; ++i)
    q = sin(q) + 0.1 * q;
  return q * q;
}

static double descended(double *x, int n) {
  for (int t = 0; t < 4 * n; ++t) {
    __enzyme_checkpoint(2);
    x[0] -= 0.1 * x[1] * __enzyme_autodiff(energy, x[0], n);
  }
  return x[0];
}

int main(void) {
  EXPECT(reverseSlope(2), 6 * 32);
  EXPECT_SLOPE(reverseSlope, 2, 30 * 16);
  EXPECT_SLOPE(forwardSlope, 2, 30 * 16);
  CHECK_DERIVATIVES(descended, 3);
}
