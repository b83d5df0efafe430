// A call through a pointer is differentiated once inlining shows its target.
// RUN: %check-c --skip unoptimized %s

#include "check.h"

static double square(double x) { return x * x; }
static double twice(double (*f)(double), double x) { return f(f(x)); }
static double fourthPower(double x) { return twice(square, x); }

// The target's own indirect calls show only after it has been copied.
static double sixteenthPower(double x) { return twice(fourthPower, x); }

int main(void) {
  EXPECT_SLOPE(fourthPower, 2, 32);
  EXPECT_SLOPE(sixteenthPower, 2, 524288);
}
