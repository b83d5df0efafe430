// CUDA's shuffles of doubles, which it moves as two integers, and of floats.
// REQUIRES: cuda
// RUN: %check-gpu %s

#include "kernels.h"

template <typename Real>
__device__ Real mix(Real x, int lane) {
  x *= __shfl_up_sync(~0u, x, 3, 8);
  x += __shfl_down_sync(~0u, x, 2, 16) / 2;
  x -= __shfl_xor_sync(~0u, x, 5) / 4;
  if (lane < 12)
    x *= __shfl_sync(0xfff, x, lane * lane, 4);
  return x;
}

template <typename Real>
__device__ void shuffles(double *x) {
  x[threadIdx.x] = mix<Real>(x[threadIdx.x], threadIdx.x % warpSize);
}

template <typename Real>
__global__ void primal(double *x) {
  shuffles<Real>(x);
}

template <typename Real>
__global__ void gradient(double *x, double *dx) {
  __enzyme_autodiff<void>(shuffles<Real>, x, dx);
}

template <typename Real>
__global__ void tangent(double *x, double *dx) {
  __enzyme_fwddiff<void>(shuffles<Real>, x, dx);
}

template <typename Real>
void check(double step, double tolerance) {
  Array x(64);
  checkKernels(
      {x}, [&] { primal<Real><<<1, 64>>>(x.value); },
      [&](auto kernel) { kernel<<<1, 64>>>(x.value, x.shadow); },
      gradient<Real>, tangent<Real>, step, tolerance);
}

int main() {
  check<double>(1e-5, 1e-6);
  check<float>(1e-2, 1e-3);
}
