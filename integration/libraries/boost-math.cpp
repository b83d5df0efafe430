// Boost.Math, with its promotion to long double and its exceptions.
// REQUIRES: boost
// RUN: %check-c --skip O1 --skip O3 --skip fast-math --skip unplanned --skip unoptimized --skip asan %s -- -lstdc++

#include "check.h"

#include <boost/math/distributions/normal.hpp>
#include <boost/math/interpolators/cardinal_cubic_b_spline.hpp>
#include <boost/math/quadrature/gauss.hpp>
#include <boost/math/special_functions/gamma.hpp>
#include <boost/math/tools/roots.hpp>

namespace math = boost::math;

static double special(double *x, int) {
  math::normal normal(x[0], x[1]);
  return math::tgamma(x[0]) * cdf(normal, x[2]) + quantile(normal, x[2]);
}

/// Integrates a spline up to a root.
static double numerical(double *x, int n) {
  math::interpolators::cardinal_cubic_b_spline<double> spline(x, n, 0, 0.25);
  auto cubic = [&](double t) {
    return std::pair(t * t * t + t - x[0], 3 * t * t + 1);
  };
  double root = math::tools::newton_raphson_iterate(cubic, 1.0, 0.0, 3.0, 50);
  return math::quadrature::gauss<double, 7>::integrate(spline, 0.0, root);
}

int main() {
  CHECK_DERIVATIVES_AT(special, 2.3, 1.2, 0.7);
  CHECK_DERIVATIVES(numerical, 6);
}
