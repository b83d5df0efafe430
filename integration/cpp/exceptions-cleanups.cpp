// When an exception leaves differentiated code, the caller sees the effects of
// a plain call. The sanitizer checks that every block and shadow is released.
// RUN: %check-c --skip O1 --skip O3 --skip fast-math --skip unplanned --skip unoptimized %s -- -lstdc++

#include "check.h"

#include <cmath>
#include <memory>
#include <mutex>
#include <stdexcept>
#include <string>
#include <vector>

namespace {
/// Each event appends a digit.
long trace;
std::mutex mutex;

struct Tracer {
  ~Tracer() { trace = 10 * trace + digit; }
  int digit;
};

struct Term {
  virtual ~Term() = default;
  virtual double at(int index) const = 0;
};

struct Table : Term {
  Table(double x, int n) : values(n, x) {}
  double at(int index) const override { return values.at(index); }
  std::vector<double> values;
};

NOINLINE double lookUp(const Term &term, int index) {
  Tracer tracer{1};
  std::vector<double> grown;
  for (int i = 0; i <= index; ++i)
    grown.push_back(term.at(i));
  return grown.back() * grown.front();
}

NOINLINE double rethrows(double x, int index) {
  std::unique_ptr<Term> term = std::make_unique<Table>(x, 5);
  try {
    return lookUp(*term, index);
  } catch (const std::domain_error &) {
    trace = -1;
    throw;
  } catch (const std::out_of_range &) {
    trace = 10 * trace + 2;
    throw std::invalid_argument("translated");
  }
}

double locked(double x, int index) {
  Tracer tracer{3};
  std::lock_guard<std::mutex> lock(mutex);
  std::vector<std::vector<double>> rows(3, std::vector<double>(2, x));
  auto shared = std::make_shared<double>(rows[2][1]);
  return rethrows(*shared, index) * rows[1][0];
}

double slope(double x, int index) {
  std::vector<double> point(1, x);
  return __enzyme_autodiff((void *)locked, point[0], index) + point[0];
}

// The shadow of so large a variable is on the heap.
double large(double x, int index) {
  double values[20000];
  for (double &value : values)
    value = x;
  return locked(values[index], index);
}

struct Cache {
  double *cell;
  std::vector<int> failures;
  std::string message;
};

// The shadow of the caller's object must neither keep a freed pointer nor share
// a new one.
double rollsBack(Cache *cache, double x) {
  cache->cell = new double(x);
  try {
    return rethrows(*cache->cell, 9);
  } catch (...) {
    delete cache->cell;
    cache->cell = nullptr;
    cache->failures.push_back(9);
    cache->message = "the table has no entry for " + std::to_string(x);
    throw;
  }
}

template <typename Call>
long traceOf(Call call) {
  trace = 0;
  try {
    call();
  } catch (const std::invalid_argument &) {
    trace = 10 * trace + 4;
  }
  if (!mutex.try_lock())
    return -1;
  mutex.unlock();
  return trace;
}
} // namespace

#define EXPECT_TRACE(call, expected) EXPECT(traceOf([&] { call; }), expected)

int main() {
  int bad = opaqueInt(7), good = opaqueInt(3);
  EXPECT_TRACE(locked(2, bad), 1234);
  EXPECT_TRACE(__enzyme_autodiff((void *)locked, 2.0, bad), 1234);
  EXPECT_TRACE(__enzyme_fwddiff((void *)locked, 2.0, 1.0, bad), 1234);
  EXPECT_TRACE(__enzyme_fwddiff((void *)large, 2.0, 1.0, bad), 1234);
  EXPECT_TRACE(__enzyme_fwddiff((void *)slope, 2.0, 1.0, bad), 1234);
  EXPECT_TRACE(__enzyme_autodiff((void *)slope, 2.0, bad), 1234);

  EXPECT_TRACE(EXPECT(__enzyme_autodiff((void *)locked, 2.0, good), 12), 13);
  EXPECT_TRACE(EXPECT(__enzyme_fwddiff((void *)slope, 2.0, 1.0, good), 13), 13);

  Cache cache{nullptr, {1}, ""}, shadow = cache;
  EXPECT_TRACE(__enzyme_autodiff((void *)rollsBack, &cache, &shadow, 2.0), 124);
  EXPECT(cache.cell || shadow.cell, false);
  EXPECT(cache.failures.back(), 9);
}
