// The C++ wrapper on views, methods, function objects and small results.
// RUN: %check-c --skip O1 --skip O3 --skip fast-math --skip unplanned \
// RUN:   --skip unoptimized %s -- -lstdc++

#include "check.h"

#include "../../include/enzyme/enzyme"

#include <optional>

using namespace enzyme;

/// Like `std::span`.
struct Span {
  using element_type = double;
  double *data;
  int size;
};

struct Range {
  double *begin, *end;
};

static void checkViews() {
  double x[] = {2, 3}, dx[] = {0, 0};
  auto product = [](Span s, Range r) { return s.data[s.size - 1] * *r.begin; };
  autodiff<Reverse>(product, Duplicated{Span{x, 2}, Span{dx, 2}},
                    Duplicated{Range{x, x + 2}, Range{dx, dx + 2}});
  EXPECT(dx[0], 3);
  EXPECT(dx[1], 2);
}

struct Spring {
  double stiffness, scratch;

  double energy(double x) const { return stiffness * x * x; }
  double operator()(double x) {
    scratch = x * x;
    return stiffness * scratch;
  }
};

static void checkObjects() {
  Spring spring{4, 0}, shadow{0, 0};
  auto [byMethod] = autodiff<Reverse>(
      &Spring::energy, Duplicated{&spring, &shadow}, Active{3.0});
  EXPECT(get<0>(byMethod), 24);
  EXPECT(shadow.stiffness, 9);

  auto [byCall] = autodiff<Reverse>(Duplicated{&spring, &shadow}, Active{2.0});
  EXPECT(get<0>(byCall), 16);
  EXPECT(shadow.stiffness, 13);
  auto [tangent] = autodiff<Forward>(Duplicated<Spring &>{spring, shadow},
                                     Duplicated{2.0, 1.0});
  EXPECT(tangent, 16 + 13 * 4);
}

struct Solution {
  float value;
  int steps;
  bool isDone;
};

static Solution solve(float x) { return {x * x, 3, true}; }

static std::optional<float> square(float x) {
  if (x < 0)
    return std::nullopt;
  return x * x;
}

static void checkPackedResults() {
  EXPECT(get<0>(autodiff<Forward>(solve, Duplicated{3.F, 1.F})).value, 6);
  EXPECT(get<0>(autodiff<Forward>(square, Duplicated{3.F, 1.F})).value_or(0),
         6);
}

static double copied(double x) {
  double square = x * x;
  __enzyme_double(&square, sizeof square);
  __enzyme_double(&square);
  return square * static_cast<double>(__enzyme_iter(1, 2));
}

int main() {
  checkViews();
  checkObjects();
  checkPackedResults();
  EXPECT_SLOPE((void *)copied, 2, 12);
}
