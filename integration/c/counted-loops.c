// Loops whose trip counts are known on entry, zero included.
// RUN: %check-c %s

#include "check.h"

#include <math.h>
#include <stddef.h>

static double product(double *x, int n) {
  double p = x[0];
  for (int i = 1; i < n; ++i)
    p *= x[i];
  return p;
}

static double downwards(double *x, int n) {
  double v = 0.3;
  for (int i = n - 1; i >= 0; i -= 2)
    v = sin(v * x[i]) + x[i];
  return v;
}

static double unsignedCountdown(double *x, int n) {
  double v = 1;
  for (size_t i = n; i-- > 0;)
    v = v * x[0] + x[i];
  return v;
}

static double pointerWalk(double *x, int n) {
  double v = 1;
  for (double *p = x, *end = x + n; p != end; ++p)
    *p = v = cos(v) * *p;
  return v;
}

static double rotatingValues(double *x, int n) {
  double a = x[0], b = 1, c = 0.5;
  for (int i = 0; i < n; ++i) {
    double next = sin(a * b) + x[i];
    a = b;
    b = c;
    c = next;
  }
  return a * c;
}

static double lastIterationOnly(double *x, int n) {
  double last = x[0];
  for (int i = 1; i < n; ++i)
    last = x[i] * x[i - 1];
  return last * last;
}

static double triangular(double *x, int n) {
  double total = 0;
  for (int i = 0; i < n; ++i)
    for (int j = 0; j < i; ++j)
      for (int k = j; k <= i; ++k)
        total = 0.9 * total + sin(total + x[i] * x[j]) * x[k] * 0.3;
  return total;
}

static double ragged(double *x, int n) {
  static const int starts[] = {0, 2, 2, 5, 6};
  static const int columns[] = {1, 3, 0, 1, 1, 2};
  for (int row = 0; row < n; ++row) {
    double p = 1;
    for (int k = starts[row]; k < starts[row + 1]; ++k)
      p *= x[columns[k]] + k;
    x[row] = sin(p);
  }
  return x[0];
}

static double narrowCounter(double *x, int n) {
  double v = 0;
  for (unsigned char i = 250; i != n; ++i)
    v = sin(v) + x[i % n] * x[0];
  return v;
}

static double manyIterations(double *x, int n) {
  double y = x[0];
  for (int i = 0; i < 20000 * n; ++i)
    y -= 1e-5 * x[1] * y * y;
  return y;
}

int main(void) {
  for (int n = 1; n < 8; n += 3) {
    CHECK_DERIVATIVES(product, n);
    CHECK_DERIVATIVES(downwards, n);
    CHECK_DERIVATIVES(unsignedCountdown, n);
    CHECK_DERIVATIVES(pointerWalk, n);
    CHECK_DERIVATIVES(rotatingValues, n);
    CHECK_DERIVATIVES(lastIterationOnly, n);
    CHECK_DERIVATIVES(triangular, n);
  }
  CHECK_DERIVATIVES_AT(product, 2, 0, 3);
  CHECK_DERIVATIVES(ragged, 4);
  CHECK_DERIVATIVES(narrowCounter, 3);
  CHECK_DERIVATIVES_AT(manyIterations, 1, 1.2);
}
