// The C++ wrapper, `enzyme::autodiff`.
// RUN: %check-c --skip O1 --skip O3 --skip fast-math --skip unplanned \
// RUN:   --skip unoptimized %s -- -lstdc++

#include "check.h"

#include "../../include/enzyme/enzyme"

using namespace enzyme;

struct Point {
  double x, y;
};

static double product(double x, double y) { return x * y; }
static float area(Point p, int n) { return n * p.x * p.y; }
static void square(const double &x, double *y) { *y = x * x; }

static void checkReverseMode() {
  auto [gradients, value] =
      autodiff<ReverseWithPrimal>(product, Active{2.0}, Active{3.0});
  EXPECT(get<0>(gradients), 3);
  EXPECT(get<1>(gradients), 2);
  EXPECT(value, 6);

  Point slope =
      get<0>(get<0>(autodiff<Reverse>(area, Active{Point{2, 3}}, Const{5})));
  EXPECT(slope.x, 15);
  EXPECT(slope.y, 10);

  double x = 3, dx = 0, y = 0, dy = 2;
  autodiff<Reverse>(square, Duplicated<const double &>{x, dx},
                    DuplicatedNoNeed{&y, &dy});
  EXPECT(dx, 12);

  auto scaled = [k = opaque(4)](auto t) { return k * t * t; };
  EXPECT(get<0>(get<0>(autodiff<Reverse>(scaled, Active{3.0}))), 24);
}

static void checkForwardMode() {
  EXPECT(get<0>(autodiff<Forward>(product, Duplicated{2.0, 1.0}, Const{3.0})),
         3);
  auto swap = [](Point p) { return Point{p.y, p.x * p.y}; };
  auto [value, tangent] = autodiff<Forward, Duplicated<Point>>(
      swap, Duplicated{Point{2, 3}, Point{1, 10}});
  EXPECT(value.y, 6);
  EXPECT(tangent.x, 10);
  EXPECT(tangent.y, 23);
}

int main() {
  checkReverseMode();
  checkForwardMode();
}
