// Each block reduces its values in a tree, by hypot so that each step needs its
// inputs, and adds the result to y[0].
// RUN: %probe-gpu

func.func @f(%a: memref<?xf64>, %b: memref<?xf64>, %y: memref<?xf64>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c3 = arith.constant 3 : index
  %c4 = arith.constant 4 : index
  %c8 = arith.constant 8 : index
  %da = call @upload(%a) : (memref<?xf64>) -> memref<?xf64>
  %dy = call @upload(%y) : (memref<?xf64>) -> memref<?xf64>
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c3, %gy = %c1, %gz = %c1)
             threads(%tx, %ty, %tz) in (%sx = %c8, %sy = %c1, %sz = %c1)
             workgroup(%tree : memref<8xf64, #gpu.address_space<workgroup>>) {
    %i = gpu.global_id x
    %x = memref.load %da[%i] : memref<?xf64>
    memref.store %x, %tree[%tx] : memref<8xf64, #gpu.address_space<workgroup>>
    gpu.barrier
    scf.for %level = %c0 to %c3 step %c1 {
      %half = arith.shrui %c4, %level : index
      %works = arith.cmpi ult, %tx, %half : index
      scf.if %works {
        %partner = arith.addi %tx, %half : index
        %p = memref.load %tree[%tx] : memref<8xf64, #gpu.address_space<workgroup>>
        %q = memref.load %tree[%partner] : memref<8xf64, #gpu.address_space<workgroup>>
        %square = arith.mulf %p, %p : f64
        %both = math.fma %q, %q, %square : f64
        %length = math.sqrt %both : f64
        memref.store %length, %tree[%tx] : memref<8xf64, #gpu.address_space<workgroup>>
      }
      gpu.barrier
    }
    %leads = arith.cmpi eq, %tx, %c0 : index
    scf.if %leads {
      %root = memref.load %tree[%c0] : memref<8xf64, #gpu.address_space<workgroup>>
      %old = memref.atomic_rmw addf %root, %dy[%c0] : (f64, memref<?xf64>) -> f64
    }
    gpu.terminator
  }
  call @download(%da, %a) : (memref<?xf64>, memref<?xf64>) -> ()
  call @download(%dy, %y) : (memref<?xf64>, memref<?xf64>) -> ()
  return
}

func.func @main() -> i32 {
  %a = arith.constant 24 : i32
  %b = arith.constant 1 : i32
  %y = arith.constant 1 : i32
  %status = call @probe(%a, %b, %y) : (i32, i32, i32) -> i32
  return %status : i32
}

// INCLUDE probe.mlir
