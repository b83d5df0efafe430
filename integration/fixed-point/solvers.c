// RUN: %check-c %s -- -I%S/../../include

#include "check.h"

#include <math.h>

// check.h declares the entry points as this header does.
#include <enzyme/fixed_point.h>

/// Bisection has no derivative of its own: it only compares.
static void bisect(double *x, size_t n, double a) {
  double low = 0, high = 10;
  for (int i = 0; i < 60; ++i) {
    *x = (low + high) / 2;
    *(*x * *x * *x < a ? &low : &high) = *x;
  }
}

static void cubeResidual(double *r, const double *x, size_t n, double a) {
  *r = *x * *x * *x - a;
}

ENZYME_FIXED_POINT(solveCube, double, bisect, cubeResidual, (double a), (a))

static double cubeRoot(double a) {
  double x = a;
  solveCube(&x, 1, a);
  return x;
}

static double reverse(double a) { return __enzyme_autodiff(cubeRoot, a); }
static double forward(double a) { return __enzyme_fwddiff(cubeRoot, a, 1.0); }
static double second(double a) { return __enzyme_fwddiff(reverse, a, 1.0); }

static void checkOrders(void) {
  EXPECT(cubeRoot(8), 2);
  EXPECT_SLOPE(cubeRoot, 8, 1. / 12);
  EXPECT_SLOPE(reverse, 8, -1. / 144);
  EXPECT_SLOPE(forward, 8, -1. / 144);
  EXPECT(__enzyme_fwddiff(second, opaque(8), 1.0), 10. / 27 / 256);
}

static double image(const double *x, size_t n, size_t i, const double *p,
                    double gain) {
  return gain * sin(p[i] * x[(i + 1) % n]) + p[i];
}

static void iterate(double *x, size_t n, const double *p, double gain) {
  for (int sweep = 0; sweep < 200; ++sweep)
    for (size_t i = 0; i < n; ++i)
      x[i] = image(x, n, i, p, gain);
}

/// The equations are out of order, so the factorization must pivot.
static void ringResidual(double *r, const double *x, size_t n, const double *p,
                         double gain) {
  for (size_t i = 0; i < n; ++i)
    r[(i + 2) % n] += image(x, n, i, p, gain) - x[i];
}

ENZYME_FIXED_POINT(solveRing, double, iterate, ringResidual,
                   (const double *p, double gain), (p, gain))

/// Each solution starts from the last, and then overwrites the parameters.
static double steps(double *p, int n) {
  double x[5] = {p[0]};
  for (int step = 0; step < 3; ++step) {
    solveRing(x, n, p, 0.2 * cos(p[1]));
    for (int i = 0; i < n; ++i)
      p[i] = 0.5 * x[i];
  }
  return x[0] * x[n - 1];
}

double dcube;
ENZYME_SHADOW(dcube) double cube = 8;

static void globalResidual(double *r, const double *x, size_t n, double a) {
  cubeResidual(r, x, n, cube);
}

ENZYME_FIXED_POINT(solveGlobal, double, bisect, globalResidual, (double a), (a))

static double globalRoot(double x) {
  solveGlobal(&x, 1, 8);
  return x;
}

/// What the named shadow holds must not enter the Jacobian of the residual.
static void checkNamedShadow(void) {
  dcube = 3;
  EXPECT(__enzyme_fwddiff(globalRoot, 1.0, 0.0), 3. / 12);
  EXPECT(__enzyme_autodiff(globalRoot, 1.0), 0);
  EXPECT(dcube, 3 + 1. / 12);
}

int main(void) {
  checkNamedShadow();
  checkOrders();
  CHECK_DERIVATIVES(steps, 5);
}
