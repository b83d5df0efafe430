// The wave equation on a square with fixed edges, and the gradient of the final
// misfit in the squared speed at each point. With OpenMP, threads share the
// rows.

#include "harness.h"

#include <math.h>

/// `old` becomes the next state.
static void step(int n, const real *speed, const real *u, real *old) {
#pragma omp parallel for
  for (int i = 1; i < n - 1; ++i) {
    for (int j = 1; j < n - 1; ++j) {
      int at = i * n + j;
      real curvature =
          u[at - n] + u[at - 1] - 4 * u[at] + u[at + 1] + u[at + n];
      old[at] = 2 * u[at] - old[at] + speed[at] * curvature;
    }
  }
}

real misfit(int n, int steps, const real *speed, const double *start) {
  real *u = NEW_ARRAY(real, n * n), *old = NEW_ARRAY(real, n * n);
#pragma omp parallel for
  for (int at = 0; at < n * n; ++at)
    u[at] = old[at] = start[at];
  for (int t = 0; t < steps; ++t) {
    step(n, speed, u, old);
    real *next = old;
    old = u;
    u = next;
  }
  real total = 0;
#pragma omp parallel for reduction(+ : total)
  for (int at = 0; at < n * n; ++at)
    total += (u[at] - start[at]) * (u[at] - start[at]);
  DELETE_ARRAY(u);
  DELETE_ARRAY(old);
  return 0.5 * total;
}

enum { Side, Steps };

void setUp(struct Problem *p) {
  expectSizes(p, 2, "side steps");
  int n = p->sizes[Side];
  uint64_t random = 1;
  allocateProblem(p, n * n, 1);
  fillUniform(&random, p->x, n * n, 0.2, 0.4);
  p->constants = uniformReals(&random, n * n, -1, 1);
}

void objective(const struct Problem *p, const real *x, real *y) {
  *y = misfit(p->sizes[Side], p->sizes[Steps], x, p->constants);
}

#ifndef NO_REQUEST
void gradient(struct Problem *p) {
  resetShadows(p);
  __enzyme_autodiff((void *)misfit, enzyme_const, p->sizes[Side], enzyme_const,
                    p->sizes[Steps], enzyme_dup, p->x, p->dx, enzyme_const,
                    p->constants);
}
#endif
