// The AVX-512 instructions that SIMD libraries use under -march=native.
// REQUIRES: avx512f
// RUN: %check-c --skip O1 --skip O3 --skip fast-math --skip unplanned --skip unoptimized --skip asan %s -- -mavx512f

#include "check.h"

#include <immintrin.h>

static double total(__m512d v) {
  return _mm512_reduce_add_pd(v * _mm512_set_pd(1, 2, 3, 4, 5, 6, 7, 8));
}

static double exact(double *x, int n) {
  __m512d a = _mm512_loadu_pd(x), b = _mm512_loadu_pd(x + 8);
  __m512i order = _mm512_set_epi64(9, 2, 15, 0, 3, 3, 12, opaqueInt(6));
  return total(_mm512_max_pd(a, b) * _mm512_min_pd(a, b * b)) +
         total(_mm512_fmaddsub_pd(a, b, a) * _mm512_floor_pd(b)) +
         total(_mm512_permutex2var_pd(a, order, b) *
               _mm512_permutexvar_pd(order, a) *
               _mm512_permutevar_pd(b, order));
}

static double estimates(double x) {
  __m512d v = _mm512_set1_pd(x);
  return _mm512_rsqrt14_pd(v)[1] + _mm512_rcp14_pd(v)[7];
}

int main(void) {
  CHECK_DERIVATIVES(exact, 16);
  EXPECT_NEAR(__enzyme_autodiff(estimates, opaque(4)), -0.125, 1e-4);
  EXPECT_NEAR(__enzyme_fwddiff(estimates, opaque(4), 1.0), -0.125, 1e-4);
}
