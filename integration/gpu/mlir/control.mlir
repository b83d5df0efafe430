// Launches in a branch, in a callee, in an uncounted loop and in a loop that
// only sums. One reads integers that the host then overwrites.
// RUN: %probe-gpu
// RUN: %probe-gpu -- "--autodiff-to-nvvm=optimize=false plan-tape=false"

func.func private @bend(%x: f64) -> f64 {
  %y = math.erf %x : f64
  return %y : f64
}

func.func private @rotate(%x: memref<?xf64>, %shift: memref<index>) -> memref<?xf64>
    attributes {no_inline} {
  %c1 = arith.constant 1 : index
  %c4 = arith.constant 4 : index
  %y = gpu.alloc(%c4) : memref<?xf64>
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
             threads(%tx, %ty, %tz) in (%sx = %c4, %sy = %c1, %sz = %c1) {
    %distance = memref.load %shift[] : memref<index>
    %far = arith.addi %tx, %distance : index
    %j = arith.remui %far, %sx : index
    %v = memref.load %x[%j] : memref<?xf64>
    %w = func.call @bend(%v) : (f64) -> f64
    memref.store %w, %y[%tx] : memref<?xf64>
    gpu.terminator
  }
  return %y : memref<?xf64>
}

func.func @f(%a: memref<?xf64>, %b: memref<?xf64>, %y: memref<?xf64>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c4 = arith.constant 4 : index
  %zero = arith.constant 0.0 : f64
  %da = call @upload(%a) : (memref<?xf64>) -> memref<?xf64>
  %shift = gpu.alloc host_shared () : memref<index>
  %rounds = scf.while (%k = %c1) : (index) -> index {
    memref.store %k, %shift[] : memref<index>
    %moved = func.call @rotate(%da, %shift) : (memref<?xf64>, memref<index>) -> memref<?xf64>
    %second = arith.cmpi eq, %k, %c2 : index
    scf.if %second {
      gpu.memcpy %b, %moved : memref<?xf64>, memref<?xf64>
    } else {
      gpu.memcpy %da, %moved : memref<?xf64>, memref<?xf64>
    }
    gpu.dealloc %moved : memref<?xf64>
    %again = arith.cmpi ult, %k, %c4 : index
    %next = arith.muli %k, %c2 : index
    scf.condition(%again) %next : index
  } do {
  ^bb0(%k: index):
    scf.yield %k : index
  }
  // A linear kernel, whose input is overwritten but not saved.
  %flipped = gpu.alloc(%c4) : memref<?xf64>
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
             threads(%tx, %ty, %tz) in (%sx = %c4, %sy = %c1, %sz = %c1) {
    %j = arith.xori %tx, %c1 : index
    %own = memref.load %da[%tx] : memref<?xf64>
    %other = memref.load %da[%j] : memref<?xf64>
    %gap = arith.subf %other, %own : f64
    memref.store %gap, %flipped[%tx] : memref<?xf64>
    gpu.terminator
  }
  gpu.memcpy %da, %flipped : memref<?xf64>, memref<?xf64>
  gpu.dealloc %flipped : memref<?xf64>
  call @download(%da, %a) : (memref<?xf64>, memref<?xf64>) -> ()
  gpu.dealloc %shift : memref<index>

  %total = affine.for %i = 0 to 4 iter_args(%sum = %zero) -> f64 {
    %s = affine.load %b[%i] : memref<?xf64>
    %cell = gpu.alloc host_shared () : memref<f64>
    gpu.memset %cell, %zero : memref<f64>, f64
    gpu.launch blocks(%bx, %by, %bz) in (%gx = %c2, %gy = %c1, %gz = %c1)
               threads(%tx, %ty, %tz) in (%sx = %c2, %sy = %c1, %sz = %c1) {
      %square = arith.mulf %s, %s : f64
      %old = memref.atomic_rmw addf %square, %cell[] : (f64, memref<f64>) -> f64
      gpu.terminator
    }
    %part = memref.load %cell[] : memref<f64>
    gpu.dealloc %cell : memref<f64>
    %next = arith.addf %sum, %part : f64
    affine.yield %next : f64
  }
  memref.store %total, %y[%c0] : memref<?xf64>
  return
}

func.func @main() -> i32 {
  %a = arith.constant 4 : i32
  %b = arith.constant 4 : i32
  %y = arith.constant 4 : i32
  %status = call @probe(%a, %b, %y) : (i32, i32, i32) -> i32
  return %status : i32
}

// INCLUDE probe.mlir
