// What the forward sweep copies for a gradient kernel.
// RUN: enzyme-mlir-opt %s --autodiff-pipeline | FileCheck %s

!buffer = memref<8xf64>

module attributes {gpu.container_module} {

// The bodies that were differentiated are gone.
// CHECK-LABEL: gpu.func @square(
// CHECK-NOT: autodiff.body
// CHECK-NOT: func.func private @square.body(
gpu.module @kernels {
  gpu.func @square(%x: !buffer, %y: !buffer) kernel {
    %i = gpu.thread_id x
    %v = memref.load %x[%i] : !buffer
    %w = arith.mulf %v, %v : f64
    memref.store %w, %y[%i] : !buffer
    gpu.return
  }

  gpu.func @double(%x: !buffer, %y: !buffer) kernel {
    %i = gpu.thread_id x
    %v = memref.load %x[%i] : !buffer
    %w = arith.addf %v, %v : f64
    memref.store %w, %y[%i] : !buffer
    gpu.return
  }
}

// CHECK-LABEL: func.func private @apart.gradient(
// CHECK-NOT: gpu.alloc
// CHECK: gpu.launch_func @kernels::@square blocks
// CHECK-NOT: gpu.alloc
// CHECK: gpu.launch_func @kernels::@square_gradient
func.func @apart(%x: !buffer {llvm.noalias}, %y: !buffer {llvm.noalias}) {
  %c1 = arith.constant 1 : index
  %c8 = arith.constant 8 : index
  gpu.launch_func @kernels::@square blocks in (%c1, %c1, %c1) threads in (%c8, %c1, %c1)
      args(%x : !buffer, %y : !buffer)
  return
}

// The input is copied only if it turns out to be the output.
// CHECK-LABEL: func.func private @unknown.gradient(
// CHECK-NOT: gpu.alloc
// CHECK: scf.if
// CHECK-NEXT: gpu.alloc
// CHECK-NEXT: gpu.memcpy
// CHECK: gpu.launch_func @kernels::@square blocks
func.func @unknown(%x: !buffer, %y: !buffer) {
  %c1 = arith.constant 1 : index
  %c8 = arith.constant 8 : index
  gpu.launch_func @kernels::@square blocks in (%c1, %c1, %c1) threads in (%c8, %c1, %c1)
      args(%x : !buffer, %y : !buffer)
  return
}

// The adjoints of a linear kernel need no values, even in a loop.
// CHECK-LABEL: func.func private @linear.gradient(
// CHECK-NOT: gpu.alloc
// CHECK: gpu.launch_func @kernels::@double_gradient
func.func @linear(%x: !buffer, %y: !buffer) {
  %c1 = arith.constant 1 : index
  %c8 = arith.constant 8 : index
  scf.for %t = %c1 to %c8 step %c1 {
    gpu.launch_func @kernels::@double blocks in (%c1, %c1, %c1) threads in (%c8, %c1, %c1)
        args(%x : !buffer, %y : !buffer)
    gpu.launch_func @kernels::@double blocks in (%c1, %c1, %c1) threads in (%c8, %c1, %c1)
        args(%y : !buffer, %x : !buffer)
  }
  return
}

func.func @main(%x: !buffer, %dx: !buffer, %y: !buffer, %dy: !buffer) {
  autodiff.diff reverse @apart(%x, %dx, %y, %dy) [dup, dup] -> [] : (!buffer, !buffer, !buffer, !buffer) -> ()
  autodiff.diff reverse @unknown(%x, %dx, %y, %dy) [dup, dup] -> [] : (!buffer, !buffer, !buffer, !buffer) -> ()
  autodiff.diff reverse @linear(%x, %dx, %y, %dy) [dup, dup] -> [] : (!buffer, !buffer, !buffer, !buffer) -> ()
  return
}
}
