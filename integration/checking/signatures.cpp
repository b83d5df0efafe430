// The check of a user's own functions, in C++, and the faults that it finds.
// DEFINE: %{build} = clang++ -fpass-plugin=%plugin -I%S/../../include -I%S/Inputs %s -o %t
// RUN: %{build} -std=c++17 -pedantic -Wall -Wextra -Werror && %t 2>&1 | FileCheck %s
// RUN: %{build} -std=c++20 -O2 && %t 2>&1 | FileCheck %s

#include "Inputs/require.h"

#include "../../include/enzyme/check"

#include <cmath>
#include <memory>
#if __cplusplus >= 202002L
#include <span>
#endif

using Vector = std::vector<double>;

static double loss(const Vector &x, double k, int n) {
  double sum = 0;
  for (double value : x)
    sum += std::pow(value, n) * k;
  return sum;
}

static void scale(const float *x, float *y, size_t n, float factor) {
  for (size_t i = 0; i < n; ++i)
    y[i] = factor * x[i] * x[i];
}

static void rightOnes() {
  const Vector x{1, 2, 3};
  // CHECK: gradient check passed
  // CHECK: compared 4 of 4 entries
  REQUIRE(enzyme::check_gradient(loss, x, 0.5, 3));
  REQUIRE(enzyme::check_gradient(loss, x, enzyme::Const{0.5}, 3).entries == 3);

  float in[] = {1, 2}, out[2] = {};
  REQUIRE(enzyme::check_gradient(scale, enzyme::Input{&in[0], 2},
                                 enzyme::Output{out}, size_t{2}, 1.5F));
  REQUIRE(out[0] == 0);

  std::array<double, 2> state{0.3, 0.4};
  auto owner = std::make_unique<int>(2);
  auto step = [gain = 3.0](auto &s, const Vector &force, auto &count) {
    for (int i = 0; i < *count; ++i)
      s = {s[1] * force[i], gain * std::sin(s[0])};
  };
  REQUIRE(enzyme::check_gradient(step, enzyme::InOut{state}, x, owner));
  REQUIRE(state[0] == 0.3);

#if __cplusplus >= 202002L
  Vector y(2);
  auto pairs = [](std::span<const double> from, std::span<double> to) {
    for (size_t i = 0; i < to.size(); ++i)
      to[i] = from[i] * from[i + 1];
  };
  REQUIRE(enzyme::check_gradient(pairs, std::span(x),
                                 enzyme::Output{std::span(y)}));
#endif
}

ENZYME_INACTIVE static double weight(double x) { return 1 + x * x; }

static void wrongOnes() {
  Vector x{1, 2, 3}, dx{3, 12.012, 27};
  // CHECK: gradient check FAILED: the gradient is wrong
  // CHECK-NEXT: worst: argument 2, index 2: gradient 0, finite difference 12 +-
  enzyme::CheckResult result = enzyme::check_gradient(
      [](double k, const Vector &v) { return k * weight(v[2]); }, 2.0, x);
  REQUIRE(!result && result.argument == 2 && result.index == 2);

  // CHECK: worst: argument 1, index 1: gradient 12.012, finite difference 12 +-
  REQUIRE(!enzyme::compare_gradient(loss, enzyme::Given{x, dx}, 1.0, 3));
  enzyme::CheckOptions loose{};
  loose.tolerance = 1e-2;
  REQUIRE(enzyme::compare_gradient(loose, loss, enzyme::Given{x, dx},
                                   enzyme::Given{1.0, 36.0}, 3));
  dx.pop_back();
  // CHECK: FAILED: a gradient is null, or differs in length from its input
  REQUIRE(!enzyme::compare_gradient(loss, enzyme::Given{x, dx}, 1.0, 3));
}

/// Like Eigen's Map, its copies share their floats.
struct Window {
  Window(const Window &other) : first(other.first) {}
  explicit Window(double *first) : first(first) {}
  double *data() const { return first; }
  size_t size() const { return 1; }
  double *first;
};

static void sharedOnes() {
  double x = 3;
  // CHECK: FAILED: an argument is a view of other memory
  REQUIRE(!enzyme::check_gradient([](Window &w) { return *w.first * *w.first; },
                                  Window(&x)));
  REQUIRE(x == 3);
}

static void swappedOnes() {
  auto step = [](Vector &x, Vector &y) {
    y[0] = x[0] * x[0];
    x.swap(y);
  };
  Vector x{3}, y{0};
  // CHECK: FAILED: the function swaps or replaces the memory of an argument
  REQUIRE(enzyme::check_gradient(step, enzyme::InOut{x}, enzyme::Output{y})
              .status == ENZYME_CHECK_INVALID);
}

int main() {
  rightOnes();
  wrongOnes();
  sharedOnes();
  swappedOnes();
}
