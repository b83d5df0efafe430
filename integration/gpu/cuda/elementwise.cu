// All threads read one scalar, and each its own element.
// REQUIRES: cuda
// RUN: %check-gpu %s

// The only atomic is that of the scalar, after a sum over the block.
// RUN: FileCheck %s --implicit-check-not=atom. \
// RUN:   --implicit-check-not='{{[[:space:]]red[.]}}' < %t/cuda.ptx
// CHECK: .entry gradient(
// CHECK: shfl.sync.down
// CHECK: {{bar(rier)?.sync}}
// CHECK: atom.

#include "kernels.h"

__device__ void elementwise(const double *a, const double *x, double *y,
                            int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n)
    y[i] = *a * sin(x[i]) + exp(-*a * x[i]);
}

KERNEL primal(const double *__restrict__ a, const double *__restrict__ x,
              double *__restrict__ y, int n) {
  elementwise(a, x, y, n);
}

KERNEL gradient(const double *__restrict__ a, double *__restrict__ da,
                const double *__restrict__ x, double *__restrict__ dx,
                double *__restrict__ y, double *__restrict__ dy, int n) {
  __enzyme_autodiff<void>(elementwise, a, da, x, dx, y, dy, n);
}

KERNEL tangent(const double *__restrict__ a, double *__restrict__ da,
               const double *__restrict__ x, double *__restrict__ dx,
               double *__restrict__ y, double *__restrict__ dy, int n) {
  __enzyme_fwddiff<void>(elementwise, a, da, x, dx, y, dy, n);
}

int main() {
  int n = isTimed() ? 1 << 24 : 100;
  dim3 block(isTimed() ? 256 : 64), grid(blocksFor(n, block.x));
  Array a(1), x(n), y(n);
  checkKernels(
      {a, x, y}, [&] { primal<<<grid, block>>>(a.value, x.value, y.value, n); },
      [&](auto kernel) {
        kernel<<<grid, block>>>(a.value, a.shadow, x.value, x.shadow, y.value,
                                y.shadow, n);
      },
      gradient, tangent);
}
