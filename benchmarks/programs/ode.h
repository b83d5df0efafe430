// Explicit steppers for ordinary differential equations, generic in the state,
// the time and the system. A system is called as `system(y, slope, time)`.

#ifndef ENZYMEMLIR_BENCHMARKS_ODE_H
#define ENZYMEMLIR_BENCHMARKS_ODE_H

#include <array>
#include <cstddef>

namespace ode {

template <typename State, typename Scalar>
void addScaled(State &out, const State &y, const Scalar &scale,
               const State &slope) {
  for (std::size_t i = 0; i < out.size(); ++i)
    out[i] = y[i] + scale * slope[i];
}

template <typename State>
class Euler {
public:
  template <typename System, typename Time>
  void step(System &system, State &y, const Time &time, const Time &dt) {
    system(y, slope, time);
    addScaled(y, y, dt, slope);
  }

private:
  State slope;
};

template <typename State>
class RungeKutta4 {
public:
  template <typename System, typename Time>
  void step(System &system, State &y, const Time &time, const Time &dt) {
    Time half = dt / 2, sixth = dt / 6;
    system(y, k1, time);
    addScaled(trial, y, half, k1);
    system(trial, k2, time + half);
    addScaled(trial, y, half, k2);
    system(trial, k3, time + half);
    addScaled(trial, y, dt, k3);
    system(trial, k4, time + dt);
    for (std::size_t i = 0; i < y.size(); ++i)
      y[i] += sixth * (k1[i] + 2 * k2[i] + 2 * k3[i] + k4[i]);
  }

private:
  State k1, k2, k3, k4, trial;
};

template <typename Stepper, typename System, typename State, typename Time>
void integrate(Stepper stepper, System system, State &y, const Time &start,
               const Time &end, int steps) {
  Time dt = (end - start) / steps;
  for (int i = 0; i < steps; ++i) {
    Time time = start + i * dt;
    stepper.step(system, y, time, dt);
  }
}

} // namespace ode

#endif // ENZYMEMLIR_BENCHMARKS_ODE_H
