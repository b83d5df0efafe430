// Algorithms that work in place, and pointers that alias.
// RUN: %check-c %s

#include "check.h"

#include <math.h>

static double prefixProduct(double *x, int n) {
  for (int i = 1; i < n; ++i)
    x[i] *= x[i - 1];
  return x[n - 1];
}

static double overwrittenByConstant(double *x, int n) {
  double v = x[0] * x[1];
  x[0] = 3;
  x[1] = 0;
  return v * x[0];
}

static double swappedBuffers(double *x, int n) {
  double other[8], *from = x, *to = other;
  for (int step = 0; step < n; ++step) {
    for (int i = 0; i < n; ++i)
      to[i] = from[i] + 0.2 * from[(i + 1) % n] * from[(i + n - 1) % n];
    double *old = from;
    from = to;
    to = old;
  }
  return from[0] * to[1];
}

static double insertionSort(double *x, int n) {
  for (int i = 1; i < n; ++i)
    for (int j = i; j > 0 && x[j - 1] > x[j]; --j) {
      double larger = x[j - 1];
      x[j - 1] = x[j];
      x[j] = larger;
    }
  return x[0] * x[n / 2];
}

static double cholesky(double *a, int size) {
  int n = size / 3;
  double logDet = 0;
  for (int i = 0; i < n; ++i) {
    for (int j = 0; j <= i; ++j) {
      double v = a[i * n + j];
      for (int k = 0; k < j; ++k)
        v -= a[i * n + k] * a[j * n + k];
      a[i * n + j] = i == j ? sqrt(v) : v / a[j * n + j];
    }
    logDet += 2 * log(a[i * n + i]);
  }
  return logDet;
}

NOINLINE static void multiply(double *out, const double *a, const double *b,
                              int n) {
  for (int i = 0; i < n; ++i)
    out[i] = a[i] * sin(b[i]);
}
static double overlapping(double *x, int n) {
  multiply(x, x, x, n);
  multiply(x + 1, x, x + 2, n - 2);
  multiply(x, x + 1, x, n - 1);
  return x[0];
}

static double scatter(double *x, int n) {
  static const int targets[] = {2, 2, 0, 3, 2, 5};
  for (int i = 0; i < n; ++i)
    x[targets[i]] += x[i] * x[targets[i]];
  return x[2];
}

static double overwrittenIndices(double *x, int n) {
  int index[8];
  for (int i = 0; i < n; ++i)
    index[i] = i;
  double v = 1;
  for (int round = 0; round < n; ++round)
    for (int i = 0; i < n; ++i) {
      v = sin(v) + x[index[i]] * x[i];
      index[i] = (2 * index[i] + round) % n;
    }
  return v;
}

int main(void) {
  CHECK_DERIVATIVES(prefixProduct, 6);
  CHECK_DERIVATIVES(overwrittenByConstant, 3);
  CHECK_DERIVATIVES(swappedBuffers, 4);
  CHECK_DERIVATIVES(swappedBuffers, 5);
  CHECK_DERIVATIVES(insertionSort, 7);
  CHECK_DERIVATIVES_AT(cholesky, 4, 0, 0, 1, 5, 0, -2, 0.5, 6);
  CHECK_DERIVATIVES(overlapping, 6);
  CHECK_DERIVATIVES(scatter, 6);
  CHECK_DERIVATIVES(overwrittenIndices, 5);
}
