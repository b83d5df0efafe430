// The functions of test_jax.py.

#include <enzyme/enzyme.h>
#include <math.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

void wave(const double *x, double k, int n, double *y) {
  for (int i = 0; i < n; ++i)
    y[i] = k * sin(x[i]) * x[(i + 1) % n];
}

double energy(const double *x, double k, int n) {
  double sum = 0;
  for (int i = 0; i < n; ++i)
    sum += k * k * sin(x[i]) * x[(i + 1) % n];
  return sum;
}

/// Prints the address of `x` in each run.
void noisy(const double *x, int n, double *y) {
  dprintf(1, "%p\n", x);
  for (int i = 0; i < n; ++i)
    y[i] = sin(x[i]);
}

double noisyTotal(const double *x, int n) {
  dprintf(1, "%p\n", x);
  double sum = 0;
  for (int i = 0; i < n; ++i)
    sum += sin(x[i]);
  return sum;
}

int64_t mixed(const float *a, double *b, const bool *mask, int16_t power,
              double scale, int n, int copies, float *roots) {
  int64_t count = 0;
  for (int i = 0; i < n; ++i) {
    count += mask[i];
    if (mask[i])
      b[i] = scale * a[i] * pow(b[i], power);
    for (int copy = 0; copy < copies; ++copy)
      roots[copy * n + i] = sqrtf(a[i]);
  }
  return count;
}

float single(const float *x, float k) { return k * x[0] * x[1]; }

/// A matrix with 3 on its diagonal and -1 below.
void multiply(const double *x, int n, double *y) {
  for (int i = 0; i < n; ++i)
    y[i] = 3 * x[i] - (i ? x[i - 1] : 0);
}

/// Tapes each element in each step.
void drift(double *y, int n, int steps) {
  if (y[0] > 100) {
    dprintf(2, "over 100 ° in UTF-8, \xb0 in Latin-1\n");
    abort();
  }
  for (int t = 0; t < steps; ++t)
    for (int i = 0; i < n; ++i)
      y[i] -= 1e-6 * y[i] * y[i];
}

void checkpointed(const double *x, int steps, double *y) {
  double value = x[0];
  for (int t = 0; t < steps; ++t) {
    __enzyme_checkpoint(3);
    value = sin(value);
  }
  y[0] = value;
}

/// Assembly has no derivative, so each of these has only its rule's mode.
static double opaque(double x) {
  __asm__("" : "+m"(x));
  return x;
}
static double reverseSquare(double x) { return opaque(x * x); }
static double forwardSquare(double x) { return opaque(x * x); }
static double augmented(double x) { return x * x; }
static double reverse(double x, double seed) { return 2 * x * seed; }
static double tangent(double x, double dx) { return 2 * x * dx; }
void *__enzyme_register_gradient_square[] = {reverseSquare, augmented, reverse};
void *__enzyme_register_derivative_square[] = {forwardSquare, tangent};

void onlyReverse(const double *x, double *y) { y[0] = reverseSquare(x[0]); }
double onlyForward(double x) { return forwardSquare(x); }
