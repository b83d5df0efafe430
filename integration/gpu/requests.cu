// The calling convention on the device, and on the host of the same file.
// REQUIRES: cuda
// RUN: %check-gpu %s -- -O0

#include "kernels.h"

__device__ double __enzyme_autodiff_variadic(void *, ...);

struct Spring {
  double stiffness, rest[3];
};

struct Pair {
  double first, second;
};

__host__ __device__ double product(double x, double y) { return x * sin(y); }

__device__ double energy(Spring spring, double x) {
  return spring.stiffness * (x - spring.rest[1]) * (x - spring.rest[1]);
}

__device__ double cached(const double *x) { return __ldg(x) * __ldg(x + 1); }

__device__ ENZYME_INACTIVE double frozen(double x) { return x; }
__device__ double halfFrozen(double x) { return x * frozen(x); }

__device__ double quantile(double x) { return erfinv(x); }
__device__ Pair quantileTangent(double x, double dx) {
  double y = erfinv(x);
  return {y, dx * exp(y * y) / M_2_SQRTPI};
}
__device__ void *__enzyme_register_derivative_quantile[] = {
    (void *)quantile, (void *)quantileTangent};

KERNEL kernel(Spring spring, const double *x, double *dx, double *errors) {
  Pair both = __enzyme_autodiff<Pair>(product, x[0], x[1]);
  errors[0] = both.first - sin(x[1]);
  errors[1] = both.second - x[0] * cos(x[1]);
  errors[2] =
      __enzyme_autodiff_variadic((void *)product, enzyme_const, x[0], x[1]) -
      both.second;
  errors[3] =
      __enzyme_autodiff(energy, enzyme_const, spring, x[0]) - 6 * (x[0] - 2);
  errors[4] = __enzyme_autodiff(halfFrozen, x[0]) - x[0];
  errors[5] = __enzyme_fwddiff(quantile, erf(x[0]), 1.0) -
              exp(x[0] * x[0]) / M_2_SQRTPI;
  errors[6] =
      __enzyme_autodiff(+[](double y) { return y * y; }, x[1]) - 2 * x[1];
  __enzyme_autodiff<void>(cached, x, dx);
  errors[7] = dx[0] - x[0] - x[1];
  double own[] = {3, 5}, shadow[] = {0, 0};
  __enzyme_autodiff<void>(+[](double *y) { return y[0] * y[1]; }, own, shadow);
  errors[8] = shadow[0] - 5;
}

int main() {
  double point[] = {0.5, 0.75}, errors[9], *results = allocate<double>(9);
  Array x(2);
  copy(x.value, point, 2);
  copy(x.shadow, point, 2);
  kernel<<<1, 1>>>({3, {1, 2, 4}}, x.value, x.shadow, results);
  finish();
  copy(errors, results, 9);
  for (double error : errors)
    EXPECT_SMALL(error, 1e-12);
  EXPECT_SMALL(__enzyme_autodiff(product, enzyme_const, 2.0, 0.0) - 2, 1e-12);
}
