// std::complex, and the floating-point types other than double.
// RUN: %check-c --skip O1 --skip O3 --skip fast-math --skip unplanned --skip unoptimized %s -- -lstdc++

#include "check.h"

#include <cmath>
#include <complex>
#include <vector>

using Complex = std::complex<double>;

static double fourier(double *x, int n) {
  std::vector<Complex> spectrum(n);
  for (int k = 0; k < n; ++k)
    for (int i = 0; i < n; ++i)
      spectrum[k] +=
          std::exp(x[i] * i) * std::polar(1.0, -2 * M_PI * k * i / n);
  return std::abs(spectrum[1] * spectrum[2]) +
         std::arg(spectrum[1] / spectrum[2]);
}

static double functions(double *x, int n) {
  Complex z(x[0], x[1]), w(x[2], x[n - 1]);
  return std::norm(std::exp(z) * std::sqrt(w) + std::pow(z, w) +
                   std::pow(w, 3)) +
         (std::log(z) * std::conj(std::tanh(w))).imag();
}

static double extended(double *x, int n) {
  std::vector<long double> v(x, x + n);
  std::complex<long double> z(v[0], v[1]);
  return std::sin(v[2]) * std::abs(std::exp(z) / (z * z + v[3]));
}

static double single(double x) {
  std::complex<float> z(x, 2);
  return std::abs(z * z / std::complex<float>(0, 1));
}

static double half(double x) {
  _Float16 h = x;
  return h * h + h;
}

int main() {
  CHECK_DERIVATIVES(fourier, 6);
  CHECK_DERIVATIVES(functions, 6);
  CHECK_DERIVATIVES(extended, 6);
  EXPECT_NEAR(__enzyme_autodiff((void *)single, opaque(1.5)), 3, 1e-5);
  EXPECT_NEAR(__enzyme_fwddiff((void *)single, opaque(1.5), 1.0), 3, 1e-5);
  EXPECT_SLOPE((void *)half, 1.5, 4);
}
