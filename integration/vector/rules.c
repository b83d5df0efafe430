// Custom rules run once for each direction, and side effects once in all.
// RUN: %check-c %s -- -DCHECK_VECTOR

#include "check.h"

#include <math.h>
#include <stdlib.h>

/// The same function as `sin`, but without a derivative of its own.
static double wave(double x) { return sin(opaque(x)); }
static struct Dual waveTangent(double x, double dx) {
  return (struct Dual){sin(x), dx * cos(x)};
}
static double waveForward(double x) { return sin(x); }
static double waveReverse(double x, double seed) { return seed * cos(x); }
void *__enzyme_register_derivative_wave[] = {wave, waveTangent};
void *__enzyme_register_gradient_wave[] = {wave, waveForward, waveReverse};

static void square(const double *x, double *y) { *y = *x * opaque(*x); }
static void squareTangent(const double *x, const double *dx, double *y,
                          double *dy) {
  *y = *x * *x;
  *dy = 2 * *x * *dx;
}
static double *squareForward(const double *x, double *dx, double *y,
                             double *dy) {
  double *tape = malloc(sizeof(double));
  *tape = *x;
  *y = *x * *x;
  return tape;
}
static void squareReverse(const double *x, double *dx, double *y, double *dy,
                          double *tape) {
  *dx += 2 * *tape * *dy;
  *dy = 0;
  free(tape);
}
void *__enzyme_register_derivative_square[] = {square, squareTangent};
void *__enzyme_register_gradient_square[] = {square, squareForward,
                                             squareReverse};

static double chain(double *x, int n) {
  double total = 0;
  for (int i = 0; i < n; ++i) {
    double y;
    square(&x[i], &y);
    x[i] = wave(y + total);
    total += x[i];
  }
  return total;
}

int main(void) { CHECK_DERIVATIVES(chain, 4); }
