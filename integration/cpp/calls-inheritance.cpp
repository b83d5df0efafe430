// Virtual calls that adjust `this`: multiple and virtual inheritance.
// RUN: %check-c --skip O1 --skip O3 --skip fast-math --skip unplanned %s -- -lstdc++

#include "check.h"

#include <math.h>

struct Term {
  virtual ~Term() = default;
  virtual double at(double x) const { return x * x; }
};

struct Weighted {
  virtual void scale(double by) { weight *= by; }
  double weight = 3;
};

/// Its `Term` does not start the object, so calls go through thunks.
struct Both : Weighted, Term {
  double at(double x) const override { return weight * exp(x); }
};

struct Shared : virtual Term {
  double at(double x) const override { return sin(rate * x); }
  double rate = 0;
};

static NOINLINE Term *make(int kind, double parameter) {
  if (kind == 0)
    return new Term;
  if (kind == 1) {
    auto *both = new Both;
    both->scale(parameter);
    return both;
  }
  auto *shared = new Shared;
  shared->rate = parameter;
  return shared;
}

static double sum(double *x, int n) {
  double total = 0;
  for (int i = 1; i < n; ++i) {
    Term *term = make(i % 3, x[i]);
    total += term->at(x[i - 1]);
    delete term;
  }
  return total;
}

int main() { CHECK_DERIVATIVES(sum, 4); }
