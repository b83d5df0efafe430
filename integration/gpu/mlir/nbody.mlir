// The accelerations of 12 bodies in a plane. Each block takes the positions and
// masses through shared memory, a tile at a time.
// RUN: %probe-gpu

func.func @f(%a: memref<?xf64>, %b: memref<?xf64>, %y: memref<?xf64>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c3 = arith.constant 3 : index
  %c4 = arith.constant 4 : index
  %zero = arith.constant 0.0 : f64
  %softening = arith.constant 0.25 : f64
  %n = memref.dim %b, %c0 : memref<?xf64>
  %da = call @upload(%a) : (memref<?xf64>) -> memref<?xf64>
  %db = call @upload(%b) : (memref<?xf64>) -> memref<?xf64>
  %dy = call @upload(%y) : (memref<?xf64>) -> memref<?xf64>
  %at = memref.expand_shape %da [[0, 1]] output_shape [12, 2]
      : memref<?xf64> into memref<?x2xf64>
  %out = memref.expand_shape %dy [[0, 1]] output_shape [12, 2]
      : memref<?xf64> into memref<?x2xf64>
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c3, %gy = %c1, %gz = %c1)
             threads(%tx, %ty, %tz) in (%sx = %c4, %sy = %c1, %sz = %c1)
             workgroup(%tile : memref<4x3xf64, #gpu.address_space<workgroup>>) {
    %i = gpu.global_id x
    %ownX = memref.load %at[%i, %c0] : memref<?x2xf64>
    %ownY = memref.load %at[%i, %c1] : memref<?x2xf64>
    %total:2 = scf.for %start = %c0 to %n step %c4
        iter_args(%outerX = %zero, %outerY = %zero) -> (f64, f64) {
      %j = arith.addi %start, %tx : index
      %px = memref.load %at[%j, %c0] : memref<?x2xf64>
      %py = memref.load %at[%j, %c1] : memref<?x2xf64>
      %m = memref.load %db[%j] : memref<?xf64>
      memref.store %px, %tile[%tx, %c0] : memref<4x3xf64, #gpu.address_space<workgroup>>
      memref.store %py, %tile[%tx, %c1] : memref<4x3xf64, #gpu.address_space<workgroup>>
      memref.store %m, %tile[%tx, %c2] : memref<4x3xf64, #gpu.address_space<workgroup>>
      gpu.barrier
      %part:2 = scf.for %k = %c0 to %c4 step %c1
          iter_args(%sumX = %outerX, %sumY = %outerY) -> (f64, f64) {
        %otherX = memref.load %tile[%k, %c0] : memref<4x3xf64, #gpu.address_space<workgroup>>
        %otherY = memref.load %tile[%k, %c1] : memref<4x3xf64, #gpu.address_space<workgroup>>
        %mass = memref.load %tile[%k, %c2] : memref<4x3xf64, #gpu.address_space<workgroup>>
        %rx = arith.subf %otherX, %ownX : f64
        %ry = arith.subf %otherY, %ownY : f64
        %partial = math.fma %rx, %rx, %softening : f64
        %square = math.fma %ry, %ry, %partial : f64
        %distance = math.sqrt %square : f64
        %cube = arith.mulf %square, %distance : f64
        %pull = arith.divf %mass, %cube : f64
        %nextX = math.fma %pull, %rx, %sumX : f64
        %nextY = math.fma %pull, %ry, %sumY : f64
        scf.yield %nextX, %nextY : f64, f64
      }
      gpu.barrier
      scf.yield %part#0, %part#1 : f64, f64
    }
    memref.store %total#0, %out[%i, %c0] : memref<?x2xf64>
    memref.store %total#1, %out[%i, %c1] : memref<?x2xf64>
    gpu.terminator
  }
  call @download(%da, %a) : (memref<?xf64>, memref<?xf64>) -> ()
  call @download(%db, %b) : (memref<?xf64>, memref<?xf64>) -> ()
  call @download(%dy, %y) : (memref<?xf64>, memref<?xf64>) -> ()
  return
}

func.func @main() -> i32 {
  %a = arith.constant 24 : i32
  %b = arith.constant 12 : i32
  %y = arith.constant 24 : i32
  %status = call @probe(%a, %b, %y) : (i32, i32, i32) -> i32
  return %status : i32
}

// INCLUDE probe.mlir
