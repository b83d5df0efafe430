// Containers, lambdas and calls that may throw, inside regions; and the other
// kinds of request.
// RUN: %check-openmp %s O0,O2 -- -I%S/../../include

#include "check.h"

#include <cmath>
#include <complex>
#include <mutex>
#include <vector>

#include <enzyme/derivatives.h>

constexpr int size = 8;

static double containers(double *x, int n) {
  std::vector<double> rows(n), weights(x, x + 2);
  std::mutex mutex;
  double total = 0;
  std::complex<double> turn(x[2], x[3]);
#pragma omp parallel firstprivate(weights, turn)
  {
    std::vector<double> own;
    auto term = [&](int i) {
      return weights.at(i % 2) * x[i] * std::norm(turn);
    };
#pragma omp for schedule(dynamic)
    for (auto row = rows.begin(); row < rows.end(); ++row) {
      own.push_back(term(row - rows.begin()));
      *row = std::sin(own.back());
    }
    std::lock_guard<std::mutex> guard(mutex);
    for (double value : own)
      total += value * rows.front();
  }
  return total;
}

template <bool IsParallel>
static double energy(const std::vector<double> &x) {
  double total = 0, spread = 0;
#pragma omp parallel for reduction(+ : total) if (IsParallel)
  for (size_t i = 1; i < x.size(); ++i) {
    total += std::cos(x[i] * x[i - 1]);
#pragma omp atomic
    spread += x[i] * x[i] * x[0];
  }
  return total + spread;
}

static void checkHessian() {
  std::vector<double> x(size, 0.5), direction(size, 0);
  direction[0] = 1;
  x[1] = 2;
  auto product = enzyme::hvp(
      [](const std::vector<double> &at) { return energy<true>(at); }, x,
      direction);
  EXPECT(product[0], -4 * std::cos(1.0));
  EXPECT(product[1], -std::sin(1.0) - std::cos(1.0) + 4);
  EXPECT(product[2], 1);
}

int main() {
  CHECK_DERIVATIVES(containers, size);
  checkHessian();
}
