// How entry points, markers and the function are recognised.
// RUN: %check-c %s

#include "check.h"

#include <math.h>

double my__enzyme_autodiff_v2(void *, ...);
double __enzyme_autodiff_fixed(double (*)(double, double), int, double, double);
double __enzyme_fwddiff_fixed(double (*)(double), double, double);
int enzyme_dupnoneed = 17;

static double square(double x) { return x * x; }
static double cube(double x) { return x * x * x; }
static double product(double x, double y) { return x * y; }
static double first(double *x) { return 4 * x[0]; }

static void checkPrototypes(void) {
  EXPECT(my__enzyme_autodiff_v2(square, opaque(3)), 6);
  EXPECT(__enzyme_autodiff_fixed(product, enzyme_const, 2, 3), 2);
  EXPECT(__enzyme_fwddiff_fixed(cube, 2, 0.5), 6);
  double (*request)(void *, ...) = __enzyme_autodiff;
  EXPECT(request(cube, 2.0), 12);
}

static void checkMarkers(void) {
  EXPECT(__enzyme_autodiff(product, &enzyme_const, 2.0, &enzyme_out, 3.0), 2);
  int held = enzyme_const;
  int *const address = &enzyme_const;
  EXPECT(__enzyme_autodiff(product, opaque(2), held, opaque(3)), 3);
  EXPECT(__enzyme_autodiff(product, *address, 2.0, 3.0), 2);

  double x = 1, dx = 0;
  __enzyme_autodiff(first, enzyme_dupnoneed, &x, &dx);
  EXPECT(dx, 4);
}

double enzyme_rate = 5;

static void checkReservedNameAsValue(void) {
  EXPECT(__enzyme_autodiff(product, enzyme_const, enzyme_rate, 3.0), 5);
}

struct Model {
  int order;
  double (*function)(double);
};

static const struct Model model = {3, cube};
static double (*const table[])(double) = {square, cube, sin};
static double (*neverAssigned)(double) = cube;
double aliasOfCube(double) __attribute__((alias("cube")));

static void checkFunctions(void) {
  EXPECT(__enzyme_autodiff((void *)(long)square, 3.0), 6);
  EXPECT(__enzyme_autodiff(model.function, 2.0), 12);
  EXPECT(__enzyme_autodiff(neverAssigned, 2.0), 12);
  EXPECT(__enzyme_autodiff(aliasOfCube, 2.0), 12);
  EXPECT(__enzyme_autodiff(sin, 2.0), cos(2));

  double (*local)(double) = square;
  EXPECT(__enzyme_autodiff(local, opaque(5)), 10);
  local = cube;
  EXPECT(__enzyme_autodiff(local, opaque(5)), 75);
}

static void checkChoices(void) {
  const double slopes[] = {4, 12, cos(2)};
  for (int i = 0; i < opaqueInt(3); ++i) {
    EXPECT(__enzyme_autodiff(i ? cube : square, 2.0), i ? 12 : 4);
    EXPECT(__enzyme_fwddiff(table[i], 2.0, 1.0), slopes[i]);
  }
}

static double slope(double (*f)(double), double x) {
  return __enzyme_autodiff(f, x);
}
NOINLINE static double twiceSlope(double (*f)(double), double x) {
  return 2 * slope(f, x);
}
static double partial(int xMarker, double x, int yMarker, double y) {
  return __enzyme_autodiff(product, xMarker, x, yMarker, y);
}
static double slopeOfCube(double x) { return slope(cube, x); }

static void checkWrappers(void) {
  EXPECT(slope(square, 3), 6);
  EXPECT(twiceSlope(cube, 3), 54);
  EXPECT(partial(enzyme_out, 2, enzyme_const, 3), 3);
  EXPECT(partial(enzyme_const, 2, enzyme_out, 3), 2);
  EXPECT(slope(slopeOfCube, 5), 30);
}

int main(void) {
  checkPrototypes();
  checkMarkers();
  checkReservedNameAsValue();
  checkFunctions();
  checkChoices();
  checkWrappers();
}
