// Second and third derivatives through std::vector, in every order.
// RUN: %check-c --skip O0 --skip O1 --skip O3 --skip fast-math \
// RUN:   --skip unplanned --skip unoptimized --skip O2 %s -- -lstdc++

#include "Inputs/orders.h"

#include <vector>

/// At 2 this is x^5, from a vector that grows until its last element is large.
static double pushed(double x) {
  std::vector<double> powers{x};
  while (powers.back() < 20)
    powers.push_back(powers.back() * powers.front());
  return powers.back();
}

/// x^4 + x^2, from copies of rows.
static double rows(double x) {
  std::vector<std::vector<double>> matrix(opaqueInt(2),
                                          std::vector<double>(opaqueInt(2), x));
  matrix[0][0] *= matrix[1][0];
  double sum = 0;
  for (double each : matrix[0])
    sum += each * each;
  return sum;
}

DEFINE_ORDERS(pushed)
DEFINE_ORDERS(rows)

int main() {
  EXPECT_ORDERS(pushed, 2, 20 * 8, 60 * 4);
  EXPECT_ORDERS(rows, 3, 12 * 9 + 2, 24 * 3);
}
