// On a tie, each operand of a maximum or minimum gets one half of the
// derivative, whichever way the optimizer orders them. A NaN operand that is
// ignored gets none. fabs has derivative 0 at 0.
// RUN: %check-c %s

#include "check.h"

#include <math.h>

static double larger(double x) { return fmax(3 * x, 7 * x - 4); }
static double largerSwapped(double x) { return fmax(7 * x - 4, 3 * x); }
static double smaller(double x) { return fmin(3 * x, 7 * x - 4); }
static double maximum(double x) {
  return __builtin_elementwise_maximum(3 * x, 7 * x - 4);
}
static double minimum(double x) {
  return __builtin_elementwise_minimum(3 * x, 7 * x - 4);
}
static double withConstant(double x) { return fmax(0, x); }
static double withItself(double x) { return fmax(x, x); }
static double magnitude(double x) { return fabs(x); }

#ifndef __FAST_MATH__
static double ignoring(double x, double y) {
  return fmax(x, y) + fmin(y, 2 * x);
}

static void checkIgnoredNaN(void) {
  double nan = opaque(NAN);
  EXPECT(__enzyme_autodiff(ignoring, opaque(1), enzyme_const, nan), 3);
  EXPECT(__enzyme_autodiff(ignoring, nan, enzyme_const, opaque(1)), 0);
  EXPECT(__enzyme_fwddiff(ignoring, opaque(1), 1.0, nan, 10.0), 3);
  EXPECT(__enzyme_fwddiff(ignoring, nan, 1.0, opaque(1), 10.0), 20);
}
#endif

int main(void) {
  EXPECT_SLOPE(larger, 0, 3);
  EXPECT_SLOPE(larger, 1, 5);
  EXPECT_SLOPE(larger, 2, 7);
  EXPECT_SLOPE(largerSwapped, 1, 5);
  EXPECT_SLOPE(smaller, 1, 5);
  EXPECT_SLOPE(maximum, 1, 5);
  EXPECT_SLOPE(minimum, 1, 5);
  EXPECT_SLOPE(withConstant, 0, 0.5);
  EXPECT_SLOPE(withItself, 2, 1);
  EXPECT_SLOPE(magnitude, 0, 0);
  EXPECT_SLOPE(magnitude, -0.0, 0);
  EXPECT_SLOPE(magnitude, -1e-100, -1);
#ifndef __FAST_MATH__
  checkIgnoredNaN();
#endif
}
