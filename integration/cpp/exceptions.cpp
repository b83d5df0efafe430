// An exception that leaves a derivative reaches the requester's handlers and
// destructors. The sanitizer checks that it releases the tape.
// RUN: %check-c --skip O1 --skip O3 --skip fast-math --skip unplanned %s -- -lstdc++

#include "check.h"

#include <cmath>
#include <initializer_list>

static double diverges(double x, int steps, int limit) {
  for (int i = 0; i < steps; ++i) {
    // In reverse mode, freeing this waits until the request ends.
    double *volatile cell = new double(std::sin(x));
    x = *cell + 0.5 * x;
    delete cell;
    if (i == limit)
      throw i;
  }
  return x;
}

static double doubled(double x, int steps, int limit) {
  return 2 * diverges(x, steps, limit);
}

struct Counter {
  ~Counter() { ++count; }
  int &count;
};

int main() {
  int destroyed = 0;
  for (int limit : {20000, 3, 30000}) {
    int thrown = -1;
    try {
      Counter counter{destroyed};
      __enzyme_autodiff((void *)(opaqueInt(limit) > 3 ? diverges : doubled),
                        opaque(1), 40000, limit);
    } catch (int step) {
      thrown = step;
    }
    EXPECT(thrown, limit);
  }
  EXPECT(destroyed, 3);

  try {
    EXPECT(__enzyme_autodiff((void *)diverges, opaque(1), 1, -1),
           std::cos(1) + 0.5);
    __enzyme_fwddiff((void *)diverges, opaque(1), 1.0, 9, 7);
  } catch (int step) {
    destroyed = step;
  }
  EXPECT(destroyed, 7);
}
