// x86 intrinsics and the one-line assembly that SIMD libraries use.
// REQUIRES: x86
// RUN: %check-c %s

#include "check.h"

#include <emmintrin.h>
#include <stdint.h>
#include <stdlib.h>

static double total(__m128d v) { return v[0] * 2 + v[1] * 3; }

static double extremes(double *x, int n) {
  __m128d a = _mm_loadu_pd(x), b = _mm_loadu_pd(x + 2);
  return total(_mm_max_pd(a, b) * _mm_min_pd(a, b * b));
}

static double inAssembly(double *x, int n) {
  __m128d a = _mm_loadu_pd(x), b = _mm_loadu_pd(x + 2), larger = b;
  __asm__("# a comment");
  __asm__("maxpd %1, %0" : "+x"(larger) : "x"(a));
  __asm__("" : "+x"(larger));
  return total(larger * a);
}

static double throughMemory(double *x, int n) {
  __m128d a = _mm_loadu_pd(x), shift = _mm_set1_pd(0x1.8p52);
  __m128d rounded = 5 * a + shift;
  __asm__("" : "+g,x"(rounded));
  rounded -= shift;
  __asm__("" : "+g,x"(rounded));
  return total(rounded * a);
}

static double signsAndMasks(double *x, int n) {
  __m128d a = _mm_loadu_pd(x), b = _mm_loadu_pd(x + 2),
          sign = _mm_set1_pd(-0.0);
  __m128d less = _mm_cmplt_pd(a, b);
  __m128d chosen = _mm_or_pd(_mm_and_pd(less, a * a), _mm_andnot_pd(less, b));
  __m128d steps = _mm_cvtepi32_pd(_mm_cvttpd_epi32(a * 7));
  return total(_mm_andnot_pd(sign, a) * _mm_xor_pd(sign, chosen) + steps * b);
}

/// Doubles that are shuffled as integers, in memory that was aligned by hand.
static double shuffledAsIntegers(double *x, int n) {
  char *raw = malloc(n * sizeof(double) + 16);
  double *aligned = (double *)(((uintptr_t)raw + 15) & ~(uintptr_t)15), sum = 0;
  for (int i = 0; i < n; ++i)
    aligned[i] = x[i] * x[0];
  for (int i = 0; i < n; i += 2) {
    __m128i bits = _mm_load_si128((__m128i *)(aligned + i));
    sum += total(_mm_castsi128_pd(_mm_shuffle_epi32(bits, 0x4e)));
  }
  free(raw);
  return sum;
}

int main(void) {
  CHECK_DERIVATIVES(extremes, 4);
  CHECK_DERIVATIVES(inAssembly, 4);
  CHECK_DERIVATIVES(throughMemory, 2);
  CHECK_DERIVATIVES(signsAndMasks, 4);
  CHECK_DERIVATIVES(shuffledAsIntegers, 6);
}
