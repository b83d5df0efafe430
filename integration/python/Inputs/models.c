// Functions whose derivatives have closed forms.

#include <enzyme/enzyme.h>
#include <math.h>
#include <stdint.h>

#ifndef REAL
#define REAL double
#endif
typedef REAL real;

real rosenbrock(const real *x, real k, int n) {
  real sum = 0;
  for (int i = 0; i + 1 < n; ++i) {
    real valley = x[i + 1] - x[i] * x[i];
    sum += k * valley * valley + (1 - x[i]) * (1 - x[i]);
  }
  return sum;
}

/// y = tanh(a x), and the index of its largest element. Returns gain * |x|^2.
float layer(long rows, int columns, const double *a, const double *x,
            float gain, double *y, int *largest) {
  double squares = 0;
  for (int i = 0; i < rows; ++i) {
    for (int j = 0; j < columns; ++j)
      y[i] += a[i * columns + j] * x[j];
    y[i] = tanh(y[i]);
    if (y[i] > y[*largest])
      *largest = i;
  }
  for (int j = 0; j < columns; ++j)
    squares += x[j] * x[j];
  return gain * squares;
}

/// Squares `u` in place `steps` times, between two buffers that it swaps.
double squares(double *u, double *next, int n, int steps) {
  for (int t = 0; t < steps; ++t) {
#ifdef CHECKPOINT
    __enzyme_checkpoint(2);
#endif
    for (int i = 0; i < n; ++i)
      next[i] = u[i] * u[i];
    double *old = u;
    u = next;
    next = old;
  }
  double sum = 0;
  for (int i = 0; i < n; ++i)
    sum += u[i];
  return sum;
}

/// Tells where its input is, and how often it has run.
double spy(const double *x, int64_t *address, int *runs) {
  static int count;
  *address = (intptr_t)x;
  *runs = ++count;
  return x[0] * count;
}
