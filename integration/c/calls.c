// Calls that are not inlined.
// RUN: %check-c %s

#include "check.h"

#include <math.h>

NOINLINE static double dot(const double *a, const double *b, int n) {
  double total = 0;
  for (int i = 0; i < n; ++i)
    total += a[i] * b[i];
  return total;
}

NOINLINE static void scale(double *v, double factor, int n) {
  for (int i = 0; i < n; ++i)
    v[i] *= factor;
}

NOINLINE static double bend(double a, double b) { return sin(a) * b; }

NOINLINE static double *middle(double *v, int n) { return v + n / 2; }

NOINLINE static int polar(double x, double y, double *radius, double *angle) {
  *radius = sqrt(x * x + y * y);
  *angle = atan2(y, x);
  return x > 0;
}

static const double table[] = {2, -3, 5, 7};

static double mixedActivity(double *x, int n) {
  return dot(x, table, n) * dot(table, x, n) + dot(x, x, n) +
         dot(table, table, n) * bend(2, x[0]) * bend(x[1], 3);
}

static double overwrittenAfterCall(double *x, int n) {
  double before = dot(x, x + 1, n - 1);
  scale(x, before, n);
  return dot(x, x, n) * before;
}

static double constantOverwrittenAfterCall(double *x, int n) {
  double weights[4] = {1, 2, 3, 4}, total = 0;
  for (int i = 0; i < n; ++i) {
    total += dot(x, weights, n);
    scale(weights, -0.5 - i, n);
  }
  return total;
}

static double callsInLoop(double *x, int n) {
  double v = 1;
  for (int i = 0; i < n; ++i)
    if (x[i] > 0)
      v = bend(v, x[i]) + bend(x[i], v);
  return v;
}

static double returnedPointer(double *x, int n) {
  double *p = middle(x, n);
  *p *= x[0];
  return p[0] * p[1];
}

static double outputParameters(double *x, int n) {
  double radius, angle;
  return polar(x[0], x[1], &radius, &angle) ? radius * angle : radius;
}

int main(void) {
  CHECK_DERIVATIVES(mixedActivity, 4);
  CHECK_DERIVATIVES(overwrittenAfterCall, 4);
  CHECK_DERIVATIVES(constantOverwrittenAfterCall, 4);
  CHECK_DERIVATIVES(callsInLoop, 6);
  CHECK_DERIVATIVES(returnedPointer, 5);
  CHECK_DERIVATIVES(outputParameters, 2);
}
