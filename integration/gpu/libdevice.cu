// The math of CUDA, against differences of libdevice's own code. The rules call
// functions of libdevice that this file does not.
// REQUIRES: cuda
// RUN: %check-gpu %s

#include "kernels.h"

template <typename Real>
using Function = Real (*)(Real);

__device__ void report(int line, double actual, double expected,
                       double tolerance, int *failed) {
  if (!(fabs(actual - expected) <= tolerance * (1 + fabs(expected))))
    *failed = line;
}

template <typename Real, Function<Real> f>
__device__ __noinline__ void check(int line, Real x, int *failed) {
  bool isFloat = sizeof(Real) == 4;
  Real step = isFloat ? 0x1p-9 : 0x1p-18;
  double slope = (f(x + step) - f(x - step)) / (2 * step);
  double tolerance = isFloat ? 1e-3 : 1e-8;
  report(line, __enzyme_autodiff<Real>(f, x), slope, tolerance, failed);
  report(line, __enzyme_fwddiff<Real>(f, x, Real(1)), slope, tolerance, failed);
}

#define CHECK(Real, formula)                                                   \
  {                                                                            \
    struct Formula {                                                           \
      __device__ static Real of(Real x) { return formula; }                    \
    };                                                                         \
    check<Real, Formula::of>(__LINE__, at, failed);                            \
  }

template <typename Real>
__device__ Real withResultsInMemory(Real x) {
  Real sine, cosine, whole, half;
  int exponent;
  sincos(x, &sine, &cosine);
  sincospi(x, &whole, &half);
  return sine * cosine + whole * half + frexp(5 * x, &exponent) +
         modf(7 * x, &whole);
}

KERNEL checkAll(double at, int *failed) {
  CHECK(double, exp(x) * log(x) + tanh(x) + pow(x, x) + pow(x, 3));
  CHECK(double, sin(x) + erf(x) + atan2(x, 2 - x) + asinh(x));
  CHECK(double, rsqrt(x) + rcbrt(x) + rhypot(x, 2.0) + norm3d(x, 1, x));
  CHECK(double, normcdf(x) + cospi(3 * x) + lgamma(x) + ldexp(x, 2));
  CHECK(double, fmax(x, 0.1) * fabs(-x) + floor(3 * x) + fmod(9 * x, 2.0));
  CHECK(double, __dmul_rn(x, x) * __double2int_rn(9 * x) + isnan(x));
  CHECK(double, withResultsInMemory(x));
  CHECK(float, expf(x) * sqrtf(x) + rsqrtf(x) + coshf(x) + log1pf(x));
  CHECK(float, __expf(x) + __sinf(x) + __logf(x) + __powf(x, x));
  CHECK(float, __fdividef(1, x) + __saturatef(x) + __fmaf_rn(x, x, x));
}

int main() {
  int line = 0, *failed = allocate<int>(1);
  copy(failed, &line, 1);
  checkAll<<<1, 1>>>(0.625, failed);
  finish();
  copy(&line, failed, 1);
  if (line != 0)
    fprintf(stderr, "the derivative in line %d is wrong\n", line);
  return line != 0;
}
