// One memref is two operands of a launch, and both sides of a copy. The gradient kernel gets
// separate primals, but one shadow.
// RUN: %probe-gpu

module attributes {gpu.container_module} {

gpu.module @kernels {
  // Each iteration overwrites what the one before has stored through %q.
  gpu.func @two_outputs(%a: memref<?xf64>, %p: memref<?xf64>, %q: memref<?xf64>, %n: index) kernel {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    scf.for %i = %c0 to %n step %c1 {
      %next = arith.addi %i, %c1 : index
      %x = memref.load %a[%i] : memref<?xf64>
      %sine = math.sin %x : f64
      %power = math.exp %x : f64
      memref.store %sine, %p[%i] : memref<?xf64>
      memref.store %power, %q[%next] : memref<?xf64>
    }
    gpu.return
  }
}

func.func @f(%ha: memref<?xf64>, %hb: memref<?xf64>, %hy: memref<?xf64>) {
  %c1 = arith.constant 1 : index
  %c0 = arith.constant 0 : index
  %c8 = arith.constant 8 : index
  %a = call @upload(%ha) : (memref<?xf64>) -> memref<?xf64>
  %y = call @upload(%hy) : (memref<?xf64>) -> memref<?xf64>
  gpu.launch_func @kernels::@two_outputs blocks in (%c1, %c1, %c1) threads in (%c1, %c1, %c1)
      args(%a : memref<?xf64>, %y : memref<?xf64>, %y : memref<?xf64>, %c8 : index)
  %size = memref.dim %hb, %c0 : memref<?xf64>
  %is_long = arith.cmpi ugt, %size, %c8 : index
  %last = arith.select %is_long, %y, %a : memref<?xf64>
  gpu.memcpy %y, %last : memref<?xf64>, memref<?xf64>
  call @download(%a, %ha) : (memref<?xf64>, memref<?xf64>) -> ()
  call @download(%y, %hy) : (memref<?xf64>, memref<?xf64>) -> ()
  return
}

func.func @main() -> i32 {
  %n = arith.constant 12 : i32
  %status = call @probe(%n, %n, %n) : (i32, i32, i32) -> i32
  return %status : i32
}

// INCLUDE probe.mlir
}
