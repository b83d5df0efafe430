// Standard types whose bytes hold floats at one time and other things at
// others.
// RUN: %check-c --skip O1 --skip O3 --skip fast-math --skip unplanned --skip unoptimized --skip asan %s -- -lstdc++

#include "check.h"

#include <any>
#include <functional>
#include <memory>
#include <random>
#include <unordered_map>
#include <variant>
#include <vector>

static double localVariant(double *x, int n) {
  std::variant<int, double> held = 3;
  double total = 0;
  for (int i = 0; i < n; ++i) {
    if (x[i] > 0)
      held = x[i] * x[i];
    else
      held = -i;
    total += std::visit([&](auto value) { return value * x[0]; }, held);
  }
  return total;
}

static double anything(double *x, int) {
  std::any first = x[0] * x[1];
  std::any second = x + 2;
  std::swap(first, second);
  std::any third = second;
  return std::any_cast<double>(third) * *std::any_cast<double *>(first);
}

static double closures(double *x, int) {
  std::function<double(double)> f = [a = x[0]](double t) { return a * t; };
  std::function<double(double)> g = [p = x + 1](double t) { return *p + t; };
  f.swap(g);
  return f(g(x[2]));
}

static double buckets(double *x, int n) {
  std::unordered_map<int, std::vector<double>> byKey;
  for (int i = 0; i < 2 * n; ++i)
    byKey[i % 3].push_back(x[i % n]);
  double total = 0;
  for (auto &[key, values] : byKey)
    total += key * values.front() * values.back();
  return total;
}

static double generatorBesideState(double *x, int n) {
  struct {
    std::mt19937 engine{4};
    std::normal_distribution<> normal;
    double state = 0;
  } walk;
  walk.state = x[0];
  for (int i = 0; i < n; ++i)
    walk.state *= 1 + (x[1] * walk.normal(walk.engine));
  return walk.state;
}

NOINLINE static double lockAndRead(const std::weak_ptr<double> &weak) {
  return *weak.lock();
}

static double weakOwner(double *x, int) {
  auto owner = std::make_shared<double>(x[0] * x[1]);
  return lockAndRead(owner) * *owner;
}

struct Field {
  std::vector<double> values;
  std::vector<int> cells;
};

static void assign(Field &to, const Field &from) { to = from; }

/// Nothing here reads the elements as what they are.
static void checkAssignment() {
  Field to;
  Field toShadow;
  Field from{{1, 2}, {3}};
  Field fromShadow{{5, 6}, {3}};
  __enzyme_fwddiff((void *)assign, &to, &toShadow, &from, &fromShadow);
  EXPECT(toShadow.values.at(1), 6);
  __enzyme_autodiff((void *)assign, &to, &toShadow, &from, &fromShadow);
  EXPECT(fromShadow.values[1], 12);
  EXPECT(toShadow.values[1], 0);
  EXPECT(to.cells.at(0), 3);
}

int main() {
  CHECK_DERIVATIVES(localVariant, 5);
  CHECK_DERIVATIVES(anything, 3);
  CHECK_DERIVATIVES(closures, 3);
  CHECK_DERIVATIVES(buckets, 4);
  CHECK_DERIVATIVES(generatorBesideState, 3);
  CHECK_DERIVATIVES(weakOwner, 2);
  checkAssignment();
}
