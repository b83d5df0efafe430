// Boost.odeint: gradients in the parameters and the initial state.
// REQUIRES: boost
// RUN: %check-c --skip O1 --skip O3 --skip fast-math --skip unplanned --skip unoptimized --skip asan %s -- -lstdc++

#include "check.h"

#include <array>
#include <boost/numeric/odeint/integrate/integrate_const.hpp>
#include <boost/numeric/odeint/stepper/generation/generation_dense_output_runge_kutta.hpp>
#include <boost/numeric/odeint/stepper/generation/generation_runge_kutta_dopri5.hpp>
#include <boost/numeric/odeint/stepper/runge_kutta4.hpp>
#include <vector>

namespace odeint = boost::numeric::odeint;

static auto predatorAndPrey(const double *rates) {
  return [=](const auto &y, auto &slope, double) {
    slope[0] = rates[0] * y[0] - rates[1] * y[0] * y[1];
    slope[1] = y[0] * y[1] - y[1];
  };
}

static double fixedSteps(double *x, int) {
  using State = std::vector<double>;
  State y{x[2], x[3]};
  std::vector<State> path;
  odeint::integrate_const(
      odeint::runge_kutta4<State>(), predatorAndPrey(x), y, 0.0, 1.0, 0.1,
      [&](const State &state, double) { path.push_back(state); });
  return path[4][0] * path.back()[1];
}

/// Chooses its steps, and interpolates between them.
static double denseOutput(double *x, int) {
  using State = std::array<double, 2>;
  State y{x[2], x[3]};
  double total = 0;
  odeint::integrate_const(
      odeint::make_dense_output(1e-12, 1e-12,
                                odeint::runge_kutta_dopri5<State>()),
      predatorAndPrey(x), y, 0.0, 1.0, 0.25,
      [&](const State &state, double t) { total += state[0] * state[1] * t; });
  return total;
}

int main() {
  CHECK_DERIVATIVES_AT(fixedSteps, 1.1, 0.7, 0.9, 1.3);
  CHECK_DERIVATIVES_AT(denseOutput, 1.1, 0.7, 0.9, 1.3);
}
