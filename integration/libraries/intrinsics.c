// The x86 instructions that combine or choose lanes, and unions of a vector
// with its lanes, which the ABI passes as doubles.
// REQUIRES: avx2
// RUN: %check-c --skip O1 --skip O3 --skip fast-math --skip unplanned --skip asan %s -- -mavx2 -mfma

#include "check.h"

#include <immintrin.h>

static double total(__m256d v) { return v[0] + 2 * v[1] + 3 * v[2] + 5 * v[3]; }

static double doubles(double *x, int n) {
  __m256d a = _mm256_loadu_pd(x), b = _mm256_loadu_pd(x + 4);
  __m256i order = _mm256_set_epi64x(0, 2, opaqueInt(2), 2);
  __m128d c = _mm_loadu_pd(x), d = _mm_loadu_pd(x + 5);
  return total(_mm256_hadd_pd(a, b) * _mm256_hsub_pd(b, a)) +
         total(_mm256_addsub_pd(a, b) * _mm256_fmaddsub_pd(a, b, a)) +
         total(_mm256_blendv_pd(a, b * b, a) * _mm256_permutevar_pd(a, order)) +
         total(_mm256_set_m128d(_mm_dp_pd(c, d, 0x32),
                                _mm_max_sd(c, d) * _mm_min_sd(c, d))) +
         _mm_comilt_sd(c, d) * x[0];
}

/// Exact for small whole numbers, so that differences of it are exact too.
static double floats(double x) {
  __m256 a = _mm256_set_ps(1, x, 2, 3 * x, 5, x + 1, -x, 7);
  __m256 b = _mm256_set_ps(x, 2, 3, x, 2 * x, 4, x, 1 - x);
  __m256i order = _mm256_set_epi32(1, 6, 3, 3, opaqueInt(7), 0, 2, 5);
  __m256 v =
      _mm256_dp_ps(a, b, 0x7d) + _mm256_hadd_ps(a, b) * a +
      _mm256_permutevar8x32_ps(a, order) * _mm256_permutevar_ps(b, order);
  double sum = 0;
  for (int i = 0; i < 8; ++i)
    sum += (i + 1) * v[i];
  return sum;
}

static double estimates(double x) {
  __m128 lone = _mm_set_ss(x), all = _mm_set1_ps(x);
  return _mm_rsqrt_ss(lone)[0] + _mm_rcp_ss(lone)[0] + _mm_rsqrt_ps(all)[1] +
         _mm_rcp_ps(all)[2];
}

typedef union {
  __m128 packed;
  float lanes[4];
} Vector;

NOINLINE static Vector times(Vector a, Vector b) {
  return (Vector){a.packed * b.packed};
}

static double byValue(double x) {
  Vector a = {.lanes = {x, 2, 3, x + 1}};
  Vector cube = times(times(a, a), a);
  return cube.lanes[0] + cube.lanes[3];
}

/// Moves the low half of a vector as one double.
static double halves(double x) {
  float pair[2];
  __m128 v = _mm_set_ps(2 * x, 1, x + 1, x);
  _mm_store_sd((double *)pair, _mm_castps_pd(v * v));
  __m128 product = v * _mm_castpd_ps(_mm_load1_pd((double *)pair));
  return product[0] + product[3];
}

int main(void) {
  EXPECT_SLOPE(halves, 2, 54);
  CHECK_DERIVATIVES(doubles, 8);
  EXPECT_SLOPE(floats, 3, (floats(4) - floats(2)) / 2);
  EXPECT(__enzyme_fwddiff_dual(floats, enzyme_primal_return, 3.0, 1.0).value,
         floats(3));
  EXPECT_NEAR(__enzyme_autodiff(estimates, opaque(4)), -0.25, 1e-3);
  EXPECT_NEAR(__enzyme_fwddiff(estimates, opaque(4), 1.0), -0.25, 1e-3);
  EXPECT_SLOPE(byValue, 2, 39);
}
