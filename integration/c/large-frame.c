// A frame that fits the stack once, but not twice.
// RUN: %check-c --skip asan %s

#include "check.h"

enum { Size = 600000 };

static double folded(double x) {
  double values[Size], total = 0;
  for (int i = 0; i < Size; ++i)
    values[i] = x * (i % 2);
  for (int i = 0; i < Size; ++i)
    total += values[i] * values[(i + 2) % Size];
  return total;
}

int main(void) { EXPECT_SLOPE(folded, 2, 2.0 * Size); }
