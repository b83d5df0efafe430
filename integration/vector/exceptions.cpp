// An exception frees the shadows of every direction: ASan finds any leak.
// RUN: %check-c --skip O1 --skip O3 --skip fast-math --skip unplanned %s -- -DCHECK_VECTOR -lstdc++

#include "check.h"

#include <stdexcept>
#include <vector>

static double squares(double *x, int n) {
  std::vector<std::vector<double>> rows;
  for (int i = 0; i < n; ++i) {
    if (x[i] > 100)
      throw std::range_error("too large");
    rows.emplace_back(2, x[i] * x[i]);
  }
  return rows.front()[0] * rows.back()[1];
}

template <typename Request>
static bool throws(Request request) {
  try {
    request();
  } catch (const std::range_error &) {
    return true;
  }
  return false;
}

int main() {
  CHECK_DERIVATIVES(squares, 3);
  double x[] = {1, 2, 1000}, a[3] = {}, b[3] = {};
  EXPECT(throws([&] {
           __enzyme_autodiff((void *)squares, enzyme_width, 2, x, a, b, 3);
         }),
         1);
  EXPECT(throws([&] {
           __enzyme_fwddiff_duals((void *)squares, enzyme_primal_return,
                                  enzyme_width, 3, x, a, a, b, 3);
         }),
         1);
}
