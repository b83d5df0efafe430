// A recursive in-place radix-2 Fourier transform followed by its inverse, and
// the gradient of a weighted sum of the result. Complex values are pairs.

#include "harness.h"

#include <math.h>

static void swap(real *a, real *b) {
  real old = *a;
  *a = *b;
  *b = old;
}

static void reverseBits(real *data, int n) {
  for (int i = 1, j = 0; i < n; ++i) {
    int bit = n >> 1;
    for (; j & bit; bit >>= 1)
      j ^= bit;
    j ^= bit;
    if (i < j) {
      swap(&data[2 * i], &data[2 * j]);
      swap(&data[2 * i + 1], &data[2 * j + 1]);
    }
  }
}

/// Transforms `n` values that are in bit-reversed order.
static void butterflies(real *data, int n, int sign) {
  if (n == 1)
    return;
  real *even = data, *odd = data + n;
  butterflies(even, n / 2, sign);
  butterflies(odd, n / 2, sign);
  double angle = sign * 2 * M_PI / n;
  double stepRe = cos(angle), stepIm = sin(angle), re = 1, im = 0;
  for (int i = 0; i < n; i += 2) {
    real turnedRe = re * odd[i] - im * odd[i + 1];
    real turnedIm = re * odd[i + 1] + im * odd[i];
    odd[i] = even[i] - turnedRe;
    odd[i + 1] = even[i + 1] - turnedIm;
    even[i] += turnedRe;
    even[i + 1] += turnedIm;
    double nextRe = re * stepRe - im * stepIm;
    im = re * stepIm + im * stepRe;
    re = nextRe;
  }
}

static void fft(real *data, int n) {
  reverseBits(data, n);
  butterflies(data, n, -1);
}

static void inverseFft(real *data, int n) {
  reverseBits(data, n);
  butterflies(data, n, 1);
  for (int i = 0; i < 2 * n; ++i)
    data[i] /= n;
}

real roundTrip(real *data, const double *weights, int n) {
  fft(data, n);
  inverseFft(data, n);
  real total = 0;
  for (int i = 0; i < 2 * n; ++i)
    total += weights[i] * data[i];
  return total;
}

void setUp(struct Problem *p) {
  expectSizes(p, 1, "log2(values)");
  uint64_t random = 1;
  allocateProblem(p, (size_t)2 << p->sizes[0], 1);
  fillUniform(&random, p->x, p->inputs, 0, 1);
  p->constants = uniformReals(&random, p->inputs, 0, 1);
}

void objective(const struct Problem *p, const real *x, real *y) {
  real *data = copyOf(x, p->inputs);
  *y = roundTrip(data, p->constants, 1 << p->sizes[0]);
  DELETE_ARRAY(data);
}

#ifndef NO_REQUEST
void gradient(struct Problem *p) {
  double *data = copyOf(p->x, p->inputs);
  resetShadows(p);
  __enzyme_autodiff((void *)roundTrip, enzyme_dup, data, p->dx, enzyme_const,
                    p->constants, enzyme_const, 1 << p->sizes[0]);
  free(data);
}
#endif
