// The error for a tape without a bound names the remedies that fit.
// REQUIRES: cuda
// RUN: not %cuda --cuda-device-only -O2 -c %s -o %t 2>&1 | FileCheck %s
// RUN: not %cuda --cuda-device-only -DHALF -c %s -o %t 2>&1 | FileCheck %s --check-prefix=HALF

#include <enzyme/enzyme.h>

__device__ void product(const double *x, double *y, int n) {
  double p = 1;
  // CHECK-DAG: cu:[[@LINE+1]]:{{.*}} error: the tape of this loop has no constant bound{{.*}} for it; declare the kernel's pointers '__restrict__', {{.*}} or pass the request a buffer
  for (int i = 0; i < n; ++i)
    // CHECK-DAG: cu:[[@LINE+1]]:{{.*}} note: a loop that can run again needs no tape, but this op cannot
    p *= x[i];
  y[threadIdx.x] = p;
}

__device__ void steps(double *x, int n) {
  // CHECK-DAG: cu:[[@LINE+1]]:{{.*}} error: the tape of this loop has no constant bound{{.*}} for it; pass the request a buffer
  for (int i = 0; i < n; ++i)
    x[i % 7] *= x[i % 5];
}

// Iterations that meet must not be fused.
__device__ void sharedEnds(double *x, int n) {
  for (int row = 0; row < n; ++row)
    // CHECK-DAG: cu:[[@LINE+1]]:{{.*}} error: the tape of this loop has no constant bound
    for (int j = 0; j <= n; ++j)
      x[row * n + j] = sin(x[row * n + j]);
}

__device__ void anyStride(double *x, int n, int stride) {
  // CHECK-DAG: cu:[[@LINE+1]]:{{.*}} error: the tape of this loop has no constant bound
  for (int i = 0; i < n; ++i)
    x[i * stride] = sin(x[i * stride]);
}

__device__ void nextOfThread(double *x, int n) {
  // CHECK-DAG: cu:[[@LINE+1]]:{{.*}} error: the tape of this loop has no constant bound
  for (int i = threadIdx.x; i < n; i += blockDim.x)
    x[i + blockDim.x] *= x[i];
}

__device__ __noinline__ double pick(double x, int i) {
  double powers[] = {x, x * x, x * x * x};
  return powers[i % 3];
}

__device__ void variables(double *x, int n) {
  // CHECK-DAG: cu:[[@LINE+1]]:{{.*}} error: {{.*}} for it; the shadows of variables stay on the stack
  for (int i = 0; i < n; ++i)
    x[0] = pick(x[0], i);
}

__global__ void kernel(double *x, double *dx, double *y, double *dy, int n) {
#ifdef HALF
  // HALF: cu:[[@LINE+1]]:{{.*}} error: a tape buffer needs its bytes and its address
  __enzyme_autodiff<void>(steps, enzyme_tape, y, x, dx, n);
#else
  __enzyme_autodiff<void>(product, x, dx, y, dy, n);
  __enzyme_autodiff<void>(steps, x, dx, n);
  __enzyme_autodiff<void>(variables, enzyme_allocated, n, enzyme_tape, y, x, dx,
                          n);
  __enzyme_autodiff<void>(sharedEnds, x, dx, n);
  __enzyme_autodiff<void>(anyStride, x, dx, n, n / 100);
  __enzyme_autodiff<void>(nextOfThread, x, dx, n);
#endif
}
