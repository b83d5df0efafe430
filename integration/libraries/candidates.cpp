// Functions that a call cannot reach are not differentiated for it.
// RUN: %check-c --skip O1 --skip O3 --skip fast-math --skip unplanned --skip unoptimized --skip asan %s -- -lstdc++

#include "check.h"

#include <memory>
#include <stdexcept>
#include <vector>

// A call of this on active data would be refused.
void elsewhere(void *) __attribute__((weak));

/// `run` shares its slot and type with what `shared_ptr` calls to dispose.
struct Unrelated {
  virtual ~Unrelated() = default;
  virtual void run() { elsewhere(this); }
};

struct Failure : std::runtime_error {
  using runtime_error::runtime_error;
  virtual double report(double x) {
    elsewhere(&x);
    return x;
  }
};

static double shared(double *x, int n) {
  auto values = std::make_shared<std::vector<double>>(x, x + n);
  return values->front() * values->back();
}

struct Term {
  virtual ~Term() = default;
  virtual void unused() {}
  virtual double at(double x) { return x * x; }
};

/// `at` shares its slot with `report`.
static double evaluate(Term &term, double x) { return term.at(x); }

void (*errorHandler)(const char *, int);
double *workspace;

/// No function of the handler's type is in sight, and it stays null.
static double hooked(double *x, int n) {
  workspace[0] = x[0] * x[1];
  if (errorHandler)
    errorHandler("size", n);
  return workspace[0] * x[0];
}

int main() {
  Unrelated unrelated;
  Failure failure("unused");
  Term term;
  double space = 0;
  workspace = &space;
  CHECK_DERIVATIVES(shared, 3);
  EXPECT(__enzyme_autodiff((void *)evaluate, enzyme_const, &term, 3.0), 6);
  CHECK_DERIVATIVES(hooked, 2);
  workspace = nullptr;
}
