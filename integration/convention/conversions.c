// What C's variadic calls promote is converted back.
// RUN: %check-c %s

#include "check.h"

#include <stdbool.h>

float __enzyme_autodiff_float(void *, ...);
float __enzyme_fwddiff_float(void *, ...);
double __enzyme_autodiff_narrow(void *, float, unsigned char);
long double __enzyme_autodiff_long(void *, ...);

static float cube(float x) { return x * x * x; }
static double small(double x, signed char c, unsigned short s, bool b) {
  return b ? x * c * s : x;
}
static double wide(double x, long n) { return x * n; }
static double optional(double x, const double *w) { return w ? x * *w : x; }
static long double extended(long double x) { return x * x; }

int main(void) {
  float x = 2;
  EXPECT(__enzyme_autodiff_float(cube, x), 12);
  EXPECT(__enzyme_fwddiff_float(cube, x, 0.5F), 6);

  signed char c = -3;
  unsigned short s = 40000;
  EXPECT(__enzyme_autodiff(small, 1.0, c, s, true), -120000);
  EXPECT(__enzyme_autodiff(small, 1.0, c, s, opaqueInt(2)), -120000);
  EXPECT(__enzyme_autodiff(small, 1.0, c, s, false), 1);
  EXPECT(__enzyme_autodiff(wide, 1.0, opaqueInt(-7)), -7);
  EXPECT(__enzyme_autodiff_narrow(wide, 1, 200), 200);
  EXPECT(__enzyme_autodiff(optional, 1.0, enzyme_const, 0), 1);
  EXPECT(__enzyme_autodiff_long(extended, 3.0), 6);
}
