// Where x == c, the optimizer may put c in the place of x. That keeps the
// value and loses the derivative.
// RUN: %check-c %s

#include "check.h"

#include <math.h>

static double equal(double x) {
  double y = 5;
  if (x == 1.0)
    return x * y;
  return x * x;
}

static double unequal(double x) { return x != 2.0 ? sin(x) : x * x * x; }

NOINLINE static double inCallee(double x, double y) {
  if (x == 3.0)
    return x * y;
  return 0;
}
static double calls(double x) { return inCallee(x, x + 1); }

static double loaded(const double *x, int n) {
  double total = 0;
  for (int i = 0; i < n; ++i)
    if (x[i] == 1.0)
      total += x[i] * (i + 2);
  return total;
}

static double ofTwoVariables(double x) {
  double y = x * x;
  return x == y ? x : y;
}

static double bothBounds(double x) { return x >= 2 && x <= 2 ? x * x : 0; }

static double zero(double x) { return x == 0 ? 3 * x : x * x; }

int main(void) {
  EXPECT_SLOPE(equal, 1, 5);
  EXPECT_SLOPE(equal, 3, 6);
  EXPECT_SLOPE(unequal, 2, 12);
  EXPECT_SLOPE(calls, 3, 7);
  EXPECT_SLOPE(ofTwoVariables, 1, 1);
  EXPECT_SLOPE(bothBounds, 2, 4);
  EXPECT_SLOPE(zero, 0, 3);

  double x[] = {1, 4, 1}, dx[] = {0, 0, 0};
  __enzyme_autodiff(loaded, x, dx, opaqueInt(3));
  EXPECT(dx[0], 2);
  EXPECT(dx[1], 0);
  EXPECT(dx[2], 4);
  EXPECT(__enzyme_fwddiff(loaded, x, dx, opaqueInt(3)), 4 + 16);
}
