// C's complex functions, in each quadrant and on the axes.
// RUN: %check-c --skip O1 --skip O3 --skip fast-math --skip unplanned %s

#include "check.h"

#include <complex.h>

// clang-format off
#define FUNCTIONS(APPLY)                                                       \
  APPLY(cabs) APPLY(carg) APPLY(conj) APPLY(cproj) APPLY(cexp) APPLY(clog)     \
  APPLY(csqrt) APPLY(csin) APPLY(ccos) APPLY(ctan) APPLY(csinh) APPLY(ccosh)   \
  APPLY(ctanh) APPLY(casin) APPLY(cacos) APPLY(catan) APPLY(casinh)            \
  APPLY(cacosh) APPLY(catanh)
// clang-format on

/// Applies the function number `x[2]` to the first two entries, in place.
static double apply(double *x, int n) {
  double complex z = __builtin_complex(x[0], x[1]), w = 0;
  int index = 0, chosen = (int)x[2];
#define CHOOSE(f)                                                              \
  if (index++ == chosen)                                                       \
    w = f(z);
  FUNCTIONS(CHOOSE)
  x[0] = creal(w);
  x[1] = cimag(w);
  return x[0] - x[1];
}

static double arithmetic(double *x, int n) {
  double complex z = x[0] + x[1] * I, w = x[2] + x[3] * I;
  return cabs(z * w + z / w + w / (z * I) + cpow(z, w));
}

static double squareAtZero(double x) {
  return creal(cpow(x, 2) + 3 * cpow(x, 1));
}

static double saturated(double x) { return creal(ctanh(800 * x + I)); }

int main(void) {
  const double points[][2] = {{0.7, 0.6}, {-1.4, 0.3}, {-0.2, -2},
                              {3, -0.5},  {0, 0.5},    {0.5, 0}};
#define NAME(f) f##Index,
  enum { FUNCTIONS(NAME) count };
  for (int f = 0; f < count; ++f)
    // The last point lies on the branch cut of cacosh.
    for (int i = 0; i < (f == cacoshIndex ? 5 : 6); ++i)
      CHECK_DERIVATIVES_AT(apply, points[i][0], points[i][1], f + 0.5);
  EXPECT_SLOPE(squareAtZero, 0, 3);
  EXPECT_SLOPE(saturated, 1, 0);
  CHECK_DERIVATIVES(arithmetic, 6);
}
