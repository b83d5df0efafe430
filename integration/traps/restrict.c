// Read-only restrict arguments may be one array. Their shadows are then one
// array too, and it is written.
// RUN: %check-c %s

#include "check.h"

enum { Size = 67 };

NOINLINE double shiftedDot(const double *restrict a, const double *restrict b,
                           int n) {
  double total = 0;
  for (int i = 0; i + 1 < n; ++i)
    total += a[i] * b[i + 1];
  return total;
}

static double pair(const double *restrict a, const double *restrict b) {
  return a[0] * b[0] + 3 * a[0] * b[0] * b[0];
}

static double scaleBy(const double *restrict factor, const double *restrict v,
                      int n) {
  double total = 0;
  for (int i = 0; i < n; ++i)
    total += *factor * v[i];
  return total;
}

static double callsWithOneArray(double *x, int n) {
  return shiftedDot(x, x, n) + pair(x, x) + scaleBy(x + 1, x, n);
}

int main(void) {
  double x[Size], dx[Size] = {0};
  for (int i = 0; i < Size; ++i)
    x[i] = opaque(i + 1);
  __enzyme_autodiff(shiftedDot, x, dx, x, dx, opaqueInt(Size));
  for (int i = 0; i < Size; ++i)
    EXPECT(dx[i], i + (i + 1 < Size ? i + 2 : 0));

  double d = 0;
  __enzyme_autodiff(pair, &x[1], &d, &x[1], &d);
  EXPECT(d, 4 + 36);

  double dv[Size] = {0};
  __enzyme_autodiff(scaleBy, &x[2], &dv[2], x, dv, opaqueInt(Size));
  for (int i = 0; i < Size; ++i)
    EXPECT(dv[i], 3 + (i == 2) * Size * (Size + 1) / 2);

  CHECK_DERIVATIVES(callsWithOneArray, 19);
}
