// Threads read a table at indices that repeat.
// REQUIRES: cuda
// RUN: %check-gpu %s

#include "kernels.h"

__device__ void gather(const double *table, const int *indices, const double *x,
                       double *y, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n)
    y[i] = x[i] * sqrt(table[indices[i]]);
}

KERNEL primal(const double *__restrict__ table, const int *indices,
              const double *__restrict__ x, double *__restrict__ y, int n) {
  gather(table, indices, x, y, n);
}

KERNEL gradient(const double *__restrict__ table, double *__restrict__ dtable,
                const int *indices, const double *__restrict__ x,
                double *__restrict__ dx, double *__restrict__ y,
                double *__restrict__ dy, int n) {
  __enzyme_autodiff<void>(gather, table, dtable, enzyme_const, indices, x, dx,
                          y, dy, n);
}

KERNEL tangent(const double *__restrict__ table, double *__restrict__ dtable,
               const int *indices, const double *__restrict__ x,
               double *__restrict__ dx, double *__restrict__ y,
               double *__restrict__ dy, int n) {
  __enzyme_fwddiff<void>(gather, table, dtable, enzyme_const, indices, x, dx, y,
                         dy, n);
}

int main() {
  int n = isTimed() ? 1 << 24 : 100, entries = n / 8;
  dim3 block(isTimed() ? 256 : 64), grid(blocksFor(n, block.x));
  Array table(entries), x(n), y(n);
  int *indices = allocate<int>(n), *chosen = new int[n];
  for (int i = 0; i < n; ++i)
    chosen[i] = lrand48() % entries;
  copy(indices, chosen, n);
  delete[] chosen;
  checkKernels(
      {table, x, y},
      [&] {
        primal<<<grid, block>>>(table.value, indices, x.value, y.value, n);
      },
      [&](auto kernel) {
        kernel<<<grid, block>>>(table.value, table.shadow, indices, x.value,
                                x.shadow, y.value, y.shadow, n);
      },
      gradient, tangent);
}
