// The Hessian of a float loop that the SLP vectorizer likes is the same at
// every optimization level.
// RUN: %check-c %s

#include "check.h"

#include <math.h>

#define DEFINE_ORBIT(name, Real, sin, cos, exp)                                \
  static Real name(const Real *x) {                                            \
    Real a = x[0], b = x[1];                                                   \
    for (int i = 0; i < 5; ++i) {                                              \
      Real nextA = a * (Real)0.5 + sin(b) * exp(-a * a);                       \
      Real nextB = b * (Real)0.5 + cos(a) * exp(-b * b);                       \
      a = nextA;                                                               \
      b = nextB;                                                               \
    }                                                                          \
    return a * b;                                                              \
  }

DEFINE_ORBIT(orbit, float, sinf, cosf, expf)
DEFINE_ORBIT(preciseOrbit, double, sin, cos, exp)

static void gradient(const float *x, float *g) {
  g[0] = g[1] = 0;
  __enzyme_autodiff(orbit, x, g);
}

static double secondDifference(const float *x, int i, int j) {
  double h = 1e-3, total = 0;
  for (int s = -1; s <= 1; s += 2)
    for (int t = -1; t <= 1; t += 2) {
      double moved[] = {x[0], x[1]};
      moved[i] += s * h;
      moved[j] += t * h;
      total += s * t * preciseOrbit(moved);
    }
  return total / (4 * h * h);
}

int main(void) {
  float x[] = {opaque(0.3), opaque(-0.6)}, g[2];
  for (int i = 0; i < 2; ++i) {
    float direction[] = {i == 0, i == 1}, column[2];
    __enzyme_fwddiff(gradient, x, direction, g, column);
    float row[] = {0, 0}, seed[] = {i == 0, i == 1};
    __enzyme_autodiff(gradient, x, row, g, seed);
    for (int j = 0; j < 2; ++j) {
      EXPECT_NEAR(column[j], secondDifference(x, i, j), 1e-4);
      EXPECT_NEAR(row[j], secondDifference(x, i, j), 1e-4);
    }
  }
}
