// Small programs with branches and singular points that have broken other
// differentiators.
// RUN: %check-c %s

#include "check.h"

#include <math.h>

static double relu(double x) { return x >= 0 ? x : 0; }

static double behindFlag(double x, int flag) {
  double y = x * x;
  if (flag) {
    if (x > 1)
      y = sqrt(y - 9) * x;
    else
      y = -y;
  }
  return y;
}

static double sharedExit(double x, int limit) {
  double p = 1;
  for (int i = 0; i < 4; ++i)
    for (int j = 0; j < 3; ++j) {
      if (3 * i + j == limit)
        goto done;
      p *= x;
    }
done:
  return p;
}

static double guardedRoot(double x) { return x > 0 ? sqrt(x) : 0; }
static double squareByPow(double x) { return pow(x, 2.0); }
static double integerPower(double x, int n) { return pow(x, n); }
static double saturated(double x) { return tanh(800 * x); }
static double saturatedSlope(double x) {
  return __enzyme_autodiff(saturated, x);
}

int main(void) {
  EXPECT_SLOPE(relu, 2, 1);
  EXPECT_SLOPE(relu, -2, 0);

  EXPECT(__enzyme_autodiff(behindFlag, opaque(3), opaqueInt(0)), 6);
  EXPECT(__enzyme_fwddiff(behindFlag, opaque(3), 1.0, opaqueInt(0)), 6);

  for (int limit = 0; limit <= 12; ++limit) {
    double slope = limit * pow(1.5, limit - 1);
    EXPECT(__enzyme_autodiff(sharedExit, opaque(1.5), limit), slope);
    EXPECT(__enzyme_fwddiff(sharedExit, opaque(1.5), 1.0, limit), slope);
  }

  EXPECT_SLOPE(guardedRoot, 0, 0);
  EXPECT_SLOPE(guardedRoot, -1, 0);
  EXPECT_SLOPE(guardedRoot, 4, 0.25);

  EXPECT_SLOPE(squareByPow, 0, 0);
  for (int n = 0; n < 4; ++n) {
    EXPECT(__enzyme_autodiff(integerPower, opaque(0), opaqueInt(n)), n == 1);
    EXPECT(__enzyme_fwddiff(integerPower, opaque(0), 1.0, opaqueInt(n)),
           n == 1);
  }

  EXPECT_SLOPE(saturated, 1, 0);
  EXPECT_SLOPE(saturatedSlope, 1, 0);
}
