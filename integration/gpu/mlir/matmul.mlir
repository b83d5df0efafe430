// A product of matrices of 8 by 12 and 12 by 8, in tiles of shared memory.
// RUN: %probe-gpu

func.func @f(%a: memref<?xf64>, %b: memref<?xf64>, %y: memref<?xf64>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c4 = arith.constant 4 : index
  %zero = arith.constant 0.0 : f64
  %size = memref.dim %b, %c0 : memref<?xf64>
  %c8 = arith.constant 8 : index
  %n = arith.divui %size, %c8 : index
  %da = call @upload(%a) : (memref<?xf64>) -> memref<?xf64>
  %db = call @upload(%b) : (memref<?xf64>) -> memref<?xf64>
  %dy = call @upload(%y) : (memref<?xf64>) -> memref<?xf64>
  %A = memref.expand_shape %da [[0, 1]] output_shape [8, 12]
      : memref<?xf64> into memref<?x12xf64>
  %B = memref.expand_shape %db [[0, 1]] output_shape [12, 8]
      : memref<?xf64> into memref<?x8xf64>
  %C = memref.expand_shape %dy [[0, 1]] output_shape [8, 8]
      : memref<?xf64> into memref<?x8xf64>
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c2, %gy = %c2, %gz = %c1)
             threads(%tx, %ty, %tz) in (%sx = %c4, %sy = %c4, %sz = %c1)
             workgroup(%left : memref<4x4xf64, #gpu.address_space<workgroup>>,
                       %right : memref<4x4xf64, #gpu.address_space<workgroup>>) {
    %i = gpu.global_id y
    %j = gpu.global_id x
    %total = scf.for %start = %c0 to %n step %c4 iter_args(%outer = %zero) -> f64 {
      %column = arith.addi %start, %tx : index
      %row = arith.addi %start, %ty : index
      %l = memref.load %A[%i, %column] : memref<?x12xf64>
      %r = memref.load %B[%row, %j] : memref<?x8xf64>
      memref.store %l, %left[%ty, %tx] : memref<4x4xf64, #gpu.address_space<workgroup>>
      memref.store %r, %right[%ty, %tx] : memref<4x4xf64, #gpu.address_space<workgroup>>
      gpu.barrier
      %part = scf.for %k = %c0 to %c4 step %c1 iter_args(%sum = %outer) -> f64 {
        %p = memref.load %left[%ty, %k] : memref<4x4xf64, #gpu.address_space<workgroup>>
        %q = memref.load %right[%k, %tx] : memref<4x4xf64, #gpu.address_space<workgroup>>
        %next = math.fma %p, %q, %sum : f64
        scf.yield %next : f64
      }
      gpu.barrier
      scf.yield %part : f64
    }
    memref.store %total, %C[%i, %j] : memref<?x8xf64>
    gpu.terminator
  }
  call @download(%da, %a) : (memref<?xf64>, memref<?xf64>) -> ()
  call @download(%db, %b) : (memref<?xf64>, memref<?xf64>) -> ()
  call @download(%dy, %y) : (memref<?xf64>, memref<?xf64>) -> ()
  return
}

func.func @main() -> i32 {
  %a = arith.constant 96 : i32
  %b = arith.constant 96 : i32
  %y = arith.constant 64 : i32
  %status = call @probe(%a, %b, %y) : (i32, i32, i32) -> i32
  return %status : i32
}

// INCLUDE probe.mlir
