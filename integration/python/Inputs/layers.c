// The functions of layers.py. With PROBE, the library that they report to.

#include <math.h>
#include <stdbool.h>
#include <stdint.h>

#ifdef PROBE

int PyGILState_Check(void);
long runs, address, holdsGil;

void report(const void *input) {
  __atomic_fetch_add(&runs, 1, __ATOMIC_RELAXED);
  address = (long)input;
  holdsGil = PyGILState_Check();
}

double hidden(double x) { return 2 * x; }

#else

#include <assert.h>
#include <enzyme/enzyme.h>

ENZYME_INACTIVE void report(const void *input);
double hidden(double x);

/// y = k x^3. Returns the sum of the squares of x.
double cubes(const double *x, double k, int n, double *y) {
  assert(k != 13);
  report(x);
  double sum = 0;
  for (int i = 0; i < n; ++i) {
#ifdef CHECKPOINT
    __enzyme_checkpoint(2);
#endif
    y[i] = k * x[i] * x[i] * x[i];
    sum += x[i] * x[i];
  }
  return sum;
}

/// Each row of y is (a x)[picks], or its negative, plus `shift`.
void mixed(int m, int n, const float *a, const double *x, const int *picks,
           bool negate, double shift, long copies, double *y, int64_t *best,
           bool *positive) {
  for (int i = 0; i < m; ++i) {
    double sum = 0;
    for (int j = 0; j < n; ++j)
      sum += a[picks[i] * n + j] * x[j];
    for (long row = 0; row < copies; ++row)
      y[row * m + i] = (negate ? -sum : sum) + shift;
    positive[i] = y[i] > 0;
    if (y[i] > y[*best])
      *best = i;
  }
}

/// The slope of `root` is infinite where k is 0.
void roots(const double *x, double k, double *y, double *root) {
  *y = x[0] * x[1] + k;
  *root = x[0] + sqrt(k);
}

/// Has no derivative.
double sealed(double x) { return hidden(x); }

#endif
