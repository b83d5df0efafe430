// A custom rule that is called in a loop on a local vector.
// RUN: %check-c --skip O1 --skip O3 --skip fast-math --skip unplanned \
// RUN:   --skip unoptimized %s -- -lstdc++

#include "check.h"

#include <vector>

using Vector = std::vector<double>;

static double last(const Vector &v) { return v.back(); }
static double lastForward(const Vector &v, Vector &) { return last(v); }
static void lastReverse(const Vector &, Vector &shadow, double seed) {
  shadow.back() += seed;
}
void *__enzyme_register_gradient_last[] = {(void *)last, (void *)lastForward,
                                           (void *)lastReverse};

static double fresh(double x, int n) {
  double sum = 0;
  for (int i = 1; i <= n; ++i)
    sum += i * last(Vector(i, x * i));
  return sum;
}

static double growing(double x, int n) {
  Vector v;
  double sum = 0;
  for (int i = 1; i <= n; ++i) {
    v.push_back(x * i);
    sum += i * last(v);
  }
  return sum;
}

int main() {
  EXPECT(__enzyme_autodiff((void *)fresh, 2.0, opaqueInt(3)), 14);
  EXPECT(__enzyme_autodiff((void *)growing, 2.0, opaqueInt(4)), 30);
}
