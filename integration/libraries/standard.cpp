// Random numbers with active parameters, locks and special functions.
// RUN: %check-c --skip O0 --skip O1 --skip O3 --skip fast-math --skip unplanned --skip unoptimized --skip asan %s -- -lstdc++

#include "check.h"

#include <cmath>
#include <mutex>
#include <random>
#include <shared_mutex>

static double drawn(double *x, int n) {
  std::mt19937 engine(1);
  std::normal_distribution<> normal(x[0], x[2]);
  std::exponential_distribution<> waiting(x[3]);
  double total = 0;
  for (int i = 0; i < n; ++i)
    total += normal(engine) * waiting(engine);
  return total;
}

static double locked(double *x, int) {
  struct {
    std::shared_mutex shared;
    std::mutex first, second;
    double value = 1;
  } guarded;
  for (int i = 0; i < 2; ++i) {
    std::scoped_lock all(guarded.shared, guarded.first, guarded.second);
    guarded.value *= x[i];
  }
  std::shared_lock reading(guarded.shared);
  return guarded.value;
}

static double special(double *x, int) {
  return std::cyl_bessel_j(x[0], x[2]) * std::beta(x[2], x[3]);
}

int main() {
  CHECK_DERIVATIVES(drawn, 4);
  CHECK_DERIVATIVES(locked, 2);
  CHECK_DERIVATIVES(special, 4);
}
