// Each derivative, on each form of function.
// RUN: %check-c --skip O1 --skip O3 --skip fast-math --skip unplanned \
// RUN:   --skip unoptimized %s -- -std=c++17 -pedantic -Wall -Wextra -Werror -lstdc++

#include "Inputs/expect.h"

#include "../../include/enzyme/enzyme"

#include <cmath>

using enzyme::Forward;
using enzyme::Reverse;
using Vector = std::vector<double>;

static double cube(double x) { return x * x * x; }

static void scalars() {
  auto [value, slope] = enzyme::value_and_gradient(cube, 2.0);
  EXPECT(value, 8);
  EXPECT(slope, 12);
  EXPECT(enzyme::jvp(cube, 2.0, 0.5), 6);
  EXPECT(enzyme::vjp(cube, 2.0, 0.25), 3);
  EXPECT(enzyme::hvp(cube, 2.0, 3.0), 36);
}

static void scalarResult() {
  Vector weights{1, 2, 3}, x{2, 3, 4};
  auto f = [&weights, scale = 2.0](const Vector &v) {
    double sum = v[0] * v[2];
    for (size_t i = 0; i < v.size(); ++i)
      sum += scale * weights[i] * v[i] * v[i] * v[i];
    return sum;
  };
  expectRow(enzyme::gradient(f, x), {28, 108, 290});
  expectRow(enzyme::hvp(f, x, {1, 0, 2}), {26, 0, 289});
  expectMatrix(enzyme::hessian<Forward, 2>(f, x),
               {{24, 0, 1}, {0, 72, 0}, {1, 0, 144}});
  expectMatrix(enzyme::hessian<Reverse, 2>(f, x),
               {{24, 0, 1}, {0, 72, 0}, {1, 0, 144}});
  // What is captured is constant, even if it is also the input.
  expectRow(enzyme::gradient(f, weights), {9, 48, 163});
  expectRow(weights, {1, 2, 3});
  expectFailure("the direction has 2 elements where the input has 3",
                [&] { enzyme::hvp(f, x, {1, 0}); });
}

/// It overwrites its input, and its result grows.
static void vectorResult() {
  auto products = [](Vector &v) {
    Vector result;
    for (size_t i = 1; i < v.size(); ++i)
      result.push_back(v[i] *= v[i - 1]);
    return result;
  };
  Vector x{2, 3, 4, 5}, direction{1, 0, 0, 1}, seed{1, 0, 2};
  auto [value, product] = enzyme::value_and_jvp(products, x, direction);
  expectRow(value, {6, 24, 120});
  expectRow(product, {3, 12, 84});
  expectRow(enzyme::vjp(products, x, seed), {123, 82, 60, 48});
  expectMatrix(enzyme::jacobian(products, x),
               {{3, 2, 0, 0}, {12, 8, 6, 0}, {60, 40, 30, 24}});
  expectMatrix(enzyme::jacobian<Reverse, 2>(products, x),
               {{3, 2, 0, 0}, {12, 8, 6, 0}, {60, 40, 30, 24}});
  expectRow(x, {2, 3, 4, 5});
  expectRow(direction, {1, 0, 0, 1});
  expectRow(seed, {1, 0, 2});
  EXPECT(enzyme::jacobian(products, Vector{}).cols, 0);
  EXPECT((enzyme::jacobian<Reverse, 2>(products, Vector{1}).rows), 0);
  expectFailure("the seed has 4 elements where the result has 3",
                [&] { enzyme::vjp(products, x, x); });
}

static void outputParameter() {
  auto append = [](double x, Vector &y) {
    y.push_back(x * x);
    y.push_back(5 * x);
  };
  Vector stale{7, 7, 7, 7}, seed{1, 2, 9, 9};
  stale.clear();
  seed.resize(2);
  auto f = enzyme::with_output(append, stale);
  EXPECT(enzyme::vjp(f, 3.0, seed), 16);
  expectRow(enzyme::jvp(f, 3.0, 1.0), {6, 5});
  EXPECT(stale.size(), 0);
  expectFailure(
      "the expected output has 1 elements where the result has 3",
      [&] { enzyme::jvp(enzyme::with_output(append, Vector(1)), 3.0, 1.0); });
}

/// It needs a derivative for `scratch`, and the same `calls` in each chunk.
struct Stateful {
  std::array<double, 2> operator()(const std::array<double, 2> &x) {
    ++calls;
    for (size_t i = 0; i < scratch.size(); ++i)
      scratch[i] = calls * x[i] * x[i];
    return {scratch[0] + scratch[1], x[0] * scratch[1]};
  }
  Vector scratch = Vector(2);
  int calls = 0;
};

static void functionObject() {
  Stateful f;
  auto [value, matrix] =
      enzyme::value_and_jacobian<Forward, 1>(f, std::array{2.0, 3.0});
  expectRow(value, {13, 18});
  expectMatrix(matrix, {{4, 6}, {9, 12}});
  EXPECT(f.calls, 0);
}

/// The inner derivative is 2xy at y = x, and takes the captured x as constant.
static void nested() {
  auto outer = [](double x) {
    return enzyme::gradient([&](double y) { return x * y * y; }, x);
  };
  EXPECT(enzyme::gradient(outer, 3.0), 12);
}

int main() {
  scalars();
  scalarResult();
  vectorResult();
  outputParameter();
  functionObject();
  nested();
}
