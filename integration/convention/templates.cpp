// Requests from C++: templates, references, lambdas and unwinding.
// RUN: %check-c %s -- -lstdc++

#include "check.h"

template <typename Result, typename... Arguments>
Result __enzyme_autodiff(Arguments...);

namespace library {
template <typename Result, typename... Arguments>
Result __enzyme_fwddiff(Arguments...);
} // namespace library

template <typename T>
T cube(T x) {
  return x * x * x;
}
double product(double x, double y) { return x * y; }
void scale(const double &factor, double &x) { x *= factor; }

struct Polynomial {
  double a, b, c;
  double operator()(double x) const { return (a * x + b) * x + c; }
};

template <typename Function>
double call(const Function *function, double x) {
  return (*function)(x);
}

template <typename Function>
double slope(const Function &function, double x) {
  return __enzyme_autodiff((void *)call<Function>, enzyme_const, &function, x);
}

template <typename Function, typename... Arguments>
double byValue(Function function, Arguments... arguments) {
  return __enzyme_autodiff<double>(function, arguments...);
}

template <typename Function, typename... Arguments>
double forwarded(Function &&function, Arguments &&...arguments) {
  return byValue(static_cast<Function &&>(function),
                 static_cast<Arguments &&>(arguments)...);
}

class Differentiator {
public:
  explicit Differentiator(double (*function)(double)) : function(function) {}
  double at(double x) const { return __enzyme_autodiff<double>(function, x); }

private:
  double (*function)(double);
};

int destroyed = 0;
struct Guard {
  ~Guard() { ++destroyed; }
};

double guarded(double x) {
  Guard guard;
  return x * opaque(3);
}

double rethrows(double x) {
  try {
    return x * opaque(4);
  } catch (...) {
    ++destroyed;
    throw;
  }
}

double catchesNothing(double x) {
  try {
    return cube(x);
  } catch (...) {
    return 0;
  }
}

void checkPrototypes() {
  EXPECT(__enzyme_autodiff<float>(cube<float>, 2.0F), 12);
  EXPECT(library::__enzyme_fwddiff<double>(cube<double>, 2.0, 0.5), 6);

  double factor = 3, dfactor = 0, x = 2, dx = 1;
  __enzyme_autodiff<void>(scale, &factor, &dfactor, &x, &dx);
  EXPECT(dfactor, 2);
  EXPECT(dx, 3);

  Polynomial p{1, 2, 3}, dp{};
  EXPECT(__enzyme_autodiff<double>(call<Polynomial>, &p, &dp, 5.0), 12);
  EXPECT(dp.a, 25);
}

void checkWrappers() {
  double w = opaque(7);
  EXPECT(__enzyme_autodiff<double>(+[](double x) { return x * x; }, 3.0), 6);
  EXPECT(slope([&](double x) { return w * x; }, 1), 7);
  EXPECT(slope(Polynomial{1, 2, 3}, 5), 12);
  EXPECT(byValue(product, enzyme_const, 2.0, enzyme_out, 3.0), 2);
  EXPECT(byValue(product, enzyme_out, 2.0, enzyme_const, 3.0), 3);
  EXPECT(forwarded(product, enzyme_const, w, 3.0), 7);
  EXPECT(Differentiator(cube<double>).at(2), 12);
}

void checkUnwinding() {
  Guard outer;
  try {
    EXPECT(__enzyme_autodiff<double>(guarded, 1.0), 3);
    EXPECT(__enzyme_autodiff<double>(rethrows, 1.0), 4);
    EXPECT(__enzyme_autodiff<double>(catchesNothing, 1.0), 3);
  } catch (...) {
    destroyed = -1;
  }
  EXPECT(destroyed, 1);
}

int main() {
  checkPrototypes();
  checkWrappers();
  checkUnwinding();
}
