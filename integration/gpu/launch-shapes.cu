// Kernels whose work depends on their launch.
// REQUIRES: cuda
// RUN: %check-gpu %s

#include "kernels.h"

enum { Blocks = 2, Threads = 5, Size = 33 };

/// The loop is not fused, and has no bound for a tape. So all is recomputed.
template <typename Index>
__device__ void strided(const double *x, double *y, double *, int n) {
  for (Index i = blockIdx.x * blockDim.x + threadIdx.x; i < n;
       i += gridDim.x * blockDim.x)
    y[i] = x[i] * sin(x[(i + 1) % n]);
}

__device__ void ring(const double *x, double *y, double *shared, int) {
  int t = threadIdx.x, i = blockIdx.x * blockDim.x + t;
  shared[t] = x[i] * x[i];
  __syncthreads();
  y[i] = shared[t] * shared[(t + 1) % blockDim.x];
}

/// Its second half is the shadow of its first.
extern __shared__ double dynamic[];

template <auto f>
__global__ void primal(const double *x, double *y, int n) {
  f(x, y, dynamic, n);
}

template <auto f, bool isReverse>
__global__ void derivative(const double *__restrict__ x,
                           double *__restrict__ dx, double *__restrict__ y,
                           double *__restrict__ dy, int n) {
  double *shadow = dynamic + Threads;
  shadow[threadIdx.x] = 0;
  if constexpr (isReverse)
    __enzyme_autodiff<void>(f, x, dx, y, dy, &dynamic[0], shadow, n);
  else
    __enzyme_fwddiff<void>(f, x, dx, y, dy, &dynamic[0], shadow, n);
}

template <auto f>
void check() {
  constexpr size_t bytes = 2 * Threads * sizeof(double);
  Array x(Size), y(Size);
  checkKernels(
      {x, y},
      [&] { primal<f><<<Blocks, Threads, bytes>>>(x.value, y.value, Size); },
      [&](auto kernel) {
        kernel<<<Blocks, Threads, bytes>>>(x.value, x.shadow, y.value, y.shadow,
                                           Size);
      },
      derivative<f, true>, derivative<f, false>);
}

int main() {
  check<strided<int>>();
  check<strided<size_t>>();
  check<ring>();
}
