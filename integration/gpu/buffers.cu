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

using Function = void(double *, double *, int);

template <Function F>
__global__ void primal(double *a, double *b, int n) {
  F(a, b, n);
}

template <Function F>
__global__ void gradient(double *a, double *da, double *b, double *db, int n,
                         char *tape, size_t bytes) {
  __enzyme_autodiff<void>(F, enzyme_allocated, bytes, enzyme_tape, tape, a, da,
                          b, db, n);
}

template <Function F>
__global__ void tangent(double *a, double *da, double *b, double *db, int n,
                        char *, size_t) {
  __enzyme_fwddiff<void>(F, a, da, b, db, n);
}

template <Function F>
void check(int n, size_t bytes) {
  Array a(Size), b(Size);
  char *tape = allocate<char>(bytes);
  checkKernels(
      {a, b}, [&] { primal<F><<<Blocks, Threads>>>(a.value, b.value, n); },
      [&](auto *kernel) {
        kernel<<<Blocks, Threads>>>(a.value, a.shadow, b.value, b.shadow, n,
                                    tape, bytes);
      },
      gradient<F>, tangent<F>);
}

int main(int argc, char **) {
  constexpr int steps = 9, exactly = Blocks * Threads * steps * 16;
  check<diffuse>(steps, argc > 1 ? exactly - 1 : exactly);
  check<uneven>(5, 1 << 16);
  check<vectors>(6, 1 << 16);
  check<recursion>(4, 1 << 16);
}
