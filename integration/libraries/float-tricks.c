// The tricks of fast math: adding a huge number rounds, and masking the bits of
// a float takes its mantissa.
// REQUIRES: x86
// RUN: %check-c --skip O1 --skip fast-math --skip unplanned --skip asan %s

#include "check.h"

#include <emmintrin.h>
#include <math.h>
#include <stdint.h>
#include <string.h>

static double fraction(double x) { return x - ((x + 0x1.8p52) - 0x1.8p52); }

static double eitherSign(double x) {
  double shift = copysign(0x1p52, x), chosen = x < 0 ? -0x1p52 : 0x1p52;
  return x * ((x + shift) - shift) + x * ((x + chosen) - chosen);
}

static double inLanes(double x) {
  __m128 v = _mm_set_ps(0, 0, x, -x);
  __m128 shift =
      _mm_or_ps(_mm_and_ps(v, _mm_set1_ps(-0.0F)), _mm_set1_ps(0x1p23F));
  __m128 product = v * (v + shift - shift);
  return product[0] + product[1];
}

/// The usual fast exponential, which takes its scale from the bits of the sum.
static double powerOfTwo(double *x, int n) {
  double shifted = x[0] * x[1] + 0x1.8p52, scale = 0;
  uint64_t bits = 0;
  memcpy(&bits, &shifted, sizeof(bits));
  bits = (bits + 1023) << 52;
  memcpy(&scale, &bits, sizeof(scale));
  return scale * exp2(x[0] * x[1] - (shifted - 0x1.8p52));
}

static double mantissa(double x) {
  uint64_t bits = 0;
  memcpy(&bits, &x, sizeof(bits));
  bits = (bits & 0x800fffffffffffff) | 0x3fe0000000000000;
  memcpy(&x, &bits, sizeof(x));
  return x;
}

static double unsignedMantissa(double x) {
  __m128i bits = _mm_castps_si128(_mm_set_ps(0, 0, x, 3 * x));
  __m128 result = _mm_castsi128_ps((bits & _mm_set1_epi32(0x7fffff)) |
                                   _mm_set1_epi32(0x3f800000));
  return result[0] + result[1];
}

static double ordinary(double x) { return (x + 1e6) - 1e6; }

static double plusMebibytes(double x) { return (float)x + 8 * 1024 * 1024; }

int main(void) {
  EXPECT_SLOPE(fraction, 2.25, 1);
  EXPECT_SLOPE(eitherSign, -2.25, -4);
  EXPECT_SLOPE(inLanes, 2.25, 4);
  CHECK_DERIVATIVES_AT(powerOfTwo, 1.7, 2.5);
  EXPECT_SLOPE(mantissa, -0.1, 8);
  EXPECT_SLOPE(mantissa, 0x1p-1030, 0x1p1021);
  EXPECT_SLOPE(unsignedMantissa, -5, -0.625);
  const double points[] = {-5.5, 0, -0x1p-1030, INFINITY, NAN};
  for (int i = 0; i < 5; ++i)
    EXPECT(__enzyme_fwddiff_dual(mantissa, enzyme_primal_return, points[i], 1.0)
               .value,
           mantissa(points[i]));
  EXPECT_SLOPE(ordinary, 2.25, 1);
  EXPECT_SLOPE(plusMebibytes, 1e9, 1);
}
