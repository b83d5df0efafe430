// Unstructured control flow, irreducible loops included.
// RUN: %check-c %s

#include "check.h"

#include <math.h>
#include <stdlib.h>

static double twoEntries(double *x, int n) {
  double v = x[1];
  int i = 0;
  if (x[0] > 0)
    goto second;
first:
  v = sin(v) * x[i];
  if (++i == n)
    return v;
second:
  v = v * v + x[i];
  if (++i < n)
    goto first;
  return 2 * v;
}

static double duffsDevice(double *x, int n) {
  double v = 1, *p = x;
  int rounds = (n + 2) / 3;
  switch (n % 3) {
  case 0:
    do {
      v *= *p++;
    case 2:
      v = cos(v + *p++);
    case 1:
      v += v * *p++;
    } while (--rounds > 0);
  }
  return v;
}

static double stateMachine(double *x, int n) {
  double v = 0.5;
  int i = -1;
rising:
  if (++i >= n)
    goto done;
  v += x[i] * v;
  if (x[i] > 0)
    goto rising;
falling:
  if (++i >= n)
    goto done;
  x[i] *= v;
  v = cos(v);
  if (i % 2)
    goto falling;
  goto rising;
done:
  return v * v;
}

static double cleanup(double *x, int n) {
  double result = x[0];
  double *scratch = malloc(n * sizeof(double));
  if (!scratch)
    goto end;
  for (int i = 0; i < n; ++i) {
    scratch[i] = x[i] * result;
    if (scratch[i] < 0)
      goto release;
    result += scratch[i / 2] * scratch[i];
  }
  result = sin(result);
release:
  free(scratch);
end:
  return result;
}

int main(void) {
  CHECK_DERIVATIVES_AT(twoEntries, 0.5, 0.7, -0.3, 0.9, 1.1);
  CHECK_DERIVATIVES_AT(twoEntries, -0.5, 0.7, -0.3, 0.9, 1.1);
  for (int n = 5; n < 8; ++n) {
    CHECK_DERIVATIVES(duffsDevice, n);
    CHECK_DERIVATIVES(stateMachine, n);
  }
  CHECK_DERIVATIVES_AT(cleanup, 0.5, 0.7, 0.3);
  CHECK_DERIVATIVES_AT(cleanup, 0.5, 0.7, -0.3, 0.4);
}
