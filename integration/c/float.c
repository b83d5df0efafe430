// Single precision, alone and mixed with double.
// RUN: %check-c %s

#include "check.h"

#include <math.h>
#include <string.h>

float __enzyme_autodiff_float(float (*)(float), float);
float __enzyme_fwddiff_float(float (*)(float), float, float);
float __enzyme_fwddiff_variadic(void *, ...);

static float wave(float x) { return sinf(x) * expf(x); }

static double narrowed(double x) {
  float square = x * x;
  return square * x;
}

static double truncated(double x) { return (int)x * x + floor(x); }

static float sumOfCubes(float *x, int n) {
  float copy[8];
  memcpy(copy, x, n * sizeof(float));
  double total = 0;
  for (int i = 0; i < n; ++i) {
    x[i] *= copy[i];
    total += (double)x[i] * copy[i];
  }
  return total;
}

static void checkArray(int n) {
  float x[] = {1, -2, 3, 0.5f, 4}, dx[5] = {0};
  __enzyme_autodiff(sumOfCubes, x, dx, n);
  for (int i = 0; i < n; ++i)
    EXPECT(dx[i], 3 * x[i]);
  EXPECT(x[1], 4);

  float y[] = {1, -2, 3, 0.5f, 4}, dy[] = {0, 1, 0, 0, 1};
  EXPECT(__enzyme_fwddiff_variadic(sumOfCubes, y, dy, n), 12 + 48);
  EXPECT(dy[1], -4);
}

int main(void) {
  double slope = (sin(0.5) + cos(0.5)) * exp(0.5);
  EXPECT_NEAR(__enzyme_autodiff_float(wave, opaque(0.5)), slope, 1e-6);
  EXPECT_NEAR(__enzyme_fwddiff_float(wave, opaque(0.5), 1), slope, 1e-6);
  EXPECT_SLOPE(narrowed, 1.5, 6.75);
  EXPECT_SLOPE(truncated, 3.5, 3);
  checkArray(opaqueInt(5));
}
