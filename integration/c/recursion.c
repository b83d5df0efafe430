// Direct and mutual recursion.
// RUN: %check-c %s

#include "check.h"

#include <math.h>

static double power(double x, int n) {
  if (n == 0)
    return 1;
  double half = power(x, n / 2);
  return n % 2 ? half * half * x : half * half;
}
static double powers(double *x, int n) {
  return power(x[0], 3 * n) + power(x[1], n);
}

static double pairwise(double *x, int n) {
  if (n == 1)
    return x[0];
  return sin(pairwise(x, n / 2)) * pairwise(x + n / 2, n - n / 2);
}

static double odd(double *x, int n);
NOINLINE static double even(double *x, int n) {
  return n == 0 ? 1 : x[0] * odd(x + 1, n - 1);
}
NOINLINE static double odd(double *x, int n) {
  if (n == 0)
    return 0.5;
  x[0] = cos(x[0] + even(x + 1, n - 1));
  return x[0] * x[-1];
}

static double butterflies(double *x, int n) {
  if (n == 1)
    return x[0];
  for (int i = 0; i < n / 2; ++i) {
    double a = x[i], b = x[i + n / 2];
    x[i] = a * b;
    x[i + n / 2] = sin(a - b);
  }
  return butterflies(x, n / 2) + butterflies(x + n / 2, n / 2);
}

/// Each level reads its caller's frame.
static double frames(double *x, int n) {
  if (n == 1)
    return x[0];
  double local[8];
  for (int i = 0; i + 1 < n; ++i)
    local[i] = sin(x[i] * x[i + 1]) + x[i];
  return frames(local, n - 1) * local[0];
}

/// The argument that is constant at the top is active further down.
static double alternate(const double *a, const double *b, int depth) {
  return depth == 0 ? a[0] : sin(alternate(b, a, depth - 1)) * a[1];
}
static double swappedActivity(double *x, int n) {
  static const double constants[] = {0.4, 1.7};
  return alternate(x, constants, n) + alternate(x, constants, n + 1);
}

static double descend(double v, double rate, int depth) {
  return depth == 0 ? v : descend(v - rate * sin(v), rate, depth - 1) * 1.0001;
}
static double deep(double *x, int n) {
  return descend(x[0], 1e-3 * x[1], 500 * n);
}

int main(void) {
  CHECK_DERIVATIVES(powers, 3);
  CHECK_DERIVATIVES(pairwise, 7);
  CHECK_DERIVATIVES(even, 6);
  CHECK_DERIVATIVES(butterflies, 8);
  CHECK_DERIVATIVES(frames, 5);
  CHECK_DERIVATIVES(swappedActivity, 2);
  CHECK_DERIVATIVES(deep, 2);
}
