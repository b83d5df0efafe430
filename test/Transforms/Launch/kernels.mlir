// RUN: enzyme-mlir-opt %s --autodiff-pipeline --split-input-file | FileCheck %s

// A request that a launch reaches is on the device, where threads share %dx.
// CHECK-LABEL: func.func @run(
// CHECK: gpu.launch_func
// CHECK: gpu.module
// CHECK: atomic

func.func private @read(%x: memref<8xf64>, %i: index) -> f64 {
  %v = memref.load %x[%i] : memref<8xf64>
  return %v : f64
}

func.func private @thread(%x: memref<8xf64>, %dx: memref<8xf64>, %i: index) {
  %one = arith.constant 1.0 : f64
  autodiff.diff reverse @read(%x, %dx, %i, %one) [dup, const] -> [active]
      : (memref<8xf64>, memref<8xf64>, index, f64) -> ()
  return
}

func.func @run(%x: memref<8xf64>, %dx: memref<8xf64>) {
  %c1 = arith.constant 1 : index
  %c8 = arith.constant 8 : index
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c8, %gy = %c1, %gz = %c1)
             threads(%tx, %ty, %tz) in (%sx = %c8, %sy = %c1, %sz = %c1) {
    func.call @thread(%x, %dx, %tx) : (memref<8xf64>, memref<8xf64>, index) -> ()
    gpu.terminator
  }
  return
}

// -----

// The user's function stays as it is, and the gradient kernel does not print.
// CHECK-LABEL: func.func @prints(
// CHECK: gpu.launch blocks
// CHECK: gpu.func @prints_kernel(
// CHECK: gpu.printf
// CHECK-NOT: gpu.printf
// CHECK: gpu.func @prints_kernel_gradient(
// CHECK-NOT: gpu.printf

func.func @prints(%s: f64, %y: memref<f64>) {
  %c1 = arith.constant 1 : index
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
             threads(%tx, %ty, %tz) in (%sx = %c1, %sy = %c1, %sz = %c1) {
    gpu.printf "%f\n", %s : f64
    memref.store %s, %y[] : memref<f64>
    gpu.terminator
  }
  return
}

func.func @main(%s: f64, %y: memref<f64>, %dy: memref<f64>) -> f64 {
  %ds = autodiff.diff reverse @prints(%s, %y, %dy) [active, dup] -> [] : (f64, memref<f64>, memref<f64>) -> f64
  return %ds : f64
}
