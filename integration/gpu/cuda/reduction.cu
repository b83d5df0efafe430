// A sum of squares: a tree in shared memory, then shuffles, then one atomic.
// REQUIRES: cuda
// RUN: %check-gpu %s

#include "kernels.h"

constexpr int Threads = 128;

__device__ void reduction(const double *x, double *sum, int n) {
  __shared__ double partial[Threads];
  int t = threadIdx.x, i = blockIdx.x * Threads + t;
  partial[t] = i < n ? x[i] * x[i] : 0;
  __syncthreads();
  for (int half = Threads / 2; half >= 32; half /= 2) {
    if (t < half)
      partial[t] += partial[t + half];
    __syncthreads();
  }
  if (t >= 32)
    return;
  double value = partial[t];
  for (int offset = 16; offset > 0; offset /= 2)
    value += __shfl_down_sync(~0u, value, offset);
  if (t == 0)
    atomicAdd(sum, value / n);
}

KERNEL primal(const double *__restrict__ x, double *__restrict__ sum, int n) {
  reduction(x, sum, n);
}

KERNEL gradient(const double *__restrict__ x, double *__restrict__ dx,
                double *__restrict__ sum, double *__restrict__ dsum, int n) {
  __enzyme_autodiff<void>(reduction, x, dx, sum, dsum, n);
}

KERNEL tangent(const double *__restrict__ x, double *__restrict__ dx,
               double *__restrict__ sum, double *__restrict__ dsum, int n) {
  __enzyme_fwddiff<void>(reduction, x, dx, sum, dsum, n);
}

int main() {
  int n = isTimed() ? 1 << 24 : 200;
  dim3 block(Threads), grid(blocksFor(n, Threads));
  Array x(n), sum(1);
  checkKernels(
      {x, sum}, [&] { primal<<<grid, block>>>(x.value, sum.value, n); },
      [&](auto kernel) {
        kernel<<<grid, block>>>(x.value, x.shadow, sum.value, sum.shadow, n);
      },
      gradient, tangent);
}
