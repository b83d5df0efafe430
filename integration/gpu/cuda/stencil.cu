// A step of reaction and diffusion on a 2-D grid.
// REQUIRES: cuda
// RUN: %check-gpu %s

#include "kernels.h"

__device__ void stencil(const double *u, double *v, int n) {
  int x = blockIdx.x * blockDim.x + threadIdx.x;
  int y = blockIdx.y * blockDim.y + threadIdx.y;
  if (x < 1 || y < 1 || x >= n - 1 || y >= n - 1)
    return;
  int i = y * n + x;
  double flow = u[i - 1] + u[i + 1] + u[i - n] + u[i + n] - 4 * u[i];
  v[i] = u[i] + 0.2 * flow + 0.1 * u[i] * (1 - u[i] * u[i]);
}

KERNEL primal(const double *__restrict__ u, double *__restrict__ v, int n) {
  stencil(u, v, n);
}

KERNEL gradient(const double *__restrict__ u, double *__restrict__ du,
                double *__restrict__ v, double *__restrict__ dv, int n) {
  __enzyme_autodiff<void>(stencil, u, du, v, dv, n);
}

KERNEL tangent(const double *__restrict__ u, double *__restrict__ du,
               double *__restrict__ v, double *__restrict__ dv, int n) {
  __enzyme_fwddiff<void>(stencil, u, du, v, dv, n);
}

int main() {
  int n = isTimed() ? 4096 : 11;
  dim3 block = isTimed() ? dim3(32, 8) : dim3(6, 6);
  dim3 grid(blocksFor(n, block.x), blocksFor(n, block.y));
  Array u(n * n), v(n * n);
  checkKernels(
      {u, v}, [&] { primal<<<grid, block>>>(u.value, v.value, n); },
      [&](auto kernel) {
        kernel<<<grid, block>>>(u.value, u.shadow, v.value, v.shadow, n);
      },
      gradient, tangent);
}
