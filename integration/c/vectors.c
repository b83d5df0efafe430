// GCC's vector types.
// RUN: %check-c %s

#include "check.h"

#include <string.h>

typedef double Double4 __attribute__((vector_size(32), aligned(8)));
typedef double Double2 __attribute__((vector_size(16)));
typedef float Float4 __attribute__((vector_size(16)));

static double blocks(double *x, int n) {
  Double4 total = {1, 2, 3, 4};
  for (int i = 0; i + 4 <= n; i += 4) {
    Double4 *block = (Double4 *)&x[i];
    total = total * *block + x[0];
    *block = total / (2 + *block * *block);
  }
  return total[0] * total[1] + total[2] * total[3];
}

NOINLINE static Double2 swapProduct(Double2 a, Double2 b) {
  return __builtin_shufflevector(a, b, 1, 2) *
         __builtin_shufflevector(a, a, 0, 0);
}
static double shuffled(double *x, int n) {
  Double2 a, b = {x[2], 3};
  memcpy(&a, x, sizeof(a));
  Double2 c = swapProduct(swapProduct(a, b), a);
  return c[0] - 2 * c[1];
}

static double dynamicLane(double *x, int n) {
  Double4 v = {x[0], x[1], x[2], x[3]};
  for (int i = 0; i < n; ++i)
    v[i % 4] *= v[(i + 1) % 4];
  return v[n % 4];
}

/// x^2 + 4 x^2 + 9 + x^4.
static double floats(double x) {
  Double4 wide = {x, 2 * x, 3, x * x};
  Float4 v = __builtin_convertvector(wide, Float4);
  v *= v;
  return v[0] + v[1] + v[2] + v[3];
}

int main(void) {
  CHECK_DERIVATIVES(blocks, 9);
  CHECK_DERIVATIVES(shuffled, 3);
  CHECK_DERIVATIVES(dynamicLane, 6);
  EXPECT_SLOPE(floats, 2, 20 + 32);
}
