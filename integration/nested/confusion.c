// The perturbations of an inner and an outer request never mix, though both
// reach the same value, memory, global or function.
// RUN: %check-c --skip O1 --skip O3 --skip fast-math --skip unplanned \
// RUN:   --skip O2 %s

#include "check.h"

static double sum(double y, double x) { return x + y; }
static double product(double y, const double *x) { return *x * y * y; }
static double dot(const double *y, const double *x) { return *x * *y * *y; }

static double captured;
static double timesCaptured(double y) { return captured * y * y; }

static double scratch;
NOINLINE static void square(double y) { scratch = y * y; }
static double cubeInScratch(double y) {
  square(y);
  return scratch * y;
}

NOINLINE static double cube(double x) { return x * x * x; }

/// x d/dy (x + y) = x. Confused perturbations give 2 x.
static double classicForward(double x) {
  return x * __enzyme_fwddiff(sum, x, 1.0, enzyme_const, x);
}
static double classicReverse(double x) {
  return x * __enzyme_autodiff(sum, x, enzyme_const, x);
}

/// 2 x^2, with memory that only the outer request perturbs.
static double memoryForward(double x) {
  return __enzyme_fwddiff(product, x, 1.0, enzyme_const, &x);
}
static double memoryReverse(double x) {
  return __enzyme_autodiff(product, x, enzyme_const, &x);
}

/// 2 x^2, with one address both perturbed and constant in the inner request.
static double aliasForward(double x) {
  double dx = 1;
  return __enzyme_fwddiff(dot, &x, &dx, enzyme_const, &x);
}
static double aliasReverse(double x) {
  double dx = 0;
  __enzyme_autodiff(dot, &x, &dx, enzyme_const, &x);
  return dx;
}

/// 2 x^2, with a global that only the outer request perturbs.
static double globalForward(double x) {
  captured = x;
  return __enzyme_fwddiff(timesCaptured, x, 1.0);
}
static double globalReverse(double x) {
  captured = x;
  return __enzyme_autodiff(timesCaptured, x);
}

/// 3 x^4, with a global that both perturb.
static double sharedForward(double x) {
  double slope = __enzyme_fwddiff(cubeInScratch, x, 1.0);
  return slope * scratch;
}
static double sharedReverse(double x) {
  double slope = __enzyme_autodiff(cubeInScratch, x);
  return slope * scratch;
}

/// 9 x^7, with one function under no, one and two inner requests.
static double reused(double x) {
  return cube(x) * __enzyme_fwddiff(cube, x, 1.0) * __enzyme_autodiff(cube, x);
}

/// 12 x: the outer request reaches only the inner tangent.
static double inTangent(double x) { return __enzyme_fwddiff(cube, 2.0, x); }

/// 12 x: the inner request does not depend on x at all.
static double unrelated(double x) { return x * __enzyme_autodiff(cube, 2.0); }

int main(void) {
  EXPECT_SLOPE(classicForward, 3, 1);
  EXPECT_SLOPE(classicReverse, 3, 1);
  EXPECT_SLOPE(memoryForward, 3, 12);
  EXPECT_SLOPE(memoryReverse, 3, 12);
  EXPECT_SLOPE(aliasForward, 3, 12);
  EXPECT_SLOPE(aliasReverse, 3, 12);
  EXPECT_SLOPE(globalForward, 3, 12);
  EXPECT_SLOPE(globalReverse, 3, 12);
  EXPECT_SLOPE(sharedForward, 3, 12 * 27);
  EXPECT_SLOPE(sharedReverse, 3, 12 * 27);
  EXPECT_SLOPE(reused, 2, 63 * 64);
  EXPECT_SLOPE(inTangent, 3, 12);
  EXPECT_SLOPE(unrelated, 3, 12);
}
