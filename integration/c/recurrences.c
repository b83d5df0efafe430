// Loops that carry a few active scalars, and so accumulate their Jacobians. The
// remarks show which do.
// RUN: %check-c %s
// RUN: clang -O2 -fpass-plugin=%plugin -Rpass=enzyme -I%S/../Inputs -c %s \
// RUN:   -o %t.o 2>&1 | FileCheck %s
#include "check.h"

#include <math.h>

extern int enzyme_strong_zero;
float __enzyme_autodiff_float(void *, ...);

static double pendulum(double *x, int n) {
  double angle = x[0], speed = x[1], pull = x[2], step = x[3] / 4;
  // CHECK-DAG: recurrences.c:[[@LINE+1]]:{{.*}} loop preaccumulated
  for (int i = 4; i < n; ++i) {
    speed -= step * pull * sin(angle);
    angle += step * speed;
  }
  x[0] = speed;
  return angle;
}

static double newton(double *x, int n) {
  double target = x[0] * x[0] + 1, root = x[1] * x[1] + 1;
  // CHECK-DAG: recurrences.c:[[@LINE+1]]:{{.*}} loop preaccumulated
  while (fabs(root * root - target) > 0.01)
    root = (root + target / root) / 2;
  return root;
}

static double branches(double *x, int n) {
  double a = x[0], b = x[1], sum = 0;
  // CHECK-DAG: recurrences.c:[[@LINE+1]]:{{.*}} loop preaccumulated
  for (int i = 2; i < n; ++i) {
    if (a > 0.3)
      a = i % 3 ? log(a) * b : exp(-a);
    else
      a = cos(a * b);
    sum += a * a;
  }
  return sum;
}

static double nest(double *x, int n) {
  double a = x[0], b = x[1];
  // CHECK-DAG: recurrences.c:[[@LINE+1]]:{{.*}} loop preaccumulated
  for (int i = 2; i < n; ++i) {
    for (int j = 2; j < i; ++j)
      a = sin(a + b);
    a *= b;
  }
  return a;
}

static double constantCount(double *x, int n) {
  double a = x[0], b = x[1];
  // CHECK-DAG: recurrences.c:[[@LINE+1]]:{{.*}} loop preaccumulated
  for (int i = 0; i < 300; ++i)
    a += 0.01 * cos(a * b);
  return a;
}

NOINLINE static double series(double x, int terms) {
  double term = 1, sum = 0;
  // CHECK-DAG: recurrences.c:[[@LINE+1]]:{{.*}} loop preaccumulated
  for (int k = 1; k <= terms; ++k) {
    sum += term;
    term *= x / k;
  }
  return sum;
}

static double calls(double *x, int n) {
  for (int i = 1; i < n; ++i)
    x[i] *= series(x[i - 1], i - 1);
  return x[n - 1];
}

// The first slope in `a` is infinite, but nothing flows through it.
static double fromZero(double p, int n) {
  double a = 0;
  // CHECK-DAG: recurrences.c:[[@LINE+1]]:{{.*}} loop preaccumulated
  for (int i = 0; i < n; ++i)
    a = sqrt(a) + p;
  return a;
}

// A later iteration cuts off the infinite slope of an earlier one.
static double restarts(double p, int n, int restart) {
  double a = p - 2;
  // CHECK-DAG: recurrences.c:[[@LINE+1]]:{{.*}} loop preaccumulated
  for (int i = 0; i < n; ++i)
    a = i == restart ? p * p : sqrt(a);
  return a;
}

static double unused(double p, int n, int use) {
  double a = p - 2, b = p;
  // CHECK-DAG: recurrences.c:[[@LINE+1]]:{{.*}} loop preaccumulated
  for (int i = 0; i < n; ++i) {
    a = sqrt(a);
    b *= p;
  }
  return use ? a * b : b;
}

// The slope of the map overflows.
static void chaos(const double *x, double *y, int n) {
  double a = *x;
  // CHECK-DAG: recurrences.c:[[@LINE+1]]:{{.*}} loop preaccumulated
  for (int i = 0; i < n; ++i)
    a = 3.99 * a * (1 - a);
  y[0] = a;
  y[1] = 3 * *x;
}

// Rounding 1 - h would put the slope off by 0.8 percent.
static float decay(const float *start, float h, int n) {
  float y = *start;
  // CHECK-DAG: recurrences.c:[[@LINE+1]]:{{.*}} loop preaccumulated
  for (int i = 0; i < n; ++i)
    y -= h * fabsf(y);
  return y;
}

static double power(double x, int n) {
  double product = 1;
  for (int i = 0; i < n; ++i)
    product *= x;
  return product;
}

static double slope(double x, int n) { return __enzyme_autodiff(power, x, n); }

static double flatRoots(double p, int n) {
  for (int i = 0; i < n; ++i)
    p = sqrt(p) * (i - 1);
  return p;
}

int main(void) {
  for (int steps = 0; steps < 6; ++steps) {
    CHECK_DERIVATIVES(pendulum, 4 + steps);
    CHECK_DERIVATIVES(branches, 2 + steps);
    CHECK_DERIVATIVES(nest, 2 + steps);
    CHECK_DERIVATIVES(calls, 1 + steps);
  }
  CHECK_DERIVATIVES(constantCount, 2);
  CHECK_DERIVATIVES_AT(newton, 0, 0);
  CHECK_DERIVATIVES_AT(newton, 0.5, 0.4);
  CHECK_DERIVATIVES_AT(newton, 0.5, 3);

  double two = opaque(2);
  EXPECT(__enzyme_autodiff(fromZero, 2 * two, opaqueInt(0)), 0);
  EXPECT(__enzyme_autodiff(fromZero, 2 * two, opaqueInt(1)), 1);
  EXPECT(__enzyme_autodiff(fromZero, 2 * two, opaqueInt(2)), 1.25);
  EXPECT(__enzyme_autodiff(restarts, two, opaqueInt(4), opaqueInt(2)), 1);
  EXPECT(__enzyme_autodiff(unused, two, opaqueInt(2), opaqueInt(0)), 12);

  double x = 0.3, dx = 0, y[2], dy[] = {0, 1};
  __enzyme_autodiff(chaos, &x, &dx, y, dy, opaqueInt(5000));
  EXPECT(dx, 3);

  float start = 1, slopeOfStart = 0;
  __enzyme_autodiff_float(decay, &start, &slopeOfStart, enzyme_const, 3.1e-6f,
                          opaqueInt(300000));
  EXPECT_NEAR(slopeOfStart, exp(-0.93), 3e-4);

  for (int n = 0; n < 5; ++n) {
    double expected = n * (n - 1) * pow(1.5, n - 2);
    EXPECT(__enzyme_autodiff(slope, 1.5, opaqueInt(n)), expected);
    EXPECT(__enzyme_fwddiff(slope, 1.5, 1.0, opaqueInt(n)), expected);
  }
  EXPECT(
      __enzyme_autodiff(flatRoots, enzyme_strong_zero, two - 2, opaqueInt(2)),
      0);
}
