// Output, clocks and errors carry no derivative, and happen once.
// RUN: %check-c --skip O1 --skip O3 --skip fast-math --skip unplanned --skip unoptimized %s -- -lstdc++

#include "check.h"

#include <chrono>
#include <fstream>
#include <iomanip>
#include <iostream>
#include <sstream>
#include <stdexcept>

static double logged(double x, std::ostream &log) {
  log << "x = " << std::setprecision(3) << std::fixed << x << ' ' << 7
      << std::endl;
  return x * x;
}

static double printed(double *x, int n) {
  std::cout << "first " << x[0] << " of " << n << std::endl;
  std::cout << std::setw(8) << x[1] << '\n' << std::flush;
  return x[0] * x[1];
}

static double saved(double *x, int n) {
  std::ofstream file("/dev/null");
  file << x[0] << '\n';
  return file.good() ? x[0] * x[n - 1] : 0;
}

struct Labelled {
  std::string label;
  double value;
};

static double formatted(double *x, int n) {
  std::ostringstream text;
  text << "size " << n;
  Labelled item{text.str(), x[0] * x[1]};
  item.label += '.';
  return item.value * item.label.size();
}

static double timed(double *x, int n) {
  auto start = std::chrono::steady_clock::now();
  double result = x[0] * x[n - 1];
  std::chrono::duration<double> time = std::chrono::steady_clock::now() - start;
  return time.count() >= 0 ? result : 0;
}

static double validated(double *x, int n) {
  if (n < 2)
    throw std::invalid_argument("too few");
  if (x[0] > 100)
    throw std::runtime_error("too large: " + std::to_string(x[0]));
  return x[0] / x[1];
}

int main() {
  CHECK_DERIVATIVES(printed, 6);
  CHECK_DERIVATIVES(saved, 6);
  CHECK_DERIVATIVES(formatted, 6);
  CHECK_DERIVATIVES(timed, 6);
  CHECK_DERIVATIVES(validated, 6);
  std::ostringstream log;
  EXPECT(__enzyme_autodiff((void *)logged, 1.5, enzyme_const,
                           static_cast<std::ostream *>(&log)),
         3);
  EXPECT(log.str() == "x = 1.500 7\n", true);
}
