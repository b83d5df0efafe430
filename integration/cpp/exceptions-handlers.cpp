// Handlers that go on with active work, and `noexcept`.
// RUN: %check-c --skip O1 --skip O3 --skip fast-math --skip unplanned %s -- -lstdc++

#include "check.h"

#include <cmath>
#include <cstdlib>
#include <stdexcept>
#include <string>
#include <vector>

double __enzyme_call_inactive(void *, ...);
extern "C" long __enzyme_iter(long, long);

namespace {
struct TooLarge {
  double excess;
};

NOINLINE double checkedLog(double x) {
  std::vector<double> copies(2, x);
  if (x < 0)
    throw std::domain_error("negative");
  if (x > 1)
    throw TooLarge{x * x - 1};
  if (x == 0)
    throw 0;
  return std::log(copies[1]);
}

NOINLINE double recovers(double *x, int n) {
  double sum = 0;
  for (int i = 0; i < n; ++i) {
    try {
      sum += x[i] * x[0];
      sum += checkedLog(x[i]);
    } catch (const std::logic_error &) {
      sum *= std::sin(x[i]);
    } catch (const TooLarge &error) {
      x[i] = error.excess * sum;
    }
  }
  return sum;
}

double copiesAndRecovers(double x) {
  std::vector<double> copies(2, x);
  return recovers(copies.data(), 2);
}

double parses(double x, const char *text) {
  int power = 0;
  try {
    power = std::stoi(text);
  } catch (const std::invalid_argument &) {
    power = 2;
  }
  return std::pow(x, power);
}

double skipsInactiveFailure(double x) {
  try {
    return x * __enzyme_call_inactive((void *)checkedLog, x);
  } catch (...) {
    return x * x;
  }
}

double mustNotThrow(double x) noexcept { return checkedLog(x); }
double callsNoexcept(double x) { return 2 * mustNotThrow(x); }
} // namespace

int main() {
  CHECK_DERIVATIVES_AT(recovers, 0.5, -0.7, 1.3, 0.9, -0.2, 1.1);
  EXPECT(__enzyme_autodiff((void *)parses, 3.0, enzyme_const, "3"), 27);
  EXPECT(__enzyme_autodiff((void *)parses, 3.0, enzyme_const, "three"), 6);
  EXPECT(__enzyme_autodiff((void *)skipsInactiveFailure, 0.5), std::log(0.5));
  EXPECT(__enzyme_autodiff((void *)skipsInactiveFailure, 3.0), 6);

  // No handler inside matches this one.
  int caught = 0;
  try {
    __enzyme_autodiff((void *)copiesAndRecovers, opaque(0));
  } catch (int) {
    ++caught;
  }
  try {
    __enzyme_fwddiff((void *)copiesAndRecovers, opaque(0), 1.0);
  } catch (int) {
    ++caught;
  }
  EXPECT(caught, 2);
  // Neither request counts as running any more.
  EXPECT(__enzyme_iter(5, 1), 5);

  std::set_terminate([] { std::exit(0); });
  try {
    __enzyme_autodiff((void *)callsNoexcept, opaque(-1));
  } catch (...) {
    return 2;
  }
  return 1;
}
