// Dynamic shared memory, memrefs in the global address space, and floats that
// are summed over a block and a partial warp.
// RUN: %probe-gpu

func.func @f(%a: memref<?xf64>, %b: memref<?xf64>, %y: memref<?xf64>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c5 = arith.constant 5 : index
  %bytes = arith.constant 40 : i32
  %da = gpu.alloc(%c5) : memref<?xf64, #gpu.address_space<global>>
  gpu.memcpy %da, %a : memref<?xf64, #gpu.address_space<global>>, memref<?xf64>
  %n = memref.dim %b, %c0 : memref<?xf64>
  scf.for %t = %c0 to %n step %c1 {
    gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
               threads(%tx, %ty, %tz) in (%sx = %c5, %sy = %c1, %sz = %c1)
               dynamic_shared_memory_size %bytes {
      %raw = gpu.dynamic_shared_memory : memref<?xi8, #gpu.address_space<workgroup>>
      %row = memref.view %raw[%c0][%sx] : memref<?xi8, #gpu.address_space<workgroup>> to memref<?xf64, #gpu.address_space<workgroup>>
      %own = memref.load %da[%tx] : memref<?xf64, #gpu.address_space<global>>
      memref.store %own, %row[%tx] : memref<?xf64, #gpu.address_space<workgroup>>
      gpu.barrier
      %next = arith.addi %tx, %c1 : index
      %j = arith.remui %next, %sx : index
      %other = memref.load %row[%j] : memref<?xf64, #gpu.address_space<workgroup>>
      %product = arith.mulf %own, %other : f64
      %block = gpu.all_reduce add %product uniform {} : (f64) -> f64
      %warp = gpu.subgroup_reduce add %own uniform : (f64) -> f64
      %ratio = arith.divf %warp, %block : f64
      %new = arith.mulf %ratio, %product : f64
      memref.store %new, %da[%tx] : memref<?xf64, #gpu.address_space<global>>
      gpu.terminator
    }
  }
  gpu.memcpy %y, %da : memref<?xf64>, memref<?xf64, #gpu.address_space<global>>
  gpu.dealloc %da : memref<?xf64, #gpu.address_space<global>>
  return
}

func.func @main() -> i32 {
  %a = arith.constant 5 : i32
  %b = arith.constant 2 : i32
  %y = arith.constant 5 : i32
  %status = call @probe(%a, %b, %y) : (i32, i32, i32) -> i32
  return %status : i32
}

// INCLUDE probe.mlir
