// Branches, selects and switches, on active and constant conditions.
// RUN: %check-c %s

#include "check.h"

#include <math.h>

static double nested(double *x, int n) {
  if (x[0] > 0) {
    if (x[1] > 0)
      return x[0] * x[1];
    x[2] *= sin(x[1]);
  } else if (x[1] > x[2]) {
    x[0] = exp(x[0] * x[2]);
  }
  return x[0] * x[2];
}

static double shortCircuit(double *x, int n) {
  if (x[0] > 0 && ((x[1] *= x[0]) > 0 || (x[2] *= x[1]) > 0))
    return x[1] * x[2];
  return x[0] + x[2] * x[2];
}

static double fallThrough(double *x, int n) {
  double v = x[0];
  for (int i = 0; i < n; ++i) {
    switch (i) {
    case 0:
      v *= x[i];
      // Falls through.
    case 3:
      v = sin(v) + x[1];
      break;
    case 1:
    case 5:
      continue;
    case 6:
      return v * x[i];
    default:
      x[i] = v * x[i - 1];
    }
    v += 0.5 * x[i];
  }
  return v;
}

static double switchOnActive(double *x, int n) {
  switch ((int)x[0]) {
  case 0:
    return x[0] * x[1];
  case 1:
    return cos(x[0] + x[1]);
  case 2:
    x[1] = x[0] / x[1];
    return 7;
  default:
    return x[1];
  }
}

static double clamp(double *x, int n) {
  double total = 0;
  for (int i = 0; i < n; ++i) {
    x[i] = x[i] < -0.8 ? -0.8 : x[i] > 1 ? 1 : x[i];
    total += x[i] * x[i];
  }
  return total;
}

static double activeIndex(double *x, int n) {
  int best = 0;
  for (int i = 1; i < n; ++i)
    if (x[i] > x[best])
      best = i;
  x[best] *= x[0];
  return x[best] * x[(best + 1) % n];
}

int main(void) {
  CHECK_DERIVATIVES_AT(nested, 1, 2, 3);
  CHECK_DERIVATIVES_AT(nested, 1, -2, 3);
  CHECK_DERIVATIVES_AT(nested, -1, 2, 0.5);
  CHECK_DERIVATIVES_AT(nested, -1, 2, 3);
  CHECK_DERIVATIVES_AT(shortCircuit, -1, 2, 3);
  CHECK_DERIVATIVES_AT(shortCircuit, 1.5, 2, 3);
  CHECK_DERIVATIVES_AT(shortCircuit, 1.5, -2, 3);
  CHECK_DERIVATIVES_AT(shortCircuit, 1.5, -2, -3);
  CHECK_DERIVATIVES(fallThrough, 6);
  CHECK_DERIVATIVES(fallThrough, 9);
  for (int i = 0; i < 4; ++i)
    CHECK_DERIVATIVES_AT(switchOnActive, i + 0.5, 0.7);
  CHECK_DERIVATIVES(clamp, 11);
  CHECK_DERIVATIVES(activeIndex, 7);
}
