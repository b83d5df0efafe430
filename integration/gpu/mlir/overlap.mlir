// The kernel reads one operand after writing another, which is the same memory.
// Running it again on a copy would give a wrong gradient.
// RUN: %with-probe %s > %t.mlir
// RUN: not %check-gpu %t.mlir %S/../Inputs/probe.c | FileCheck %s

module attributes {gpu.container_module} {

gpu.module @kernels {
  gpu.func @twice(%x: memref<?xf64>, %y: memref<?xf64>) kernel {
    %i = gpu.thread_id x
    %first = memref.load %x[%i] : memref<?xf64>
    %square = arith.mulf %first, %first : f64
    memref.store %square, %y[%i] : memref<?xf64>
    %second = memref.load %x[%i] : memref<?xf64>
    %cube = arith.mulf %first, %second : f64
    memref.store %cube, %y[%i] : memref<?xf64>
    gpu.return
  }
}

func.func @f(%a: memref<?xf64>, %b: memref<?xf64>, %y: memref<?xf64>) {
  %c1 = arith.constant 1 : index
  %c4 = arith.constant 4 : index
  %da = call @upload(%a) : (memref<?xf64>) -> memref<?xf64>
  // CHECK: overlap.mlir{{.*}}:[[#@LINE+1]]: two operands of this launch overlap
  gpu.launch_func @kernels::@twice blocks in (%c1, %c1, %c1) threads in (%c4, %c1, %c1)
      args(%da : memref<?xf64>, %da : memref<?xf64>)
  call @download(%da, %a) : (memref<?xf64>, memref<?xf64>) -> ()
  return
}

func.func @main() -> i32 {
  %a = arith.constant 4 : i32
  %b = arith.constant 1 : i32
  %y = arith.constant 1 : i32
  %status = call @probe(%a, %b, %y) : (i32, i32, i32) -> i32
  return %status : i32
}

// INCLUDE probe.mlir
}
