// The attributes on C++ declarations, and registrations that nothing uses.
// RUN: clang -c %S/../Inputs/elsewhere.c -o %t.o
// RUN: %check-c --skip O1 --skip O3 --skip fast-math --skip unplanned --skip unoptimized %s -- %t.o -Werror=all -Werror=attributes

#include "check.h"

// NOLINTBEGIN(clang-diagnostic-unknown-attributes,clang-diagnostic-unused-*)

extern "C" {
[[enzyme::inactive]] double remoteSquare(double);
[[enzyme::function_like("log1p")]] double remoteDouble(double);
[[enzyme_inactive]] extern double lastSeen;
[[enzyme::inactive]] extern thread_local double lastSeenHere;
[[enzyme::inactive]] extern double neverDefined;
}

static double declared(double x) { return x * remoteSquare(x); }
static double borrowed(double x) { return remoteDouble(x); }

struct Model {
  [[enzyme::inactive]] explicit Model(double x) : scale(x) {}
  [[enzyme::inactive]] double inside(double x) const { return scale * x; }
  __attribute__((enzyme_inactive)) static double outside(double x);
  [[enzyme::inactive]] static inline double cache;
  double scale;
};

double Model::outside(double x) { return x + 1; }

static double methods(double x) {
  Model model(x);
  Model::cache = x;
  return x * (model.inside(x) + Model::outside(x) + Model::cache);
}

template <typename T>
[[enzyme_inactive]] T frozen(T x) {
  return x;
}

template <typename T>
struct Box {
  [[enzyme::function_like("sqrt")]] static T root(T x) { return x / 2; }
};

static double templates(double x) {
  auto lambda = [](double y) __attribute__((enzyme_inactive)) { return y; };
  return x * (frozen(x) + frozen<float>(x) + lambda(x)) + Box<double>::root(x);
}

[[enzyme::nofree, enzyme::shouldrecompute]] static double globals(double x) {
  [[enzyme::inactive]] static double local;
  lastSeen = lastSeenHere = local = x;
  return x * (lastSeen + lastSeenHere + local);
}

static double first(double x) { return x; }
static double second(double x) { return x; }
static double third(double x) { return x; }
static double thirdTangent(double, double dx) { return 5 * dx; }

static void *const __enzyme_inactivefn_first = (void *)first;
namespace {
void *__enzyme_inactivefn_second = (void *)second;
} // namespace
namespace rules {
inline void *__enzyme_register_derivative_third[] = {(void *)third,
                                                     (void *)thirdTangent};
} // namespace rules

static double registered(double x) { return x * (first(x) + second(x)); }

// NOLINTEND(clang-diagnostic-unknown-attributes,clang-diagnostic-unused-*)

int main() {
  EXPECT(__enzyme_autodiff((void *)declared, 3.0), 9);
  EXPECT(__enzyme_fwddiff((void *)declared, 3.0, 1.0), 9);
  EXPECT(__enzyme_autodiff((void *)borrowed, 3.0), 0.25);
  EXPECT(__enzyme_autodiff((void *)methods, 3.0), 9 + 4 + 3);
  EXPECT(__enzyme_autodiff((void *)templates, 4.0), 12.25);
  EXPECT(__enzyme_autodiff((void *)globals, 3.0), 9);
  EXPECT(__enzyme_fwddiff((void *)globals, 3.0, 1.0), 9);
  EXPECT(__enzyme_autodiff((void *)registered, 3.0), 6);
  EXPECT(__enzyme_fwddiff((void *)third, 3.0, 1.0), 5);
}
