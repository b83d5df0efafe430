// An outer request differentiates the custom rules that an inner one calls.
// RUN: %check-c %s
// RUN: %check-c %s -- -DONLY_FORWARD

#include "check.h"

// The rules make the slope of `twice` 7 x, and that of `cube` 5 x^4.
static double twice(double x) { return 2 * x; }
static double twiceForward(double x) { return twice(x); }
static double twiceReverse(double x, double seed) { return 7 * x * seed; }
static double twiceTangent(double x, double dx) { return 7 * x * dx; }
void *__enzyme_register_gradient_twice[] = {twice, twiceForward, twiceReverse};
void *__enzyme_register_derivative_twice[] = {twice, twiceTangent};

static double cube(double x) { return x * x * x; }
static double cubeForward(double x) { return cube(x); }
static double cubeReverse(double x, double seed) {
  for (int i = 0; i < opaqueInt(4); ++i)
    seed *= x;
  return 5 * seed;
}
void *__enzyme_register_gradient_cube[] = {cube, cubeForward, cubeReverse};

static double square(double x) { return twice(x) * twice(x); }
static double reverseSlope(double x) { return __enzyme_autodiff(square, x); }
static double forwardSlope(double x) {
  return __enzyme_fwddiff(square, x, 1.0);
}
static double sixth(double x) { return cube(x) * cube(x); }
static double slopeOfSixth(double x) { return __enzyme_autodiff(sixth, x); }

int main(void) {
#ifndef ONLY_FORWARD
  EXPECT_SLOPE(reverseSlope, 3, 2 * (21 * 21 + 6 * 7));
  EXPECT_SLOPE(forwardSlope, 3, 2 * (21 * 21 + 6 * 7));
#else
  // Forward mode has no rule for `cube`, and takes its body: 10 x^7.
  EXPECT(__enzyme_fwddiff(slopeOfSixth, 2.0, 1.0), 70 * 64);
#endif
}
