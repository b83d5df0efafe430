// pow where one of its partial derivatives is singular.
// RUN: %check-c %s

#include "check.h"

#include <math.h>

static double power(double x, double y) { return pow(x, y); }

static double slopeInBase(double x, double y) {
  return __enzyme_fwddiff(power, x, 1.0, enzyme_const, y);
}

int main(void) {
  // The exponent is active, but does not move.
  EXPECT(__enzyme_fwddiff(power, opaque(-2), 1.0, opaque(2), 0.0), -4);
  EXPECT(slopeInBase(opaque(0), opaque(0)), 0);
  EXPECT(__enzyme_fwddiff(slopeInBase, enzyme_const, opaque(2), opaque(0), 1.0),
         0.5);
}
