// Threads pass values through global memory, whose shadow the kernel declares
// `restrict`. LLVM must not move its accesses across the barriers.
// REQUIRES: cuda
// RUN: %check-gpu %s

#include "kernels.h"

__device__ void scan(double *a) {
  int t = threadIdx.x;
  for (int distance = 1; distance < 32; distance *= 2) {
    double left = t >= distance ? a[t - distance] : 0;
    __syncthreads();
    a[t] += left;
    __syncthreads();
  }
}

KERNEL primal(double *a) { scan(a); }
KERNEL gradient(double *a, double *__restrict__ da) {
  __enzyme_autodiff<void>(scan, a, da);
}
KERNEL tangent(double *a, double *__restrict__ da) {
  __enzyme_fwddiff<void>(scan, a, da);
}

int main() {
  Array a(32);
  checkKernels(
      {a}, [&] { primal<<<1, 32>>>(a.value); },
      [&](auto kernel) { kernel<<<1, 32>>>(a.value, a.shadow); }, gradient,
      tangent);
}
