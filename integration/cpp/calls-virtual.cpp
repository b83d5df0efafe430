// Virtual calls, on objects whose shadows have no vtable.
// RUN: %check-c --skip O0 --skip O1 --skip O2 --skip O3 --skip fast-math --skip unplanned %s -- -lstdc++

#include "check.h"

#include <cmath>
#include <cstring>
#include <memory>

namespace {
struct Term {
  virtual ~Term() = default;
  virtual double at(double x) const = 0;
};

struct Scaled : Term {
  explicit Scaled(double factor) : factor(factor) {}
  double at(double x) const override { return factor * x * x; }
  double factor;
};

struct Wave : Term {
  explicit Wave(int frequency) : frequency(frequency) {}
  double at(double x) const override { return std::sin(frequency * x); }
  long frequency;
};

struct Product : Term {
  Product(Term *left, Term *right) : left(left), right(right) {}
  double at(double x) const override { return left->at(x) * right->at(x); }
  std::unique_ptr<Term> left, right;
};
} // namespace

static NOINLINE Term *make(int kind, double parameter) {
  if (kind == 0)
    return new Scaled(parameter);
  if (kind == 1)
    return new Wave(3);
  return new Product(make(0, parameter), make(1, parameter));
}

static double owned(double *x, int n) {
  double total = 0;
  for (int i = 0; i < n; ++i) {
    std::unique_ptr<Term> term(make(i % 3, x[i]));
    total += term->at(x[(i + 1) % n]);
  }
  return total;
}

static double shared(double *x, int n) {
  std::shared_ptr<Term> term = std::make_shared<Scaled>(x[0]);
  std::shared_ptr<Term> other = term;
  if (n > 2)
    term = std::make_shared<Wave>(n);
  return term->at(x[1]) * other->at(x[0]);
}

static double throughMember(double *x, int n) {
  double (Term::*volatile member)(double) const = &Term::at;
  std::unique_ptr<Term> term(make(n, x[0]));
  return (*term.*member)(x[1]);
}

static double evaluate(const Term *term, double x) { return term->at(x); }

static void checkShadowWithVtablePointer(int byte) {
  Scaled term(opaque(3));
  alignas(Scaled) char shadow[sizeof(Scaled)];
  char *factor = shadow + sizeof(void *);
  double slope = 0;
  std::memset(shadow, byte, sizeof shadow);
  std::memcpy(factor, &slope, sizeof slope);
  EXPECT(__enzyme_autodiff((void *)evaluate, &term, shadow, 2.0), 12);
  std::memcpy(&slope, factor, sizeof slope);
  EXPECT(slope, 4);
  EXPECT(__enzyme_fwddiff((void *)evaluate, &term, shadow, 2.0, 1.0), 28);
}

int main() {
  CHECK_DERIVATIVES(owned, 5);
  CHECK_DERIVATIVES(shared, 2);
  CHECK_DERIVATIVES(shared, 3);
  CHECK_DERIVATIVES(throughMember, 2);
  checkShadowWithVtablePointer(0);
  checkShadowWithVtablePointer(0x55);

  Product constant(new Scaled(3), new Wave(1));
  EXPECT(__enzyme_autodiff((void *)evaluate, enzyme_const, &constant, 2.0),
         12 * std::sin(2) + 12 * std::cos(2));
}
