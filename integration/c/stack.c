// Arrays on the stack, of fixed and variable length.
// RUN: %check-c %s

#include "check.h"

#include <alloca.h>
#include <math.h>

static double fixedArray(double *x, int n) {
  double squares[16];
  for (int i = 0; i < n; ++i)
    squares[i] = x[i] * x[i];
  double total = 0;
  for (int i = 0; i < n; ++i)
    total += squares[i] * squares[n - 1 - i];
  return total;
}

static double variableMatrix(double *x, int n) {
  double outer[n][n];
  for (int i = 0; i < n; ++i)
    for (int j = 0; j < n; ++j)
      outer[i][j] = x[i] * sin(x[j]);
  double trace = 0;
  for (int i = 0; i < n; ++i)
    for (int j = 0; j < n; ++j)
      trace += outer[i][j] * outer[j][i];
  return trace;
}

static double growingInLoop(double *x, int n) {
  double total = 0;
  for (int size = 1; size <= n; ++size) {
    double window[size];
    for (int i = 0; i < size; ++i)
      window[i] = x[i] * x[size - 1];
    for (int i = 0; i < size; ++i)
      total += window[i] * window[i / 2];
  }
  return total;
}

static double allocaInLoop(double *x, int n) {
  double *previous = x;
  for (int i = 1; i < n; ++i) {
    double *next = alloca(sizeof(double));
    *next = sin(*previous) * x[i];
    previous = next;
  }
  return *previous;
}

NOINLINE static double histogram(const double *x, int n, int shift) {
  double bins[3] = {0};
  for (int i = 0; i < n; ++i)
    bins[(i + shift) % 3] += x[i] * x[i];
  return bins[0] * bins[1] + bins[2];
}
static double calleeFrames(double *x, int n) {
  double total = 0;
  for (int shift = 0; shift < n; ++shift)
    total += histogram(x, n, shift);
  return total;
}

int main(void) {
  CHECK_DERIVATIVES(fixedArray, 7);
  CHECK_DERIVATIVES(variableMatrix, 4);
  CHECK_DERIVATIVES(growingInLoop, 5);
  CHECK_DERIVATIVES(allocaInLoop, 5);
  CHECK_DERIVATIVES(calleeFrames, 5);
}
