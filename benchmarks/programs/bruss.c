// The right-hand side of the two-dimensional Brusselator, and one
// vector-Jacobian product in both fields and the three parameters.

#include "harness.h"

enum { FeedA, FeedB, Diffusion, ParameterCount };

static int clamp(int i, int n) { return i < 0 ? 0 : i >= n ? n - 1 : i; }

static double forcing(double x, double y) {
  return (x - 0.3) * (x - 0.3) + (y - 0.6) * (y - 0.6) <= 0.01 ? 5 : 0;
}

static real laplacian(int n, const real *field, int i, int j) {
  return field[clamp(i - 1, n) * n + j] + field[clamp(i + 1, n) * n + j] +
         field[i * n + clamp(j - 1, n)] + field[i * n + clamp(j + 1, n)] -
         4 * field[i * n + j];
}

void brusselator(int n, const real *restrict u, const real *restrict v,
                 const real *restrict parameters, real *restrict uRate,
                 real *restrict vRate) {
  double spacing = 1.0 / n;
  real a = parameters[FeedA], b = parameters[FeedB];
  real alpha = parameters[Diffusion] / (spacing * spacing);
  for (int i = 0; i < n; ++i) {
    for (int j = 0; j < n; ++j) {
      int at = i * n + j;
      real reaction = u[at] * u[at] * v[at];
      uRate[at] = alpha * laplacian(n, u, i, j) + b + reaction -
                  (a + 1) * u[at] + forcing(i * spacing, j * spacing);
      vRate[at] = alpha * laplacian(n, v, i, j) + a * u[at] - reaction;
    }
  }
}

/// The inputs are u, v and the parameters.
void setUp(struct Problem *p) {
  expectSizes(p, 1, "side");
  size_t cells = (size_t)p->sizes[0] * p->sizes[0];
  uint64_t random = 1;
  allocateProblem(p, 2 * cells + ParameterCount, 2 * cells);
  fillUniform(&random, p->x, 2 * cells, 0.5, 3);
  fillUniform(&random, p->seed, 2 * cells, -1, 1);
  double *parameters = p->x + 2 * cells;
  parameters[FeedA] = 3.4;
  parameters[FeedB] = 1;
  parameters[Diffusion] = 0.01;
}

void objective(const struct Problem *p, const real *x, real *y) {
  int n = p->sizes[0], cells = n * n;
  brusselator(n, x, x + cells, x + 2 * cells, y, y + cells);
}

#ifndef NO_REQUEST
void gradient(struct Problem *p) {
  int n = p->sizes[0], cells = n * n;
  resetShadows(p);
  __enzyme_autodiff((void *)brusselator, enzyme_const, n, enzyme_dup, p->x,
                    p->dx, enzyme_dup, p->x + cells, p->dx + cells, enzyme_dup,
                    p->x + 2 * cells, p->dx + 2 * cells, enzyme_dup, p->y,
                    p->dy, enzyme_dup, p->y + cells, p->dy + cells);
}
#endif
