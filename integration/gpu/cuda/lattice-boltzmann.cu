// A D2Q9 lattice-Boltzmann step on a periodic grid: stream, then collide.
// REQUIRES: cuda
// RUN: %check-gpu %s
// RUN: FileCheck %s --input-file %t/cuda.ptx --implicit-check-not=.local

// The loops are unrolled before they are differentiated, so all is in
// registers.
// CHECK: .entry gradient

#include "kernels.h"

constexpr int Q = 9;
__constant__ const int ex[Q] = {0, 1, 0, -1, 0, 1, -1, -1, 1};
__constant__ const int ey[Q] = {0, 0, 1, 0, -1, 1, 1, -1, -1};

__device__ void boltzmann(const double *f, double *g, int n) {
  constexpr double omega = 1.2;
  int x = blockIdx.x * blockDim.x + threadIdx.x;
  int y = blockIdx.y * blockDim.y + threadIdx.y;
  if (x >= n || y >= n)
    return;
  double in[Q], density = 0, ux = 0, uy = 0;
#pragma unroll
  for (int q = 0; q < Q; ++q) {
    in[q] = f[(q * n + (y - ey[q] + n) % n) * n + (x - ex[q] + n) % n];
    density += in[q];
    ux += ex[q] * in[q];
    uy += ey[q] * in[q];
  }
  ux /= density;
  uy /= density;
#pragma unroll
  for (int q = 0; q < Q; ++q) {
    double weight = q == 0 ? 4.0 / 9 : q < 5 ? 1.0 / 9 : 1.0 / 36;
    double along = ex[q] * ux + ey[q] * uy;
    double balance =
        weight * density *
        (1 + 3 * along + 4.5 * along * along - 1.5 * (ux * ux + uy * uy));
    g[(q * n + y) * n + x] = in[q] + omega * (balance - in[q]);
  }
}

KERNEL primal(const double *__restrict__ f, double *__restrict__ g, int n) {
  boltzmann(f, g, n);
}

KERNEL gradient(const double *__restrict__ f, double *__restrict__ df,
                double *__restrict__ g, double *__restrict__ dg, int n) {
  __enzyme_autodiff<void>(boltzmann, f, df, g, dg, n);
}

KERNEL tangent(const double *__restrict__ f, double *__restrict__ df,
               double *__restrict__ g, double *__restrict__ dg, int n) {
  __enzyme_fwddiff<void>(boltzmann, f, df, g, dg, n);
}

int main() {
  int n = isTimed() ? 1024 : 7;
  dim3 block = isTimed() ? dim3(32, 4) : dim3(8, 4);
  dim3 grid(blocksFor(n, block.x), blocksFor(n, block.y));
  Array f(Q * n * n), g(Q * n * n);
  checkKernels(
      {f, g}, [&] { primal<<<grid, block>>>(f.value, g.value, n); },
      [&](auto kernel) {
        kernel<<<grid, block>>>(f.value, f.shadow, g.value, g.shadow, n);
      },
      gradient, tangent);
}
