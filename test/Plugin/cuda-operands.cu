// What a kernel shows about the operands of its request.
// REQUIRES: cuda
// RUN: %cuda -O1 --cuda-device-only -S -emit-llvm %s -o %t \
// RUN:   -mllvm -enzyme-print-mlir 2>&1 | FileCheck %s

#include <enzyme/enzyme.h>

template <int>
__device__ void scale(const double *x, double *y) {
  *y = 2 * *x;
}

// CHECK: llvm.func @{{.*}}gradient{{.*}}scaleILi0{{[^(]*}}(
// CHECK-SAME: %arg0: !llvm.ptr {autodiff.uniform},
// CHECK-SAME: %arg1: !llvm.ptr {autodiff.distinct, autodiff.uniform},
// CHECK-SAME: %arg2: !llvm.ptr {autodiff.uniform},
// CHECK-SAME: %arg3: !llvm.ptr {autodiff.uniform})
__global__ void parameters(double *x, double *__restrict__ dx,
                           double *__restrict__ y, int n) {
  double *dy = y + n;
  __enzyme_autodiff<void>(scale<0>, x, dx, y, dy);
}

// CHECK: llvm.func @{{.*}}gradient{{.*}}scaleILi1{{[^(]*}}(
// CHECK-SAME: %arg0: !llvm.ptr, %arg1: !llvm.ptr {autodiff.uniform},
// CHECK-SAME: %arg2: !llvm.ptr, %arg3: !llvm.ptr)
__global__ void varying(double *x, double *__restrict__ dx) {
  __shared__ double y;
  double dy = 1;
  __enzyme_autodiff<void>(scale<1>, x + threadIdx.x, dx, &y, &dy);
}

// The function gains the `restrict` of this kernel, for this request alone.
// CHECK: autodiff.diff reverse @[[OWN:[^(]*scaleILi4[^(]*]](
__global__ void restricted(double *x, double *dx, double *__restrict__ y,
                           double *dy) {
  __enzyme_autodiff<void>(scale<4>, x, dx, y, dy);
}

// CHECK-NOT: autodiff.uniform
__global__ void repeated(double *x, double *dx, double *y, double *dy, int n) {
  for (int i = 0; i < n; ++i)
    __enzyme_autodiff<void>(scale<2>, x, dx, y, dy);
}

__global__ void otherSums(double *x, double *dx, double *y, double *dy) {
  __enzyme_autodiff<void>(scale<3>, x, dx, y, dy);
  atomicAdd(dx, 1);
}

// CHECK: llvm.func internal @[[OWN]]({{.*}} %arg1: !llvm.ptr {llvm.noalias
