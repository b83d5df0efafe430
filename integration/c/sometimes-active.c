// Pointers that are active on some paths and constant on others.
// RUN: %check-c %s

#include "check.h"

#include <math.h>

static const double constants[] = {2, -3, 5, 7};

static double selected(double *x, int n) {
  double total = 0;
  for (int i = 0; i < n; ++i) {
    const double *p = x[i] > 0 ? x : constants;
    total += p[i] * p[0] * x[i];
  }
  return total;
}

NOINLINE static double sumFirst(const double *const *rows, int n) {
  double total = 0;
  for (int i = 0; i < n; ++i)
    total += sin(rows[i % 3][i]);
  return total;
}
static double inMemory(double *x, int n) {
  const double *rows[] = {x, constants, x};
  return sumFirst(rows, n);
}

static double constantAtFirst(double *x, int n) {
  const double *previous = constants;
  for (int i = 0; i < n; ++i) {
    x[i] *= *previous;
    previous = &x[i];
  }
  return *previous;
}

static double either(double *active, double *constant, int choice) {
  double *p = choice ? active : constant;
  p[1] = p[0] * p[0];
  return p[1] * active[0];
}

static void checkConstantArgument(int choice, double slope) {
  double x[] = {3, 0}, dx[] = {0, 0}, c[] = {5, 1};
  __enzyme_autodiff(either, x, dx, enzyme_const, c, choice);
  EXPECT(dx[0], slope);
  EXPECT(c[0], 5);
  EXPECT(c[1], choice ? 1 : 25);
  dx[0] = 1;
  EXPECT(__enzyme_fwddiff(either, x, dx, enzyme_const, c, choice), slope);
  EXPECT(c[0], 5);
  EXPECT(c[1], choice ? 1 : 25);
}

int main(void) {
  CHECK_DERIVATIVES(selected, 4);
  CHECK_DERIVATIVES(inMemory, 4);
  CHECK_DERIVATIVES(constantAtFirst, 4);
  checkConstantArgument(opaqueInt(1), 27);
  checkConstantArgument(opaqueInt(0), 25);
}
