// The gradient of the stencil, written by hand. Each step writes straight into
// the history, and the adjoint is a stencil too.

#define NO_REQUEST
#include "../programs/stencil.c"

#include <string.h>

/// The ends of `dNext` are zero, and those of `du` are not written.
static void reverseStep(int n, const double *restrict u,
                        const double *restrict dNext, double *restrict du) {
  for (int i = 1; i < n - 1; ++i)
    du[i] = dNext[i] * (1 - 2 * viscosity - advection * (u[i + 1] - u[i - 1])) +
            dNext[i - 1] * (viscosity - advection * u[i - 1]) +
            dNext[i + 1] * (viscosity + advection * u[i + 1]);
}

void gradient(struct Problem *p) {
  size_t n = p->sizes[Cells], steps = n > 2 ? p->sizes[Steps] : 0;
  if (!p->workspace)
    p->workspace = calloc(n * (steps + 3), sizeof(double));
  double *dNext = p->workspace, *du = dNext + n, *history = du + n;
  memcpy(history, p->x, sizeof(double) * n);
  for (size_t t = 0; t < steps; ++t)
    step(n, &history[t * n], &history[(t + 1) * n]);

  for (size_t i = 0; i < n; ++i)
    dNext[i] = history[steps * n + i] - p->constants[i];
  double dFirst = dNext[0], dLast = dNext[n - 1];
  dNext[0] = dNext[n - 1] = 0;
  for (size_t t = steps; t-- > 0;) {
    const double *u = &history[t * n];
    dFirst += dNext[1] * (viscosity + advection * u[1]);
    dLast += dNext[n - 2] * (viscosity - advection * u[n - 2]);
    reverseStep(n, u, dNext, du);
    double *old = dNext;
    dNext = du;
    du = old;
  }
  memcpy(p->dx, dNext, sizeof(double) * n);
  p->dx[0] = dFirst;
  p->dx[n - 1] = dLast;
}
