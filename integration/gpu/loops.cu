// Loops whose length is known only at run time, and which need no tape.
// REQUIRES: cuda
// RUN: %check-gpu %s

#include "kernels.h"

constexpr int Size = 192, Bins = 5;

#define GRID_STRIDE(i, n)                                                      \
  for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < (n);                 \
       i += blockDim.x * gridDim.x)
#define BLOCK_STRIDE(j, n) for (int j = threadIdx.x; j < (n); j += blockDim.x)

__device__ void histogram(double *a, double *b, double *c, int n) {
  GRID_STRIDE(i, n) atomicAdd(&c[int(a[i] * Bins)], a[i] * b[i]);
}

__device__ void histogramByBlocks(double *a, double *b, double *c, int n) {
  __shared__ double bins[2 * Bins];
  BLOCK_STRIDE(j, 2 * Bins) bins[j] = 0;
  __syncthreads();
  GRID_STRIDE(i, n) atomicAdd(&bins[int(a[i] * Bins)], a[i] * b[i]);
  __syncthreads();
  BLOCK_STRIDE(j, 2 * Bins) atomicAdd(&c[j], bins[j]);
}

/// Each thread has a row, and stores its powers before it divides them.
__device__ void softmax(double *a, double *, double *c, int n) {
  int row = blockIdx.x * blockDim.x + threadIdx.x;
  if (row >= Size / n)
    return;
  double most = -INFINITY, sum = 0;
  for (int j = 0; j < n; ++j)
    most = fmax(most, a[row * n + j]);
  for (int j = 0; j < n; ++j)
    sum += c[row * n + j] = exp(a[row * n + j] - most);
  for (int j = 0; j < n; ++j)
    c[row * n + j] /= sum;
}

/// One pass with a running maximum, in a loop over rows.
__device__ void onlineSoftmax(double *a, double *b, double *c, int n) {
  GRID_STRIDE(row, Size / n) {
    double most = -INFINITY, sum = 0;
    for (int j = 0; j < n; ++j) {
      double x = a[row * n + j] * b[j], next = x > most ? x : most;
      sum = sum * exp(most - next) + exp(x - next);
      most = next;
    }
    for (int j = 0; j < n; ++j)
      c[row * n + j] = exp(a[row * n + j] * b[j] - most) / sum;
  }
}

/// A recurrence of several values that is long enough to nest its snapshots.
__device__ void pendulum(double *a, double *b, double *c, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  double angle = a[i], speed = 0;
  unsigned random = i;
  for (int step = 0; step < n + i; ++step) {
    random = random * 1664525 + 1013904223;
    speed -= 0.01 * b[random >> 26] * sin(angle);
    angle += 0.01 * speed;
  }
  c[i] = angle * speed;
}

__device__ double sumByTree(double x) {
  __shared__ double parts[64];
  parts[threadIdx.x] = x;
  __syncthreads();
  for (int half = blockDim.x / 2; half > 0; half /= 2) {
    if (threadIdx.x < half)
      parts[threadIdx.x] += parts[threadIdx.x + half];
    __syncthreads();
  }
  double sum = parts[0];
  __syncthreads();
  return sum;
}

__device__ double sumByWarps(double x) {
  __shared__ double parts[32];
  for (int offset = 16; offset > 0; offset /= 2)
    x += __shfl_xor_sync(~0u, x, offset);
  if (threadIdx.x % 32 == 0)
    parts[threadIdx.x / 32] = x;
  __syncthreads();
  double sum = 0;
  for (int warp = 0; warp < blockDim.x / 32; ++warp)
    sum += parts[warp];
  __syncthreads();
  return sum;
}

template <double Sum(double)>
__device__ void layerNorm(double *a, double *b, double *c, int n) {
  for (int row = blockIdx.x; row < Size / n; row += gridDim.x) {
    double *x = a + row * n, sum = 0, squares = 0;
    BLOCK_STRIDE(j, n) sum += x[j];
    double mean = Sum(sum) / n;
    BLOCK_STRIDE(j, n) squares += (x[j] - mean) * (x[j] - mean);
    double scale = rsqrt(Sum(squares) / n + 1e-5);
    BLOCK_STRIDE(j, n) c[row * n + j] = (x[j] - mean) * scale * b[j];
  }
}

/// The snapshots are taken with barriers, and from shared memory.
__device__ void recurrent(double *a, double *, double *c, int n) {
  double state = 1;
  for (int t = 0; t < n; ++t)
    state = state / 2 + sin(sumByTree(state * a[4 * t + threadIdx.x])) / 8;
  c[blockIdx.x * blockDim.x + threadIdx.x] = state;
}

/// A thread's own scratch, and outputs that no analysis can tell apart.
__device__ void hidden(double *a, double *b, double *c, int n) {
  GRID_STRIDE(i, n) {
    double layer[12], sum = 0;
#pragma nounroll
    for (int k = 0; k < 12; ++k)
      layer[k] = tanh(a[i] * b[k]);
#pragma nounroll
    for (int k = 0; k < 12; ++k)
      sum += layer[k] * layer[(5 * k + i) % 12];
    c[7 * i % Size] = sum;
  }
}

__device__ void square(double *, double *, double *c, int n) {
  GRID_STRIDE(i, n) c[i] *= c[i];
}

/// Several updates in place, with counters of several types.
__device__ void updates(double *a, double *b, double *c, int n) {
  size_t first = blockIdx.x * blockDim.x + threadIdx.x;
  for (size_t i = first; i < n; i += blockDim.x * gridDim.x)
    b[i] = sin(b[i]) * a[i];
  for (unsigned i = first; i < n; i += blockDim.x * gridDim.x)
    c[i] *= c[i] + a[i];
}

