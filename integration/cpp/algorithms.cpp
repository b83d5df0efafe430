// <algorithm>, <numeric> and <random>, with lambdas.
// RUN: %check-c --skip O1 --skip O3 --skip fast-math --skip unplanned --skip unoptimized %s -- -lstdc++ -fno-exceptions

#include "check.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <random>
#include <vector>

static double sorted(double *x, int n) {
  std::vector<double> v;
  for (int i = 0; i < 40; ++i)
    v.push_back(x[i % n] + std::sin(i));
  std::sort(v.begin(), v.end());
  std::reverse(x, x + n);
  return std::inner_product(x, x + n, v.begin() + 7, 0.0);
}

static double sortedPairs(double *x, int n) {
  std::vector<std::pair<int, double>> v;
  for (int i = 0; i < n; ++i)
    v.emplace_back(i % 3, x[i]);
  std::stable_sort(v.begin(), v.end(),
                   [](auto a, auto b) { return a.first < b.first; });
  return v[1].second * v[2].second;
}

static double softmax(double *x, int n) {
  double largest = *std::max_element(x, x + n);
  std::transform(x, x + n, x, [&](double e) { return std::exp(e - largest); });
  double total = std::accumulate(x, x + n, 0.0);
  std::for_each(x, x + n, [=](double &e) { e /= total; });
  std::partial_sum(x, x + n, x);
  return std::clamp(total, 0.0, 100.0);
}

static double sampled(double *x, int n) {
  std::mt19937 generator(7);
  std::normal_distribution<double> normal(x[0], std::abs(x[1]));
  std::uniform_real_distribution<double> uniform(x[2], x[2] + 2);
  std::uniform_int_distribution<int> index(0, n - 1);
  double total = 0;
  for (int i = 0; i < 20; ++i)
    total += normal(generator) * uniform(generator) * x[index(generator)];
  return total;
}

int main() {
  CHECK_DERIVATIVES(sorted, 6);
  CHECK_DERIVATIVES(sortedPairs, 6);
  CHECK_DERIVATIVES(softmax, 6);
  CHECK_DERIVATIVES(sampled, 6);
}
