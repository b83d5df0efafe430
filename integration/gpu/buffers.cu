// Tapes that nothing bounds or replaces lie in a buffer from the host.
// REQUIRES: cuda
// RUN: %check-gpu %s -- -gline-tables-only
// RUN: not %t/plain short 2>&1 | FileCheck %s

#include "kernels.h"

constexpr int Blocks = 2, Threads = 4, Size = 64;

/// Time steps on memory, in threads that exchange values.
__device__ void diffuse(double *a, double *, int n) {
  double *u = a + blockIdx.x * Threads;
  int t = threadIdx.x;
  // CHECK: buffers.cu:[[#@LINE+1]]: the tape buffer is too small for this code, which saves 16 bytes each time that a thread runs it; pass a larger buffer
  for (int step = 0; step < n; ++step) {
    double next = 0.5 + 0.25 * u[(t + 1) % Threads] * u[t];
    __syncthreads();
    u[t] = next;
    __syncthreads();
  }
}

/// Each thread has its own number of rounds, and of floats in each.
__device__ void uneven(double *a, double *b, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  for (int left = 7 * i + 1; left > 1; left = left % 2 ? left + 1 : left / 2)
    for (int k = 0; k < left % n; ++k)
      b[i] = sin(b[i] * a[k]) + (left > 9 ? b[i] * b[i] / 4 : 0.5);
}

using Quad = double __attribute__((ext_vector_type(4)));

/// A value that is wider than a slot.
__device__ void vectors(double *a, double *b, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  Quad q = {a[i], 1, a[0], 0.5};
  for (int k = 0; k < n; ++k)
    q = 0.25 * q * q.yzwx + 0.5 * a[k];
  b[i] = q.x * q.y + q.z * q.w;
}

__device__ __noinline__ double fractal(const double *a, int depth) {
  return depth == 0 ? *a
                    : sin(fractal(a, depth - 1) * fractal(a + 1, depth - 1));
}

__device__ void recursion(double *a, double *b, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  b[i] = fractal(a + i, i % n);
}

/// The lanes of a warp may leave its shuffles one by one.
__device__ void shrinking(double *a, double *b, int n) {
  int lane = threadIdx.x, i = blockIdx.x * Threads + lane;
  double x = a[i];
  for (int k = 0; k < n - lane; ++k)
    x = sin(x) + a[k] * __shfl_sync((1u << min(n - k, Threads)) - 1, x, 0) / 2;
  b[i] = x;
}

/// Some lanes go on after the last shuffle.
__device__ void outlasting(double *a, double *b, int n) {
  int lane = threadIdx.x, i = blockIdx.x * Threads + lane;
  double x = a[i];
  for (int k = 0; k < n + lane; ++k) {
    x = sin(x) + a[k];
    for (int j = k; j < n; ++j)
      x = sin(x) + __shfl_xor_sync((1u << Threads) - 1, x, 1) / 4;
  }
  b[i] = x;
}

using Function = void(double *, double *, int);

template <Function F>
__global__ void primal(double *a, double *b, int n) {
  F(a, b, n);
}

template <Function F, typename Pointer>
__global__ void gradient(Pointer a, Pointer da, Pointer b, Pointer db, int n,
                         char *tape, size_t bytes) {
  __enzyme_autodiff<void>(F, enzyme_allocated, bytes, enzyme_tape, tape, a, da,
                          b, db, n);
}

template <Function F>
__global__ void tangent(double *a, double *da, double *b, double *db, int n,
                        char *, size_t) {
  __enzyme_fwddiff<void>(F, a, da, b, db, n);
}

template <Function F, typename Pointer = double *>
void check(int n, size_t bytes) {
  Array a(Size), b(Size);
  char *tape = allocate<char>(bytes);
  checkKernels(
      {a, b}, [&] { primal<F><<<Blocks, Threads>>>(a.value, b.value, n); },
      [&](auto *kernel) {
        kernel<<<Blocks, Threads>>>(a.value, a.shadow, b.value, b.shadow, n,
                                    tape, bytes);
      },
      gradient<F, Pointer>, tangent<F>);
}

template <typename T>
__device__ void halveSquares(T *x, int n) {
  for (int k = 0; k < n; ++k)
    x[k % 2] *= x[k % 2] / 2;
}

/// Requests with narrow and with wide values use one buffer at the same time.
/// As 2 is a fixed point with the slope 2, each step doubles an adjoint.
__global__ void mixed(double *slopes, int n, char *tape, size_t bytes) {
  float narrow[] = {2, 2}, dnarrow[] = {1, 0};
  double wide[] = {2, 2}, dwide[] = {1, 0};
  if (threadIdx.x % 2)
    __enzyme_autodiff<void>(halveSquares<float>, enzyme_allocated, bytes,
                            enzyme_tape, tape, narrow, dnarrow, n);
  else
    __enzyme_autodiff<void>(halveSquares<double>, enzyme_allocated, bytes,
                            enzyme_tape, tape, wide, dwide, n);
  slopes[threadIdx.x] = dnarrow[0] * dwide[0];
}

void checkMixed() {
  double slopes[Threads], *device = allocate<double>(Threads);
  mixed<<<1, Threads>>>(device, 10, allocate<char>(1 << 10), 1 << 10);
  copy(slopes, device, Threads);
  for (double slope : slopes)
    EXPECT_SMALL(slope - 32, 0);
}

int main(int argc, char **) {
  constexpr int steps = 9, exactly = Blocks * Threads * steps * 16;
  check<diffuse>(steps, argc > 1 ? exactly - 1 : exactly);
  check<uneven>(5, 1 << 16);
  check<vectors>(6, 1 << 16);
  check<recursion>(4, 1 << 16);
  // With `restrict`, only their shuffles keep these from being replayed.
  check<shrinking, double *__restrict__>(9, 1 << 16);
  check<outlasting, double *__restrict__>(4, 1 << 16);
  checkMixed();
}
