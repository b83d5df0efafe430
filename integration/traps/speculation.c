// The optimizer computes both arms of a branch and selects one. The other
// arm's infinite or NaN derivative must not leak.
// RUN: %check-c %s

#include "check.h"

#include <math.h>

static double root(double x) { return x > 0 ? sqrt(x) : 3 * x; }
static double reciprocal(double x) { return x > 0 ? 1 / x : x; }
static double entropy(double x) { return x > 0 ? x * log(x) : 0; }
static double sinc(double x) { return fabs(x) < 1e-4 ? 1 : sin(x) / x; }
static double softplus(double x) { return x > 30 ? x : log(1 + exp(x)); }

static double twoLevels(double x) {
  return x > 0 ? (x < 1 ? sqrt(x) * sqrt(1 - x) : 2 * x) : 5 * x;
}

static double sharedByTwoSelects(double x) {
  double a = x > 0 ? 1 / x : x;
  double b = x > 1 ? 1 / x : 2 * x;
  return a + b;
}

static double sumOfRoots(const double *x, int n) {
  double total = 0;
  for (int i = 0; i < n; ++i)
    if (x[i] > 0)
      total += sqrt(x[i]);
  return total;
}

/// The root is hoisted out of a loop that may never use it.
static double hoisted(double x, int n, int period) {
  double total = x;
  for (int i = 1; i <= n; ++i)
    if (i % period == 0)
      total += i * sqrt(x);
  return total;
}

int main(void) {
  EXPECT_SLOPE(root, 0, 3);
  EXPECT_SLOPE(root, -1, 3);
  EXPECT_SLOPE(reciprocal, 0, 1);
  EXPECT_SLOPE(entropy, 0, 0);
  EXPECT_SLOPE(sinc, 0, 0);
  EXPECT_SLOPE(softplus, 1000, 1);
  EXPECT_SLOPE(twoLevels, 0, 5);
  EXPECT_SLOPE(twoLevels, 1, 2);
  EXPECT_SLOPE(sharedByTwoSelects, 0, 3);

  double x[] = {4, 0, -1, 0.25}, dx[4] = {0}, ones[] = {1, 1, 1, 1};
  __enzyme_autodiff(sumOfRoots, x, dx, opaqueInt(4));
  EXPECT(dx[0], 0.25);
  EXPECT(dx[1], 0);
  EXPECT(dx[2], 0);
  EXPECT(dx[3], 1);
  EXPECT(__enzyme_fwddiff(sumOfRoots, x, ones, opaqueInt(4)), 1.25);

  for (int n = 0; n <= 3; n += 3) {
    EXPECT(__enzyme_autodiff(hoisted, opaque(0), opaqueInt(n), opaqueInt(5)),
           1);
    EXPECT(
        __enzyme_fwddiff(hoisted, opaque(0), 1.0, opaqueInt(n), opaqueInt(5)),
        1);
  }
}
