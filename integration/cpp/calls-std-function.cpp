// std::function, holding functions and lambdas with active captures.
// RUN: %check-c --skip O0 --skip O1 --skip O2 --skip O3 --skip fast-math --skip unplanned %s -- -lstdc++

#include "check.h"

#include <cmath>
#include <functional>

using Curve = std::function<double(double)>;

static double cube(double x) { return x * x * x; }

static NOINLINE Curve choose(int kind, double *x) {
  double a = x[0], b = x[1], c = x[2];
  if (kind == 0)
    return cube;
  if (kind == 1)
    return [a](double t) { return a * t; };
  if (kind == 2)
    return [x](double t) { return x[1] *= t; };
  // Too large to be stored in place.
  return [a, b, c](double t) { return a + t * (b + t * c); };
}

static double chosen(double *x, int n) {
  double total = 0;
  for (int i = 0; i < n; ++i)
    total += choose(i, x)(x[i]);
  return total;
}

static Curve compose(const Curve &outer, const Curve &inner) {
  return [=](double t) { return outer(inner(t)); };
}

static double composed(double *x, int n) {
  Curve curve = [&](double t) { return std::sin(t * x[0]); };
  for (int i = 0; i < n; ++i)
    curve = compose(choose(i, x), curve);
  return curve(x[2]);
}

static double apply(const Curve &curve, double x) { return curve(x) * x; }

int main() {
  CHECK_DERIVATIVES(chosen, 4);
  CHECK_DERIVATIVES(composed, 4);

  double slope = opaque(3);
  Curve line = [slope](double t) { return slope * t; };
  EXPECT(__enzyme_autodiff((void *)apply, enzyme_const, &line, 2.0), 12);
  EXPECT(__enzyme_fwddiff((void *)apply, enzyme_const, &line, 2.0, 1.0), 12);
}
