// Idioms keep their meaning when a call, or a cut, separates their steps.
// RUN: %check-c --skip O1 --skip O3 --skip fast-math --skip unplanned --skip asan %s

#include "check.h"

#include <math.h>

NOINLINE static double shiftUp(double x) { return x + 0x1.8p52; }
static double fraction(double x) { return x - (shiftUp(x) - 0x1.8p52); }

NOINLINE static double addAndTakeOff(double x, double shift) {
  return (x + shift) - shift;
}
static double rounded(double x) {
  return x * addAndTakeOff(x, copysign(0x1p52, x));
}
static double notRounded(double x) { return x * addAndTakeOff(x, x); }

// So many levels are cut into parts, between the two halves.
#define FOUR(M) M M M M
static double deep(double x) {
  double shifted = x + 0x1.8p52;
  int level = 0;
  double result = 0;
  FOUR(FOUR(if (opaqueInt(++level)) if (opaqueInt(++level)))) {
    result = x * (shifted - 0x1.8p52);
  }
  return result;
}

static double cubic(double x) { return x * x * fraction(x); }
static double slope(double x) { return __enzyme_autodiff(cubic, x); }

int main(void) {
  EXPECT_SLOPE(slope, 2.25, 9.5);
  EXPECT_SLOPE(fraction, 2.25, 1);
  EXPECT_SLOPE(rounded, -2.25, -2);
  EXPECT_SLOPE(notRounded, -2.25, -4.5);
  EXPECT_SLOPE(deep, 2.25, 2);
}
