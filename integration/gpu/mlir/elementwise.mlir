// y = sin(s a) a, where all threads share the scalar s. The last warp of each
// block is partial, and the last block is not full.
// RUN: %probe-gpu

// The only atomic is that of the scalar, after a sum over the warp.
// RUN: FileCheck %s --implicit-check-not=atom. --implicit-check-not=red. < %t/f_kernel.ptx
// CHECK: .entry f_kernel_gradient(
// CHECK: shfl.sync.bfly
// CHECK: atom.

func.func @f(%a: memref<?xf64>, %b: memref<?xf64>, %y: memref<?xf64>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c40 = arith.constant 40 : index
  %n = memref.dim %a, %c0 : memref<?xf64>
  %blocks = arith.ceildivui %n, %c40 : index
  %s = memref.load %b[%c0] : memref<?xf64>
  %da = call @upload(%a) : (memref<?xf64>) -> memref<?xf64>
  %dy = call @upload(%y) : (memref<?xf64>) -> memref<?xf64>
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %blocks, %gy = %c1, %gz = %c1)
             threads(%tx, %ty, %tz) in (%sx = %c40, %sy = %c1, %sz = %c1) {
    %i = gpu.global_id x
    %inside = arith.cmpi ult, %i, %n : index
    scf.if %inside {
      %x = memref.load %da[%i] : memref<?xf64>
      %angle = arith.mulf %s, %x : f64
      %sine = math.sin %angle : f64
      %v = arith.mulf %sine, %x : f64
      memref.store %v, %dy[%i] : memref<?xf64>
    }
    gpu.terminator
  }
  call @download(%da, %a) : (memref<?xf64>, memref<?xf64>) -> ()
  call @download(%dy, %y) : (memref<?xf64>, memref<?xf64>) -> ()
  return
}

func.func @main() -> i32 {
  %a = arith.constant 70 : i32
  %b = arith.constant 1 : i32
  %y = arith.constant 70 : i32
  %status = call @probe(%a, %b, %y) : (i32, i32, i32) -> i32
  return %status : i32
}

// INCLUDE probe.mlir
