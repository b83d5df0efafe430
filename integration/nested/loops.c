// Second and third derivatives through loops whose count depends on the data,
// and through recursion, in every order.
// RUN: %check-c --skip O1 --skip O3 --skip fast-math --skip unplanned \
// RUN:   --skip O2 %s

#include "Inputs/orders.h"

#include <math.h>

/// The square root, by Newton's method.
static double root(double x) {
  double y = x;
  while (fabs(y * y - x) > 1e-15 * x)
    y = (y + x / y) / 2;
  // The derivatives converge later than the value.
  for (int i = 0; i < 2; ++i)
    y = (y + x / y) / 2;
  return y;
}

/// exp(x) + exp(2 x), by series with enough terms to grow every tape.
static double series(double x) {
  double sum = 0;
  for (int k = 1; k * x < 1.25; ++k) {
    double term = 1;
    for (int i = 1; term > 1e-200; ++i) {
      sum += term;
      term *= k * x / i;
    }
  }
  return sum;
}

/// Multiplies by x until the product reaches 50.
static double climb(double product, double x) {
  return product < 50 ? x * climb(product * x, x) : 1;
}
static double recursive(double x) { return climb(1, x); }

DEFINE_ORDERS(root)
DEFINE_ORDERS(series)
DEFINE_ORDERS(recursive)

int main(void) {
  EXPECT_ORDERS(root, 4, -1.0 / 32, 3.0 / 256);
  EXPECT_ORDERS(series, 0.5, exp(0.5) + 4 * exp(1), exp(0.5) + 8 * exp(1));
  EXPECT_ORDERS(recursive, 2, 30 * 16, 120 * 8);
}
