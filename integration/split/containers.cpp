// Containers as temporaries and as arguments, and exceptions.
// RUN: %check-c --skip O1 --skip O3 --skip fast-math --skip unplanned --skip unoptimized %s -- -lstdc++

#include "Inputs/split.h"

#include <vector>

using Vector = std::vector<double>;

static double growing(double *x, int n) {
  Vector v;
  for (int i = 0; i < 3 * n; ++i)
    v.push_back(x[i % n] * (v.empty() ? 1 : cos(v.back())));
  double total = 0;
  for (double e : v)
    total += e * e;
  return total;
}

static void multiply(const std::vector<Vector> &a, const Vector &x, Vector &y) {
  for (size_t i = 0; i < a.size(); ++i) {
    y[i] = 0;
    for (size_t j = 0; j < x.size(); ++j)
      y[i] += a[i][j] * x[j];
  }
}

// Each row of a Jacobian has containers of its own.
static void jacobian() {
  std::vector<Vector> a{{1, 2, 3}, {4, 5, 6}};
  Vector x{7, 8, 9}, y(2);
  void *none = nullptr;
  void *tape =
      __enzyme_augmentfwd((void *)multiply, &a, none, &x, none, &y, none);
  a.clear();
  x.assign(100, 0);
  for (int i = 0; i < 2; ++i) {
    std::vector<Vector> da(2, Vector(3));
    Vector dx(3), dy(2);
    dy[i] = 1;
    __enzyme_reverse((void *)multiply, enzyme_nofree, &a, &da, &x, &dx, &y, &dy,
                     tape);
    for (int j = 0; j < 3; ++j) {
      EXPECT(dx[j], 1 + 3 * i + j);
      EXPECT(da[i][j], 7 + j);
      EXPECT(da[1 - i][j], 0);
    }
  }
  __enzyme_free_tape(tape);
}

static double checked(double x, int n) {
  Vector v(n, x);
  if (x < 0)
    throw 1;
  return v[0] * v[n - 1];
}

// A first half that throws leaves no tape behind.
static double slopeOrZero(double x) {
  try {
    void *tape = __enzyme_augmentfwd((void *)checked, x, opaqueInt(100));
    return __enzyme_reverse((void *)checked, x, 100, 1.0, tape);
  } catch (int) {
    return 0;
  }
}

int main() {
  CHECK_SPLIT(growing);
  jacobian();
  EXPECT(slopeOrZero(3), 6);
  EXPECT(slopeOrZero(-3), 0);
}
