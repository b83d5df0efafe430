// A matrix product that keeps tiles in shared memory.
// REQUIRES: cuda
// RUN: %check-gpu %s

#include "kernels.h"

constexpr int Size = 8;

template <int Tile>
__device__ double dot(const double *row, const double *column) {
  double sum = 0;
  for (int k = 0; k < Tile; ++k)
    sum += row[k] * column[k * Tile];
  return sum;
}

template <int Tile>
__device__ void matmul(const double *a, const double *b, double *c, int n) {
  __shared__ double left[Tile][Tile], right[Tile][Tile];
  int x = threadIdx.x, y = threadIdx.y;
  int row = blockIdx.y * Tile + y, column = blockIdx.x * Tile + x;
  double sum = 0;
  for (int start = 0; start < n; start += Tile) {
    left[y][x] = a[row * n + start + x];
    right[y][x] = b[(start + y) * n + column];
    __syncthreads();
    sum += dot<Tile>(left[y], &right[0][x]);
    __syncthreads();
  }
  c[row * n + column] = sum;
}

KERNEL primal(const double *__restrict__ a, const double *__restrict__ b,
              double *__restrict__ c, int n) {
  matmul<Size>(a, b, c, n);
}

KERNEL gradient(const double *__restrict__ a, double *__restrict__ da,
                const double *__restrict__ b, double *__restrict__ db,
                double *__restrict__ c, double *__restrict__ dc, int n) {
  __enzyme_autodiff<void>(matmul<Size>, a, da, b, db, c, dc, n);
}

KERNEL tangent(const double *__restrict__ a, double *__restrict__ da,
               const double *__restrict__ b, double *__restrict__ db,
               double *__restrict__ c, double *__restrict__ dc, int n) {
  __enzyme_fwddiff<void>(matmul<Size>, a, da, b, db, c, dc, n);
}

int main() {
  int n = isTimed() ? 2048 : 2 * Size;
  dim3 block(Size, Size), grid(n / Size, n / Size);
  Array a(n * n), b(n * n), c(n * n);
  checkKernels(
      {a, b, c}, [&] { primal<<<grid, block>>>(a.value, b.value, c.value, n); },
      [&](auto kernel) {
        kernel<<<grid, block>>>(a.value, a.shadow, b.value, b.shadow, c.value,
                                c.shadow, n);
      },
      gradient, tangent);
}
