// Loops that end on a computed value, by break or by return.
// RUN: %check-c %s

#include "check.h"

#include <math.h>

static double untilSmall(double *x, int n) {
  double v = x[0];
  while (v > 0.1)
    v *= x[1];
  return v;
}

static double newton(double *x, int n) {
  double root = x[0], change;
  do {
    change = (root * root - x[0]) / (2 * root);
    root -= change;
  } while (fabs(change) > 1e-13);
  return root;
}

static double breakAndContinue(double *x, int n) {
  double total = 0.1;
  for (int i = 0; i < n; ++i) {
    if (x[i] < 0)
      continue;
    total += total * x[i];
    if (total > 1)
      break;
    x[i] = total * total;
  }
  return total;
}

static double returnFromNest(double *x, int n) {
  double v = 0;
  for (int i = 0; i < n; ++i) {
    for (int j = 0; j < n; ++j) {
      v += x[i] * x[i] * x[j] * x[j];
      if (v > 9)
        return sin(v) * x[j];
    }
    x[i] = cos(v);
  }
  return v;
}

static double uncountedInCounted(double *x, int n) {
  double total = 0;
  for (int i = 0; i < n; ++i) {
    double v = x[i];
    while (fabs(v) < 1.05)
      v += 0.3 * sin(v);
    total += v * v;
  }
  return total;
}

static double countedInUncounted(double *x, int n) {
  double norm = 10;
  for (int round = 1; norm > 0.5; ++round) {
    norm = 0;
    for (int i = round % 2; i < n; ++i) {
      x[i] = 0.8 * sin(x[i]);
      norm += x[i] * x[i];
    }
  }
  return norm;
}

/// The tape outgrows any first chunk.
static double longRun(double *x, int n) {
  double y = x[0];
  for (unsigned k = n; k != 0; k = (5 * k + 1) % 131072)
    y -= 1e-5 * x[1] * sin(y);
  return y;
}

int main(void) {
  CHECK_DERIVATIVES_AT(untilSmall, 3, 0.6);
  CHECK_DERIVATIVES_AT(untilSmall, 0.05, 0.6);
  CHECK_DERIVATIVES_AT(newton, 7);
  for (int n = 3; n < 10; n += 6) {
    CHECK_DERIVATIVES(breakAndContinue, n);
    CHECK_DERIVATIVES(returnFromNest, n);
    CHECK_DERIVATIVES(uncountedInCounted, n);
    CHECK_DERIVATIVES(countedInUncounted, n);
  }
  CHECK_DERIVATIVES_AT(longRun, 1, 1.2);
}
