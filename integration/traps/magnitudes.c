// A slope that is an ordinary number is right, even if the squares of its
// operands are not.
// RUN: %check-c --skip O1 --skip fast-math --skip unplanned --skip asan %s

#include "check.h"

#include <math.h>

static double angle(double *x) { return atan2(x[0], x[1]); }
static double singleAngle(double *x) { return atan2f(x[0], x[1]); }

#define EXPECT_ANGLE(f, y, x, scale)                                           \
  do {                                                                         \
    double point[] = {(y) * opaque(scale), (x) * (scale)}, slopes[2] = {0};    \
    __enzyme_autodiff(f, point, slopes);                                       \
    EXPECT_NEAR(slopes[0] * (scale), (x) / 25., 1e-7);                         \
    EXPECT_NEAR(slopes[1] * (scale), -(y) / 25., 1e-7);                        \
  } while (0)

int main(void) {
  EXPECT_ANGLE(angle, 3, -4, 1e200);
  EXPECT_ANGLE(angle, -4, 3, 1e-200);
  EXPECT_ANGLE(singleAngle, 4, 3, 1e25);
  EXPECT_ANGLE(singleAngle, 0, 5, 1e-25);
}
