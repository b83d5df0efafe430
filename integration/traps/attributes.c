// What is promised about a function does not hold for its derivative, nor
// after it has returned.
// RUN: %check-c %s

#include "check.h"

#include <math.h>

__attribute__((pure, noinline)) double squaredNorm(const double *x, int n) {
  double total = 0;
  for (int i = 0; i < n; ++i)
    total += x[i] * x[i];
  return total;
}

__attribute__((const, noinline)) double iterate(double x, int n) {
  for (int i = 0; i < n; ++i)
    x = sin(x);
  return x;
}

static double callsPureFunctions(double *x, int n) {
  return squaredNorm(x, n) * squaredNorm(x, n) + iterate(x[0], n) +
         iterate(x[0], n + 1);
}

/// Derivatives of a pure function write shadows: none may be dropped or merged.
static void checkRepeatedRequests(void) {
  double x[] = {opaque(3), 4}, dx[] = {0, 0};
  __enzyme_autodiff(squaredNorm, x, dx, 2);
  __enzyme_autodiff(squaredNorm, x, dx, 2);
  EXPECT(dx[0], 12);
  EXPECT(dx[1], 16);
}

static void squares(double *restrict out, const double *restrict in, int n) {
  for (int i = 0; i < n; ++i)
    out[i] = in[i] * sin(in[i]);
}
NOINLINE static void callSquares(double *restrict out,
                                 const double *restrict in, int n) {
  squares(out, in, n);
}

/// Once inlined, each call's scopes say that its input is not written.
static double scopesEnd(double *x, int n) {
  double other[8];
  for (int round = 0; round < n / 2; ++round) {
    squares(other, x, n);
    squares(x, other, n);
  }
  return x[0];
}

static double noaliasEnds(double *x, int n) {
  double other[8];
  callSquares(other, x, n);
  callSquares(x, other, n);
  return x[0];
}

union Slot {
  double real;
  long integer;
};

NOINLINE static double cube(const double *v) { return *v * *v * *v; }
NOINLINE static void setInteger(long *slot, long value) { *slot = value; }

/// TBAA says that the integer store cannot change the double.
static double retyped(double *x, int n) {
  union Slot slot = {.real = x[0] * x[1]};
  double v = cube(&slot.real);
  setInteger(&slot.integer, n);
  return v * slot.integer;
}

int main(void) {
  CHECK_DERIVATIVES(callsPureFunctions, 3);
  checkRepeatedRequests();
  CHECK_DERIVATIVES(scopesEnd, 5);
  CHECK_DERIVATIVES(noaliasEnds, 5);
  CHECK_DERIVATIVES(retyped, 2);
}
