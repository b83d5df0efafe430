// Vector mode over a nested request, under one, and both at once.
// RUN: %check-c --skip O1 --skip O3 --skip fast-math --skip unplanned \
// RUN:   --skip O2 %s

#include "check.h"

#include <stdlib.h>

extern int enzyme_width, enzyme_dupv;

struct Triple {
  double at[3];
};
struct Triple __enzyme_fwddiff_triple(void *, ...);

/// x^2 y^3 z, through the heap.
static double monomial(const double *x) {
  int n = opaqueInt(3);
  double *products = malloc(n * sizeof(double));
  products[0] = x[0] * x[0] * x[1] * x[1];
  for (int i = 1; i < n; ++i)
    products[i] = products[i - 1] * x[i];
  double result = products[n - 1];
  free(products);
  return result;
}

static const double POINT[3] = {2, 3, 5};
static const double HESSIAN[3][3] = {
    {270, 540, 108}, {540, 360, 108}, {108, 108, 0}};

static void reverseGradient(const double *x, double *g) {
  g[0] = g[1] = g[2] = 0;
  __enzyme_autodiff(monomial, x, g);
}

static void wideForwardGradient(const double *x, double *g) {
  double e[3][3] = {{1, 0, 0}, {0, 1, 0}, {0, 0, 1}};
  struct Triple t =
      __enzyme_fwddiff_triple(monomial, enzyme_width, 3, x, e[0], e[1], e[2]);
  for (int i = 0; i < 3; ++i)
    g[i] = t.at[i];
}

static void storeMonomial(const double *x, double *y) { *y = monomial(x); }

/// Each direction gives another multiple of the gradient.
static void wideReverseGradient(const double *x, double *g) {
  double y, seeds[] = {2, 5}, dx[2][3] = {{0}};
  __enzyme_autodiff(storeMonomial, enzyme_width, 2, enzyme_dupv, sizeof dx[0],
                    x, dx, &y, &seeds[0], &seeds[1]);
  for (int i = 0; i < 3; ++i)
    g[i] = 3 * dx[0][i] - dx[1][i];
}

/// A matrix whose rows are the directions of a request, and one for its answer.
struct Rows {
  double unit[3][3], found[3][3];
};

static struct Rows fresh(void) {
  return (struct Rows){{{1, 0, 0}, {0, 1, 0}, {0, 0, 1}}, {{0}}};
}

#define EXPECT_HESSIAN(requests)                                               \
  do {                                                                         \
    struct Rows r = fresh();                                                   \
    double g[3];                                                               \
    requests;                                                                  \
    for (int i = 0; i < 9; ++i)                                                \
      EXPECT(r.found[i / 3][i % 3], HESSIAN[i / 3][i % 3]);                    \
  } while (0)

#define EXPECT_WIDE_OVER(gradient)                                             \
  EXPECT_HESSIAN(__enzyme_fwddiff(gradient, enzyme_width, 3, enzyme_dupv,      \
                                  sizeof g, POINT, r.unit, g, r.found[0],      \
                                  r.found[1], r.found[2]));                    \
  EXPECT_HESSIAN(__enzyme_autodiff(gradient, enzyme_width, 3, enzyme_dupv,     \
                                   sizeof g, POINT, r.found, g, r.unit[0],     \
                                   r.unit[1], r.unit[2]))

#define EXPECT_SCALAR_OVER(gradient)                                           \
  EXPECT_HESSIAN(for (int k = 0; k < 3; ++k) __enzyme_fwddiff(                 \
      gradient, POINT, r.unit[k], g, r.found[k]));                             \
  EXPECT_HESSIAN(for (int k = 0; k < 3; ++k) __enzyme_autodiff(                \
      gradient, POINT, r.found[k], g, r.unit[k]))

int main(void) {
  EXPECT_WIDE_OVER(reverseGradient);
  EXPECT_SCALAR_OVER(wideForwardGradient);
  EXPECT_SCALAR_OVER(wideReverseGradient);
  EXPECT_WIDE_OVER(wideForwardGradient);
  EXPECT_WIDE_OVER(wideReverseGradient);
}
