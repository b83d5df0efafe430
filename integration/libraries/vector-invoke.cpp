// A call that may throw yields a vector, whose lanes then go separate ways.
// RUN: %check-c --skip O1 --skip O3 --skip fast-math --skip unplanned --skip unoptimized --skip asan %s -- -lstdc++

#include "check.h"

#include <vector>

using Pair = double __attribute__((vector_size(16)));

NOINLINE static Pair pairAt(const std::vector<double> &values, int i) {
  return Pair{values.at(i), values.at(i + 1)};
}

static double square(double x) { return x * x; }

/// Resolving this has the code simplified again, now with lanes in plain sight.
double (*finish)(double) = square;

static double ratios(double *x, int n) {
  std::vector<double> values(x, x + n);
  return finish((pairAt(values, 0) / pairAt(values, 1))[n % 2]);
}

int main() { CHECK_DERIVATIVES(ratios, 3); }
