// Grid-stride loops that get one memref as their input and their output.
// RUN: %probe-gpu
// With the output one stride ahead, an iteration reads what the last has written.
// RUN: sed 's/%%ahead = arith.constant 0/%%ahead = arith.constant 48/' %t.mlir > %t.ahead.mlir
// RUN: not %check-gpu %t.ahead.mlir %S/../Inputs/probe.c | FileCheck %s

module attributes {gpu.container_module} {

gpu.module @kernels {
  gpu.func @wave(%x: memref<?xf64>, %y: memref<?xf64>, %n: index) kernel {
    %first = gpu.global_id x
    %threads = gpu.block_dim x
    %blocks = gpu.grid_dim x
    %stride = arith.muli %threads, %blocks : index
    scf.for %i = %first to %n step %stride {
      %v = memref.load %x[%i] : memref<?xf64>
      %w = math.sin %v : f64
      memref.store %w, %y[%i] : memref<?xf64>
    }
    gpu.return
  }
}

func.func @f(%ha: memref<?xf64>, %hb: memref<?xf64>, %hy: memref<?xf64>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c3 = arith.constant 3 : index
  %n = memref.dim %ha, %c0 : memref<?xf64>
  %ahead = arith.constant 0 : index
  %bytes = gpu.alloc () : memref<256xi8>
  %x = memref.view %bytes[%c0][%n] : memref<256xi8> to memref<?xf64>
  %y = memref.view %bytes[%ahead][%n] : memref<256xi8> to memref<?xf64>
  gpu.memcpy %x, %ha : memref<?xf64>, memref<?xf64>
  // CHECK: two operands of this launch overlap
  gpu.launch_func @kernels::@wave blocks in (%c2, %c1, %c1) threads in (%c3, %c1, %c1)
      args(%x : memref<?xf64>, %y : memref<?xf64>, %n : index)
  gpu.memcpy %hy, %y : memref<?xf64>, memref<?xf64>
  gpu.dealloc %bytes : memref<256xi8>
  return
}

func.func @main() -> i32 {
  %n = arith.constant 20 : i32
  %status = call @probe(%n, %n, %n) : (i32, i32, i32) -> i32
  return %status : i32
}

// INCLUDE probe.mlir
}
