// RUN: %check-c --skip O3 --skip unplanned %s -- -I%S/../../include -lstdc++

#include <enzyme/fixed_point.h>

#include <cmath>
#include <vector>

extern "C" void expectNear(int, const char *, double, double, double);

/// Kepler's equation, in place in a vector.
template <typename Real>
static Real anomalies(Real eccentricity) {
  std::vector<Real> mean{1, 2}, x = mean;
  auto image = [&](const Real *e, int i) {
    return mean[i] + eccentricity * std::sin(e[i]);
  };
  enzyme::fixed_point(
      x.data(), x.size(),
      [&](Real *) {
        for (int step = 0; step < 100; ++step)
          x[step % 2] = image(x.data(), step % 2);
      },
      [&](Real *r, const Real *e) {
        for (int i = 0; i < 2; ++i)
          r[i] = image(e, i) - e[i];
      });
  return x[0] + x[1];
}

static double slope(double mean, double eccentricity) {
  double e = mean;
  for (int step = 0; step < 100; ++step)
    e = mean + eccentricity * std::sin(e);
  return std::sin(e) / (1 - eccentricity * std::cos(e));
}

int main() {
  double expected = slope(1, 0.25) + slope(2, 0.25);
  expectNear(__LINE__, "reverse", __enzyme_autodiff(anomalies<double>, 0.25),
             expected, 1e-12);
  expectNear(__LINE__, "forward",
             __enzyme_fwddiff(anomalies<double>, 0.25, 1.0), expected, 1e-12);
  expectNear(__LINE__, "float",
             __enzyme_autodiff<float>(anomalies<float>, 0.25F), expected, 1e-5);
}
