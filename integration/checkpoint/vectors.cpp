// Standard containers as the state and the temporaries of a checkpointed loop,
// and exceptions that leave one. The sanitizer checks that all is released.
// RUN: %check-c --skip O1 --skip O3 --skip fast-math --skip unplanned --skip unoptimized \
// RUN:   %s -- -lstdc++

#include "check.h"

#include <cmath>
#include <cstddef>
#include <functional>
#include <numeric>
#include <stdexcept>
#include <vector>

extern "C" void __enzyme_checkpoint(std::size_t);

using Vector = std::vector<double>;

static int steps;

static Vector slope(const Vector &u) {
  Vector k(u.size());
  for (std::size_t i = 0; i < u.size(); ++i)
    k[i] = std::sin(u[i] * u[(i + 1) % u.size()]);
  return k;
}

static double norm(const Vector &u) {
  return std::inner_product(u.begin(), u.end(), u.begin(), 0.0);
}

static double midpoint(double *x, int n) {
  Vector u(x, x + n);
  for (int t = 0; t < steps; ++t) {
    __enzyme_checkpoint(3);
    Vector half = slope(u);
    for (int i = 0; i < n; ++i)
      half[i] = u[i] + 0.05 * half[i];
    Vector next = slope(half);
    for (int i = 0; i < n; ++i)
      next[i] = u[i] + 0.1 * next[i];
    u = next;
  }
  return norm(u);
}

struct Wave {
  Vector now, before;

  NOINLINE void step() {
    for (std::size_t i = 0; i < now.size(); ++i)
      before.at(i) = 0.9 * now[i] - 0.2 * std::sin(before[i] * now[0]);
    now.swap(before);
  }
};

static double swapped(double *x, int n) {
  Wave wave{Vector(x, x + n), Vector(n, 0.5)};
  Vector energies;
  for (int t = 0; t < steps; ++t) {
    __enzyme_checkpoint(2);
    wave.step();
    energies.push_back(norm(wave.now));
  }
  return norm(energies) + wave.before[1];
}

static double replaced(double *x, int n) {
  std::function<Vector(const Vector &)> advance = slope;
  std::vector<Vector> pair{Vector(x, x + n), Vector(n, 0.5)};
  for (int t = 0; t < steps; ++t) {
    __enzyme_checkpoint(2);
    pair[1][t % n] += pair[0][0];
    pair = {advance(pair[1]), pair[0]};
  }
  return norm(pair[0]) * pair[1][1];
}

static double throwing(double x, int last) {
  Vector u(4, x);
  for (int t = 0; t < 20; ++t) {
    __enzyme_checkpoint(3);
    Vector k = slope(u);
    if (t == last)
      throw std::runtime_error("diverged");
    u = slope(k);
  }
  if (last == 20)
    throw std::runtime_error("too late");
  return u[0];
}

int main() {
  for (int count : {0, 1, 2, 15}) {
    steps = count;
    CHECK_DERIVATIVES(midpoint, 4);
    CHECK_DERIVATIVES(swapped, 4);
    CHECK_DERIVATIVES(replaced, 4);
  }
  int caught = 0;
  for (int last : {0, 11, 20, 21}) {
    try {
      __enzyme_autodiff((void *)throwing, 1.2, opaqueInt(last));
    } catch (const std::runtime_error &) {
      ++caught;
    }
  }
  EXPECT(caught, 3);
}
