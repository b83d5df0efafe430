// A function whose values are finite can have an infinite derivative, so its
// nnan and ninf flags must stay off derivative code.
// RUN: %check-c %s
// RUN: clang -O2 -ffast-math -fpass-plugin=%plugin -I%S/../Inputs -S \
// RUN:   -emit-llvm %s -o - | FileCheck %s

#include "check.h"

#include <math.h>
#include <stdint.h>
#include <string.h>

static double root(const double *x) { return sqrt(*x); }

// CHECK-LABEL: define {{.*}} @slopeOfRoot(
// CHECK-NOT: {{fdiv (fast|.*nnan|.*ninf)}}
// CHECK: fdiv
// CHECK-NOT: {{f(div|mul) (fast|.*nnan|.*ninf)}}
// CHECK: ret void
NOINLINE void slopeOfRoot(double x, double *slope) {
  __enzyme_autodiff(root, &x, slope);
}

int main(void) {
  double slope = 0;
  slopeOfRoot(opaque(0), &slope);
  // -ffast-math would fold a floating comparison with infinity.
  uint64_t bits;
  memcpy(&bits, &slope, sizeof(bits));
  EXPECT(bits == 0x7ff0000000000000, 1);
}
