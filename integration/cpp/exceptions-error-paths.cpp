// Code that only leads to a throw is not differentiated, whatever it does with
// active data.
// RUN: %check-c --skip O1 --skip O3 --skip fast-math --skip unplanned %s -- -lstdc++

#include "check.h"

#include <cmath>
#include <cstring>
#include <sstream>
#include <stdexcept>
#include <string>

struct OutOfRange {
  double value;
  long bits;
};

// Other files could reach it, and so could the code that throws.
double total;

[[noreturn]] static void reject(const double *x, int n) {
  std::ostringstream message;
  for (int i = 0; i < n; ++i)
    message << x[i] << ' ';
  throw std::invalid_argument(message.str());
}

static double checkedRoot(double x) {
  if (x < -10)
    throw std::domain_error("root of " + std::to_string(x));
  return std::sqrt(x + 10);
}

static double guarded(double *x, int n) {
  total = 0;
  for (int i = 0; i < n; ++i) {
    if (x[i] > 100) {
      OutOfRange error{x[i] * x[i], 0};
      std::memcpy(&error.bits, &x[i], sizeof error.bits);
      error.bits = error.bits * 3 >> 52;
      throw error;
    }
    if (x[i] == 50)
      reject(x, n);
    total += x[i] *= checkedRoot(x[i]);
  }
  return total;
}

static NOINLINE void differentiateAt(double value) {
  double x[] = {0, value}, dx[] = {0, 0};
  __enzyme_autodiff((void *)guarded, x, dx, 2);
}

int main() {
  CHECK_DERIVATIVES(guarded, 4);

  int caught = 0;
  try {
    differentiateAt(200);
  } catch (const OutOfRange &error) {
    caught += error.value == 40000;
  }
  try {
    differentiateAt(50);
  } catch (const std::invalid_argument &error) {
    caught += error.what() == std::string("0 50 ");
  }
  try {
    differentiateAt(-11);
  } catch (const std::domain_error &error) {
    caught += error.what() == std::string("root of -11.000000");
  }
  EXPECT(caught, 3);
}
