// REQUIRES: cuda
// RUN: not %cuda --cuda-device-only -c %s -o %t 2>&1 | FileCheck %s
// RUN: not %cuda --cuda-host-only -c %s -o %t 2>&1 | FileCheck %s --check-prefix=HOST

#include <enzyme/enzyme.h>

// CHECK-DAG: cu:[[@LINE+1]]:{{.*}} error: {{.*}}'__nv_erfinv'{{.*}}use other functions of libdevice
__device__ double quantile(double x) { return erfinv(x); }

__device__ double flip(double x) {
  // CHECK-DAG: cu:[[@LINE+1]]:{{.*}} error:
  return __hiloint2double(__double2hiint(x) + 77, __double2loint(x));
}

__global__ void kernel(double *x) {
  x[0] = __enzyme_autodiff(quantile, x[0]);
  x[1] = __enzyme_autodiff(flip, x[1]);
}

// HOST: error: {{.*}}'cudaLaunchKernel'{{.*}}make the request inside the kernel
void launch(double *x) { kernel<<<1, 1>>>(x); }

void onHost(double *x, double *dx) { __enzyme_autodiff<void>(launch, x, dx); }
