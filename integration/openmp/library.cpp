// Containers, lambdas and calls that may throw, inside regions; and the other
// kinds of request.
// RUN: %check-openmp %s O0,O2 -- -I%S/../../include -std=c++20

#include "check.h"

#include <atomic>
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

static double atomics(double *x, int n) {
  std::atomic<double> sum = 0, product = 1;
  double bins[2] = {};
#pragma omp parallel for schedule(static, 1)
  for (int i = 0; i < n; ++i) {
    sum.fetch_add(x[i] * x[i], std::memory_order_relaxed);
    std::atomic_ref<double>(bins[i % 2]) -= x[i] * x[0];
    double factor = x[i], old = product.load();
    while (!product.compare_exchange_weak(old, old * factor))
      ;
  }
  return sum * bins[1] + product;
}

static double energy(const std::vector<double> &x) {
  double total = 0, spread = 0, factor = 1, scale = x[0];
#pragma omp parallel for reduction(+ : total) schedule(dynamic)
  for (size_t i = 1; i < x.size(); ++i) {
    total += std::cos(x[i] * x[i - 1]);
#pragma omp atomic
    spread += x[i] * x[i] * scale;
#pragma omp critical
    factor *= x[i];
  }
  return total + spread + factor * x[0];
}

/// The first column of the Hessian, by reverse over forward and the other way.
static void checkHessian() {
  std::vector<double> x(size, 0.5), direction(size, 0);
  direction[0] = 1;
  x[1] = 2;
  auto f = [](const std::vector<double> &at) { return energy(at); };
  auto product = enzyme::hvp(f, x, direction);
  auto matrix = enzyme::hessian<enzyme::Forward, 2>(f, x);
  double rest = std::pow(0.5, size - 2);
  double expected[] = {-4 * std::cos(1.0),
                       -std::sin(1.0) - std::cos(1.0) + 4 + rest, 1 + 4 * rest};
  for (int i = 0; i < 3; ++i) {
    EXPECT(product[i], expected[i]);
    EXPECT(matrix(i, 0), expected[i]);
    EXPECT(matrix(0, i), expected[i]);
  }
}

int main() {
  CHECK_DERIVATIVES(containers, size);
  CHECK_DERIVATIVES(atomics, size);
  checkHessian();
}
