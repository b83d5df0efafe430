// The shadow of memory behind a global pointer is found by its address, which
// an outer request cannot follow. The remedies that the error names work.
// RUN: not clang -DREFUSED -fpass-plugin=%plugin -I %S/../Inputs -c %s -o %t.o 2>&1 \
// RUN:   | FileCheck %s --implicit-check-not=error:
// RUN: %check-c --skip O1 --skip O3 --skip fast-math --skip unplanned %s

#include "Inputs/orders.h"

static volatile int count = 3;

NOINLINE static double cube(double x, double *scratch) {
  for (int i = 0; i < count; ++i)
    scratch[i] = i == 0 ? x : scratch[i - 1] * x;
  return scratch[2];
}

#ifdef REFUSED
// CHECK: error: cannot differentiate an inner request that keeps active data behind a global pointer
double *global;
#else
static double global[3];
#endif

static double throughGlobal(double x) { return cube(x, global); }
DEFINE_SLOPES(throughGlobal)

static double slopeWithArgument(double x) {
  double scratch[3], shadow[3] = {0};
  return __enzyme_autodiff((void *)cube, x, scratch, shadow);
}

int main(void) {
  EXPECT(__enzyme_autodiff((void *)throughGlobalR, opaque(2)), 12);
  EXPECT_BOTH(slopeWithArgument, 2, 12);
}
