// An optimizer whose loop calls a gradient is differentiated from outside.
// RUN: %check-c --skip O0 --skip O1 --skip O3 --skip fast-math \
// RUN:   --skip unplanned --skip unoptimized %s -- -lstdc++

#include "check.h"

#include <cmath>
#include <vector>

using Vector = std::vector<double>;

/// Its minimum is at w[i] = data[i] / (1 + penalty).
static double ridge(const Vector &w, const double *data, double penalty) {
  double loss = 0;
  for (size_t i = 0; i < w.size(); ++i)
    loss += (w[i] - data[i]) * (w[i] - data[i]) + penalty * w[i] * w[i];
  return loss / 2;
}

static Vector gradient(const Vector &w, const double *data, double penalty) {
  Vector dw(w.size());
  __enzyme_autodiff((void *)ridge, &w, &dw, enzyme_const, data, enzyme_const,
                    penalty);
  return dw;
}

/// Descends until the gradient vanishes.
static double fitted(double penalty) {
  const double data[] = {1, 2, 3};
  Vector w(opaqueInt(3));
  for (double norm = 1; norm > 1e-29;) {
    Vector dw = gradient(w, data, penalty);
    norm = 0;
    for (size_t i = 0; i < w.size(); ++i) {
      w[i] -= 0.4 * dw[i];
      norm += dw[i] * dw[i];
    }
  }
  return w[0] + w[1] + w[2];
}

/// The loss after a few steps with momentum. The arguments are the rate, the
/// momentum, the penalty and then the data.
static double trained(double *x, int n) {
  Vector w(n - 3, 0.5), velocity(n - 3);
  for (int step = 0; step < 6; ++step) {
    Vector dw = gradient(w, x + 3, x[2]);
    for (size_t i = 0; i < w.size(); ++i) {
      velocity[i] = x[1] * velocity[i] - x[0] * std::tanh(dw[i]);
      w[i] += velocity[i];
    }
  }
  return ridge(w, x + 3, 0);
}

/// Its minimum is at y = log(x).
static double bowl(double y, double x) { return std::exp(y) - x * y; }
static double slope(double y, double x) {
  return __enzyme_autodiff((void *)bowl, y, enzyme_const, x);
}

/// Newton's method, whose step takes a second derivative.
static double minimum(double x) {
  double y = 0, step = 1;
  while (std::fabs(step) > 1e-14) {
    double curvature = __enzyme_fwddiff((void *)slope, y, 1.0, enzyme_const, x);
    step = slope(y, x) / curvature;
    y -= step;
  }
  return y;
}

int main() {
  EXPECT(__enzyme_autodiff((void *)fitted, opaque(1)), -1.5);
  EXPECT(__enzyme_fwddiff((void *)fitted, opaque(1), 1.0), -1.5);
  CHECK_DERIVATIVES_AT(trained, 0.3, 0.6, 0.2, 1.1, -0.7, 0.4);
  EXPECT(__enzyme_autodiff((void *)minimum, opaque(2)), 0.5);
  EXPECT(__enzyme_fwddiff((void *)minimum, opaque(2), 1.0), 0.5);
}
