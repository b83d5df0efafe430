// y[i] = b[i] exp(a[index[i]]), where many threads have the same index.
// RUN: %probe-gpu

memref.global "private" constant @indices : memref<12xi32> =
    dense<[3, 0, 3, 3, 1, 0, 4, 3, 0, 1, 1, 3]>

func.func @f(%a: memref<?xf64>, %b: memref<?xf64>, %y: memref<?xf64>) {
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c6 = arith.constant 6 : index
  %table = memref.get_global @indices : memref<12xi32>
  %index = gpu.alloc() : memref<12xi32>
  gpu.memcpy %index, %table : memref<12xi32>, memref<12xi32>
  %da = call @upload(%a) : (memref<?xf64>) -> memref<?xf64>
  %db = call @upload(%b) : (memref<?xf64>) -> memref<?xf64>
  %dy = call @upload(%y) : (memref<?xf64>) -> memref<?xf64>
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c2, %gy = %c1, %gz = %c1)
             threads(%tx, %ty, %tz) in (%sx = %c6, %sy = %c1, %sz = %c1) {
    %i = gpu.global_id x
    %narrow = memref.load %index[%i] : memref<12xi32>
    %j = arith.index_cast %narrow : i32 to index
    %x = memref.load %da[%j] : memref<?xf64>
    %weight = memref.load %db[%i] : memref<?xf64>
    %e = math.exp %x : f64
    %v = arith.mulf %weight, %e : f64
    memref.store %v, %dy[%i] : memref<?xf64>
    gpu.terminator
  }
  gpu.dealloc %index : memref<12xi32>
  call @download(%da, %a) : (memref<?xf64>, memref<?xf64>) -> ()
  call @download(%db, %b) : (memref<?xf64>, memref<?xf64>) -> ()
  call @download(%dy, %y) : (memref<?xf64>, memref<?xf64>) -> ()
  return
}

func.func @main() -> i32 {
  %a = arith.constant 5 : i32
  %b = arith.constant 12 : i32
  %y = arith.constant 12 : i32
  %status = call @probe(%a, %b, %y) : (i32, i32, i32) -> i32
  return %status : i32
}

// INCLUDE probe.mlir
