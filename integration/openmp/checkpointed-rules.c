// In a checkpointed loop: a rule that has a region, and one in a region.
// RUN: %check-openmp %s O2,tsan -- -I%S/../../include

#include "check.h"

#include <enzyme/enzyme.h>
#include <math.h>
#include <stdlib.h>

enum { Cells = 12, Steps = 9 };

static void shrink(double *u) {
#pragma omp parallel for
  for (int i = 0; i < Cells; ++i)
    u[i] /= 1 + u[i];
}

static double *shrinkForward(double *u, double *du) {
  double *slopes = malloc(Cells * sizeof(double));
  shrink(u);
  for (int i = 0; i < Cells; ++i)
    slopes[i] = (1 - u[i]) * (1 - u[i]);
  return slopes;
}
static void shrinkReverse(double *u, double *du, double *slopes) {
  for (int i = 0; i < Cells; ++i)
    du[i] *= slopes[i];
  free(slopes);
}
ENZYME_REGISTER_GRADIENT(shrink, shrinkForward, shrinkReverse);

// This one has no body anywhere, but is declared to have no effects.
__attribute__((const)) double expm1Of(double) __asm__("expm1");

struct Grown {
  double *slope, value;
};
static struct Grown growForward(double x) {
  struct Grown grown = {malloc(sizeof(double)), expm1Of(x)};
  *grown.slope = 1 + grown.value;
  return grown;
}
static double growReverse(double x, double seed, double *slope) {
  seed *= *slope;
  free(slope);
  return seed;
}
ENZYME_REGISTER_GRADIENT(expm1Of, growForward, growReverse);

static void simulate(double *u, int snapshots) {
  for (int t = 0; t < Steps; ++t) {
    __enzyme_checkpoint(snapshots);
#pragma omp parallel for
    for (int i = 0; i < Cells; ++i)
      u[i] = log1p(expm1Of(u[i]));
    shrink(u);
  }
}

int main(void) {
  for (int snapshots = 1; snapshots < 20; snapshots *= 3) {
    double u[Cells], du[Cells];
    for (int i = 0; i < Cells; ++i)
      u[i] = 1.0 / (1 + i), du[i] = 1;
    __enzyme_autodiff(simulate, u, du, snapshots);
    // The result is u / (1 + Steps u).
    for (int i = 0; i < Cells; ++i) {
      EXPECT(u[i], 1.0 / (1 + i + Steps));
      EXPECT(du[i], pow(1 + Steps / (1.0 + i), -2));
    }
  }
}
