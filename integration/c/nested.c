// Requests inside differentiated functions, in each order of the two modes.
// RUN: %check-c %s

#include "check.h"

#include <math.h>
#include <stdlib.h>

static double quartic(double x) { return x * x * x * x; }
static double reverseSlope(double x) { return __enzyme_autodiff(quartic, x); }
static double forwardSlope(double x) {
  return __enzyme_fwddiff(quartic, x, 1.0);
}
static double curvature(double x) { return __enzyme_autodiff(reverseSlope, x); }

static double times(double y, double x) { return x * y * y; }
/// 2 x^3: the inner derivative must treat its second argument as constant.
static double confusable(double x) {
  return x * __enzyme_fwddiff(times, x, 1.0, enzyme_const, x);
}

NOINLINE static double chain(const double *x, int n) {
  double *scratch = malloc(n * sizeof(double)), v = 1;
  for (int i = 0; i < n; ++i)
    scratch[i] = x[i] * x[0];
  for (int i = 0; i < n; ++i)
    if (scratch[i] > 0)
      v = sin(v * scratch[i]) + x[i];
  while (v < 20)
    v *= 1.5 + x[1] * x[1];
  free(scratch);
  return v;
}

static double descentStep(double *x, int n) {
  double gradient[8] = {0};
  __enzyme_autodiff(chain, x, gradient, n);
  for (int i = 0; i < n; ++i)
    x[i] -= 0.1 * gradient[i];
  return gradient[0];
}

static double radialSlope(double *x, int n) {
  double direction[8];
  for (int i = 0; i < n; ++i)
    direction[i] = x[i];
  return __enzyme_fwddiff(chain, x, direction, n);
}

int main(void) {
  EXPECT_SLOPE(reverseSlope, 2, 48);
  EXPECT_SLOPE(forwardSlope, 2, 48);
  EXPECT_SLOPE(curvature, 2, 48);
  EXPECT_SLOPE(confusable, 3, 54);
  CHECK_DERIVATIVES(descentStep, 4);
  CHECK_DERIVATIVES(radialSlope, 4);
}
