// A decay equation integrated by Euler's method, and the derivative of the
// result in the end time.

#include "harness.h"
#include "ode.h"

using State = std::array<real, 1>;

static void decay(const State &y, State &slope, const real & /*time*/) {
  slope[0] = -1.2 * y[0];
}

real remaining(const real *end, int steps) {
  State y = {1.0};
  ode::integrate(ode::Euler<State>(), decay, y, real(0.0), *end, steps);
  return y[0];
}

void setUp(Problem *p) {
  expectSizes(p, 1, "steps");
  allocateProblem(p, 1, 1);
  p->x[0] = 2.1;
}

void objective(const Problem *p, const real *x, real *y) {
  *y = remaining(x, p->sizes[0]);
}

#ifndef NO_REQUEST
void gradient(Problem *p) {
  resetShadows(p);
  __enzyme_autodiff((void *)remaining, enzyme_dup, p->x, p->dx, enzyme_const,
                    p->sizes[0]);
}
#endif