__device__ void rowsInPlace(double *a, double *, double *c, int n) {
  GRID_STRIDE(row, Size / n) {
    for (int j = 0; j < n; ++j)
      c[row * n + j] = tanh(c[row * n + j] * a[j]);
  }
}

__device__ void addBias(double *, double *b, double *c, int n) {
  for (int row = blockIdx.x; row < Size / n; row += gridDim.x)
    BLOCK_STRIDE(j, n) c[row * n + j] = tanh(c[row * n + j] + b[j]);
}

/// The loop overwrites what it reads, so only its bound saves it.
__device__ void vote(double *a, double *, double *c, int) {
  for (int k = 0; k < 20; ++k) {
    c[threadIdx.x] *= 0.5 * a[k];
    if (__all_sync(~0u, c[threadIdx.x] < 0.01))
      break;
  }
}

/// Nothing bounds this one.
__device__ void series(double *a, double *, double *c, int n) {
  double term = 1, sum = 0;
  for (int k = 0; k < n && __any_sync(~0u, term > 1e-3); ++k)
    sum += term *= 0.9 * a[(threadIdx.x + k) % Size];
  c[threadIdx.x] = sum;
}

/// A step with a constant factor.
__device__ void pairs(double *, double *, double *c, int n) {
  for (int i = 2 * (blockIdx.x * blockDim.x + threadIdx.x); i < n;
       i += 2 * blockDim.x * gridDim.x) {
    c[i] *= c[i + 1];
    c[i + 1] *= c[i];
  }
}

/// The branch shows that the stride is not zero.
__device__ void columns(double *a, double *, double *c, int n) {
  int column = blockIdx.x * blockDim.x + threadIdx.x;
  if (column < n)
    for (int row = 0; row < Size / n; ++row)
      c[row * n + column] *= c[row * n + column] * a[row];
}

__constant__ double weights[] = {0.3, 0.2, 0.1};

/// Scratch of the block, in an uncounted loop.
__device__ void relax(double *a, double *b, double *c, int) {
  __shared__ double all[4];
  int t = threadIdx.x;
  double x = a[t], last;
  do {
    all[t] = last = x;
    __syncthreads();
    x = weights[t % 3] * sin(all[(t + 1) % 4]) + b[t];
  } while (__syncthreads_or(fabs(x - last) > 1e-13));
  c[t] = x;
}

/// The same with a thread's own scratch.
__device__ void climb(double *a, double *b, double *c, int n) {
  double x = a[threadIdx.x];
  while (x < n) {
    double slopes[12];
#pragma nounroll
    for (int k = 0; k < 12; ++k)
      slopes[k] = sin(x * b[k]);
    x += 1 + 0.3 * slopes[int(x)];
  }
  c[threadIdx.x] = x;
}

/// Shuffles in branches, of lanes that have the same trip count.
__device__ void someShuffle(double *a, double *b, double *c, int n) {
  double x = a[threadIdx.x];
  for (int k = 0; k < n; ++k)
    x = sin(b[k] * (threadIdx.x < 2 ? x + __shfl_xor_sync(3, x, 1) : x));
  for (int k = 0; k < n; ++k)
    x = cos(__any_sync(~0u, x > 0.9) ? x * __shfl_xor_sync(~0u, x, 1) : x);
  c[threadIdx.x] = x;
}

using Function = void(double *, double *, double *, int);
using Pointer = double *__restrict__;

template <Function F>
__global__ void primal(double *a, double *b, double *c, int n) {
  F(a, b, c, n);
}

template <Function F>
__global__ void gradient(Pointer a, Pointer da, Pointer b, Pointer db,
                         Pointer c, Pointer dc, int n) {
  __enzyme_autodiff<void>(F, a, da, b, db, c, dc, n);
}

template <Function F>
__global__ void tangent(double *a, double *da, double *b, double *db, double *c,
                        double *dc, int n) {
  __enzyme_fwddiff<void>(F, a, da, b, db, c, dc, n);
}

template <Function F>
void check(int blocks, int threads, int n) {
  Array a(Size), b(Size), c(Size);
  checkKernels(
      {a, b, c},
      [&] { primal<F><<<blocks, threads>>>(a.value, b.value, c.value, n); },
      [&](auto *kernel) {
        kernel<<<blocks, threads>>>(a.value, a.shadow, b.value, b.shadow,
                                    c.value, c.shadow, n);
      },
      gradient<F>, tangent<F>, 1e-6);
}

int main() {
  check<histogram>(2, 3, 50);
  check<histogramByBlocks>(2, 3, 50);
  check<softmax>(2, 3, 40);
  check<onlineSoftmax>(1, 3, 24);
  check<pendulum>(1, 3, 700);
  check<layerNorm<sumByTree>>(2, 4, 30);
  check<layerNorm<sumByWarps>>(1, 64, 96);
  check<recurrent>(2, 4, 12);
  check<hidden>(2, 3, 40);
  check<square>(2, 3, 50);
  check<updates>(2, 3, 50);
  check<rowsInPlace>(1, 3, 24);
  check<addBias>(2, 4, 30);
  check<vote>(1, 32, 0);
  check<series>(1, 32, 100);
  check<pairs>(2, 3, 50);
  check<columns>(2, 4, 7);
  check<relax>(1, 4, 0);
  check<climb>(1, 3, 9);
  check<someShuffle>(1, 32, 5);
}
