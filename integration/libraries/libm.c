// The lesser known functions of libm, and its other names and types.
// REQUIRES: x86
// RUN: %check-c --skip O1 --skip O3 --skip fast-math --skip unplanned --skip unoptimized --skip asan %s

#define _GNU_SOURCE
#include "check.h"

#include <complex.h>
#include <fenv.h>
#include <math.h>

// Old headers call these under -ffast-math.
double __exp_finite(double);
double __lgamma_r_finite(double, int *);
__asm__(".symver __exp_finite, __exp_finite@GLIBC_2.15");
__asm__(".symver __lgamma_r_finite, __lgamma_r_finite@GLIBC_2.15");

__float128 sinf128(__float128), j1f128(__float128), tgammaf128(__float128);

static double otherNames(double *x, int n) {
  int sign = 0, exponent = 0;
  return __exp_finite(x[0]) * __lgamma_r_finite(x[1], &sign) +
         atan2f64(x[0], x[1]) * tanhf64x(x[2]) +
         frexpf32x(x[2], &exponent) * cabsf64(cexpf64(x[0] * I + x[1]));
}

static double quadruple(double *x, int n) {
  return sinf128(x[0]) * j1f128(x[1]) + tgammaf128(x[2]);
}

static double rare(double *x, int n) {
  double same = 0;
  canonicalize(&same, &x[2]);
  return significand(x[0]) * scalb(same, 3) + cimag(clog10(x[0] + x[1] * I)) +
         dfmal(x[0], x[1], dsqrtl(x[2])) * ddivl(daddl(x[0], 1), x[1]) +
         x[0] * (llogb(8 * x[1]) + finite(x[1]) + totalorder(x, x + 1));
}

static double flagged(double *x, int n) {
  fenv_t saved;
  feholdexcept(&saved);
  double quotient = x[0] / x[1];
  int failed = fetestexcept(FE_DIVBYZERO);
  fesetenv(&saved);
  return failed ? nan("") : quotient;
}

static double narrowed(double x) { return fmul(fsub(x, 1), x) * sqrtf32(x); }

static double half(double x) {
  _Float16 h = x;
  return __builtin_elementwise_sqrt(h) + h * h + __builtin_fabsf16(-h);
}

int main(void) {
  CHECK_DERIVATIVES(otherNames, 3);
  CHECK_DERIVATIVES(quadruple, 3);
  CHECK_DERIVATIVES(rare, 3);
  CHECK_DERIVATIVES(flagged, 2);
  EXPECT_SLOPE(narrowed, 4, 17);
  EXPECT_SLOPE(half, 4, 9.25);
}
