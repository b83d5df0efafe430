// Kernels without a request are lowered too.
// RUN: enzyme-mlir-opt %s --autodiff-to-nvvm=chip=sm_90 | FileCheck %s
// RUN: enzyme-mlir-opt %s --autodiff-to-nvvm --emit-device-llvm | FileCheck %s --check-prefix=DEVICE
// RUN: env CUDA_ROOT=%t.none not enzyme-mlir-opt %s --emit-ptx 2>&1 | FileCheck %s --check-prefix=LIBDEVICE
// RUN: sed s/math.erf/arith.negf/ %s > %t.mlir
// RUN: enzyme-mlir-opt %t.mlir --emit-ptx | FileCheck %s --check-prefix=PTX
// RUN: enzyme-mlir-opt %t.mlir --emit-llvm | FileCheck %s --check-prefix=HOST
// RUN: not enzyme-mlir-opt %s --autodiff-to-nvvm=chip=sm_9 2>&1 | FileCheck %s --check-prefix=CHIP
// RUN: not enzyme-mlir-opt %s --autodiff-to-llvm 2>&1 | FileCheck %s --check-prefix=CPU
// RUN: echo "module {}" | not enzyme-mlir-opt --emit-ptx 2>&1 | FileCheck %s --check-prefix=NONE

// CHECK: llvm.func @run
// CHECK-COUNT-1: llvm.call @mgpuStreamCreate
// CHECK-NOT: mgpuStreamCreate
// CHECK: gpu.launch_func {{.*}}::@fill
// CHECK: gpu.launch_func {{.*}}::@run_kernel blocks
// CHECK: gpu.launch_func {{.*}}::@run_kernel_1 blocks
// CHECK: llvm.call @mgpuStreamSynchronize
// CHECK: gpu.module {{.*}}#nvvm.target<O = 3, chip = "sm_90"
// CHECK-NOT: gpu.module

// DEVICE: target triple = "nvptx64-nvidia-cuda"
// DEVICE-DAG: call double @__nv_erf
// DEVICE-DAG: atomicrmw fadd {{.*}} syncscope("device") monotonic
// DEVICE-DAG: @llvm.nvvm.shfl.sync.down

// PTX-DAG: .entry fill(
// PTX-DAG: .entry run_kernel(
// PTX-DAG: .entry run_kernel_1(

// HOST-DAG: .entry run_kernel(
// HOST-DAG: call void @mgpuLaunchKernel

// CHIP: error: LLVM knows no chip 'sm_9'
// CPU: note: kernels need --autodiff-to-nvvm
// NONE: error: this module has no gpu.launch and no gpu.module

func.func private @total(%x: f64) -> f64 {
  %sum = gpu.all_reduce add %x uniform {} : (f64) -> f64
  return %sum : f64
}

func.func @run(%n: index, %out: memref<f64, #gpu.address_space<global>>) {
  %c1 = arith.constant 1 : index
  %half = arith.constant 0.5 : f64
  %x = gpu.alloc(%n) : memref<?xf64>
  gpu.memset %x, %half : memref<?xf64>, f64
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
             threads(%tx, %ty, %tz) in (%sx = %n, %sy = %c1, %sz = %c1) {
    %v = memref.load %x[%tx] : memref<?xf64>
    // LIBDEVICE: to-nvvm.mlir:[[#@LINE+1]]:10: error: this needs '__nv_erf' from libdevice; set CUDA_HOME
    %e = math.erf %v : f64
    %s = func.call @total(%e) : (f64) -> f64
    memref.store %s, %x[%tx] : memref<?xf64>
    gpu.terminator
  }
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
             threads(%tx, %ty, %tz) in (%sx = %n, %sy = %c1, %sz = %c1) {
    %v = memref.load %x[%tx] : memref<?xf64>
    %s = gpu.subgroup_reduce add %v : (f64) -> f64
    %old = memref.atomic_rmw addf %s, %out[] : (f64, memref<f64, #gpu.address_space<global>>) -> f64
    gpu.terminator
  }
  gpu.dealloc %x : memref<?xf64>
  return
}
