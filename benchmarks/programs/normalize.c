// Normalizes a vector, recomputing its magnitude for every element. The
// gradient takes linear time only if that call is hoisted before it is
// differentiated.

#include "harness.h"

#include <math.h>

__attribute__((noinline)) real mag(const real *x, int n) {
  real total = 0;
  for (int i = 0; i < n; ++i)
    total += x[i] * x[i];
  return sqrt(total);
}

void normalize(real *restrict out, const real *restrict in, int n) {
  for (int i = 0; i < n; ++i)
    out[i] = in[i] / mag(in, n);
}

void setUp(struct Problem *p) {
  int n = readInteger();
  allocateProblem(p, n, n);
  readInto(p->x, n);
  readInto(p->seed, n);
  p->printResults = printEverything;
}

void objective(const struct Problem *p, const real *x, real *y) {
  normalize(y, x, p->inputs);
}

void gradient(struct Problem *p) {
  resetShadows(p);
  __enzyme_autodiff((void *)normalize, enzyme_dup, p->y, p->dy, enzyme_dup,
                    p->x, p->dx, enzyme_const, (int)p->inputs);
}
