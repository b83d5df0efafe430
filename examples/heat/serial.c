// The same problem on one process, to compare with.

#include "heat.h"

#include <enzyme/enzyme.h>
#include <stdlib.h>

static double cell(int side, const double *u, int i, int j) {
  return i < 0 || i == side || j < 0 || j == side ? 0 : u[i * side + j];
}

static double serialMisfit(int side, const double *diffusivity, int steps) {
  int cells = side * side;
  double *u = malloc(cells * sizeof(double));
  double *curvature = malloc(cells * sizeof(double));
  for (int at = 0; at < cells; ++at)
    u[at] = initialAt(side, at / side, at % side);
  for (int t = 0; t < steps; ++t) {
    for (int i = 0; i < side; ++i)
      for (int j = 0; j < side; ++j)
        curvature[i * side + j] =
            cell(side, u, i - 1, j) + cell(side, u, i, j - 1) -
            4 * u[i * side + j] + cell(side, u, i, j + 1) +
            cell(side, u, i + 1, j);
    for (int at = 0; at < cells; ++at)
      u[at] += diffusivity[at] * curvature[at];
  }
  double total = 0;
  for (int at = 0; at < cells; ++at) {
    double error = u[at] - targetAt(side, at / side, at % side);
    total += 0.5 * error * error;
  }
  free(u);
  free(curvature);
  return total;
}

double serialMisfitAndGradient(int side, const double *diffusivity,
                               double *gradient, int steps) {
  return __enzyme_autodiff((void *)serialMisfit, enzyme_primal_return, side,
                           diffusivity, gradient, steps);
}
