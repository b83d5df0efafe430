// Burgers' equation stepped in time between fixed ends, and the gradient of the
// final misfit in the initial state.

#include "harness.h"

#include <math.h>

static const double advection = 0.05, viscosity = 0.1;

static void step(int n, const real *u, real *next) {
  next[0] = u[0];
  for (int i = 1; i < n - 1; ++i)
    next[i] = u[i] - advection * u[i] * (u[i + 1] - u[i - 1]) +
              viscosity * (u[i + 1] - 2 * u[i] + u[i - 1]);
  next[n - 1] = u[n - 1];
}

real misfit(int n, int steps, const real *initial, const double *observed) {
  real *u = NEW_ARRAY(real, n), *next = NEW_ARRAY(real, n);
  for (int i = 0; i < n; ++i)
    u[i] = initial[i];
  for (int t = 0; t < steps; ++t) {
    step(n, u, next);
    real *old = u;
    u = next;
    next = old;
  }
  real total = 0;
  for (int i = 0; i < n; ++i)
    total += (u[i] - observed[i]) * (u[i] - observed[i]);
  DELETE_ARRAY(u);
  DELETE_ARRAY(next);
  return 0.5 * total;
}

enum { Cells, Steps };

void setUp(struct Problem *p) {
  expectSizes(p, 2, "cells steps");
  int n = p->sizes[Cells];
  uint64_t random = 1;
  allocateProblem(p, n, 1);
  for (int i = 0; i < n; ++i)
    p->x[i] = sin(2 * M_PI * i / n) + uniform(&random, -0.1, 0.1);
  p->constants = uniformReals(&random, n, -1, 1);
}

void objective(const struct Problem *p, const real *x, real *y) {
  *y = misfit(p->sizes[Cells], p->sizes[Steps], x, p->constants);
}

#ifndef NO_REQUEST
void gradient(struct Problem *p) {
  resetShadows(p);
  __enzyme_autodiff((void *)misfit, enzyme_const, p->sizes[Cells], enzyme_const,
                    p->sizes[Steps], enzyme_dup, p->x, p->dx, enzyme_const,
                    p->constants);
}
#endif
