// A nonlinear five-point stencil on the interior of a grid of 6 by 7.
// RUN: %probe-gpu
// RUN: FileCheck %s --implicit-check-not=atom. --implicit-check-not=red. < %t/kernels.ptx
// CHECK: .entry stencil_gradient_gather(

module attributes {gpu.container_module} {

gpu.module @kernels {
  gpu.func @stencil(%u: memref<?x7xf64>, %v: memref<?x7xf64>) kernel {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %c6 = arith.constant 6 : index
    %quarter = arith.constant 0.25 : f64
    %x = gpu.global_id x
    %y = gpu.global_id y
    %i = arith.addi %y, %c1 : index
    %j = arith.addi %x, %c1 : index
    %below = arith.addi %i, %c1 : index
    %right = arith.addi %j, %c1 : index
    %rows = memref.dim %u, %c0 : memref<?x7xf64>
    %hasRow = arith.cmpi ult, %below, %rows : index
    %hasColumn = arith.cmpi ult, %j, %c6 : index
    %inside = arith.andi %hasRow, %hasColumn : i1
    scf.if %inside {
      %centre = memref.load %u[%i, %j] : memref<?x7xf64>
      %north = memref.load %u[%y, %j] : memref<?x7xf64>
      %south = memref.load %u[%below, %j] : memref<?x7xf64>
      %west = memref.load %u[%i, %x] : memref<?x7xf64>
      %east = memref.load %u[%i, %right] : memref<?x7xf64>
      %vertical = arith.subf %south, %north : f64
      %flux = arith.mulf %centre, %vertical : f64
      %horizontal = arith.addf %west, %east : f64
      %smooth = arith.mulf %quarter, %horizontal : f64
      %next = arith.addf %flux, %smooth : f64
      memref.store %next, %v[%i, %j] : memref<?x7xf64>
    }
    gpu.return
  }
}

func.func @f(%a: memref<?xf64>, %b: memref<?xf64>, %y: memref<?xf64>) {
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c4 = arith.constant 4 : index
  %da = call @upload(%a) : (memref<?xf64>) -> memref<?xf64>
  %dy = call @upload(%y) : (memref<?xf64>) -> memref<?xf64>
  %u = memref.expand_shape %da [[0, 1]] output_shape [6, 7]
      : memref<?xf64> into memref<?x7xf64>
  %v = memref.expand_shape %dy [[0, 1]] output_shape [6, 7]
      : memref<?xf64> into memref<?x7xf64>
  gpu.launch_func @kernels::@stencil blocks in (%c2, %c2, %c1) threads in (%c4, %c4, %c1)
      args(%u : memref<?x7xf64>, %v : memref<?x7xf64>)
  call @download(%da, %a) : (memref<?xf64>, memref<?xf64>) -> ()
  call @download(%dy, %y) : (memref<?xf64>, memref<?xf64>) -> ()
  return
}

func.func @main() -> i32 {
  %a = arith.constant 42 : i32
  %b = arith.constant 1 : i32
  %y = arith.constant 42 : i32
  %status = call @probe(%a, %b, %y) : (i32, i32, i32) -> i32
  return %status : i32
}

// INCLUDE probe.mlir
}
