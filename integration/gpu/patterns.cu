// Kernels as people write them, mostly without `restrict`.
// REQUIRES: cuda
// RUN: %check-gpu %s

#include "kernels.h"

constexpr int Tile = 4, Threads = 64;

/// Sizes that are no multiple of the tile, and a product that is added.
__device__ void gemm(double *a, double *b, double *c, int n) {
  __shared__ double left[Tile][Tile], right[Tile][Tile];
  int x = threadIdx.x, y = threadIdx.y;
  int row = blockIdx.y * Tile + y, column = blockIdx.x * Tile + x;
  double sum = 0;
  for (int t = 0; t < (n + Tile - 1) / Tile; ++t) {
    if (row < n && t * Tile + x < n)
      left[y][x] = a[row * n + t * Tile + x];
    else
      left[y][x] = 0;
    if (column < n && t * Tile + y < n)
      right[y][x] = b[(t * Tile + y) * n + column];
    else
      right[y][x] = 0;
    __syncthreads();
    for (int k = 0; k < Tile; ++k)
      sum += left[y][k] * right[k][x];
    __syncthreads();
  }
  if (row < n && column < n)
    c[row * n + column] = 2 * sum + 0.5 * c[row * n + column];
}

struct alignas(16) Body {
  double position, mass;
};

/// Whole structs in the tile, which is as long as the block.
__device__ void bodies(double *a, double *, double *c, int n) {
  __shared__ Body tile[Threads];
  Body *all = reinterpret_cast<Body *>(a);
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  Body own = all[i];
  double pull = 0;
  for (int start = 0; start < n; start += blockDim.x) {
    __syncthreads();
    tile[threadIdx.x] = all[start + threadIdx.x];
    __syncthreads();
    for (int j = 0; j < blockDim.x; ++j) {
      double d = tile[j].position - own.position;
      pull += tile[j].mass * d / (d * d + 1);
    }
  }
  c[i] = tanh(pull);
}

__device__ void dense(double *a, double *b, double *c, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n)
    return;
  double sum = 0;
  for (int k = 0; k < n; ++k)
    sum += a[i * n + k] * b[k];
  c[i] = sum > 0 ? sum * sum : 0;
}

__device__ void scan(double *a, double *, double *c, int) {
  __shared__ double products[Threads];
  int t = threadIdx.x;
  products[t] = a[t];
  for (int distance = 1; distance < blockDim.x; distance *= 2) {
    __syncthreads();
    double earlier = t >= distance ? products[t - distance] : 1;
    __syncthreads();
    products[t] *= earlier;
  }
  c[t] = products[t];
}

__device__ void softmax(double *a, double *, double *c, int) {
  __shared__ double parts[Threads], total;
  int t = threadIdx.x;
  parts[t] = a[t];
  if (t == 0)
    total = 0;
  __syncthreads();
  for (int half = blockDim.x / 2; half > 0; half /= 2) {
    if (t < half)
      parts[t] = fmax(parts[t], parts[t + half]);
    __syncthreads();
  }
  double power = exp(a[t] - parts[0]), sum = power;
  for (int offset = warpSize / 2; offset > 0; offset /= 2)
    sum += __shfl_down_sync(~0u, sum, offset);
  if (t % warpSize == 0)
    atomicAdd(&total, sum);
  if (__syncthreads_count(power > 0.5) > 0)
    c[t] = power / total;
}

/// A grid-stride loop, and a broadcast in a whole warp and in a part of one.
__device__ void normalize(double *__restrict__ a, double *,
                          double *__restrict__ c, int n) {
  double sum = 0;
  for (int i = threadIdx.x; i < n; i += blockDim.x * gridDim.x)
    sum += a[i] * a[i];
  c[threadIdx.x] = sum / __shfl_sync(~0u, sum, 2, 8);
}

using Function = void(double *, double *, double *, int);
using Derivative = void(double *, double *, double *, double *, double *,
                        double *, int);

template <Function F>
__global__ void primal(double *a, double *b, double *c, int n) {
  F(a, b, c, n);
}

template <Function F>
__global__ void gradient(double *a, double *da, double *b, double *db,
                         double *c, double *dc, int n) {
  __enzyme_autodiff<void>(F, a, da, b, db, c, dc, n);
}

template <Function F>
__global__ void tangent(double *a, double *da, double *b, double *db, double *c,
                        double *dc, int n) {
  __enzyme_fwddiff<void>(F, a, da, b, db, c, dc, n);
}

template <Function F>
void check(dim3 grid, dim3 block, int n) {
  Array a(64), b(64), c(64);
  checkKernels(
      {a, b, c},
      [&] { primal<F><<<grid, block>>>(a.value, b.value, c.value, n); },
      [&](Derivative *kernel) {
        kernel<<<grid, block>>>(a.value, a.shadow, b.value, b.shadow, c.value,
                                c.shadow, n);
      },
      gradient<F>, tangent<F>);
}

int main() {
  check<gemm>({2, 2}, {Tile, Tile}, 7);
  check<bodies>(2, 8, 16);
  check<dense>(2, 4, 7);
  check<normalize>(1, 40, 64);
  check<scan>(1, 24, 0);
  check<softmax>(1, Threads, 0);
}
