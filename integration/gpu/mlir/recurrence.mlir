// A recurrence whose length differs between threads, so the host sizes its tape.
// RUN: %probe-gpu

func.func @f(%a: memref<?xf64>, %b: memref<?xf64>, %y: memref<?xf64>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c3 = arith.constant 3 : index
  %da = call @upload(%a) : (memref<?xf64>) -> memref<?xf64>
  %dy = call @upload(%y) : (memref<?xf64>) -> memref<?xf64>
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c3, %gy = %c1, %gz = %c1)
             threads(%tx, %ty, %tz) in (%sx = %c2, %sy = %c1, %sz = %c1) {
    %i = gpu.global_id x
    %n = memref.dim %da, %c0 : memref<?xf64>
    %m = memref.dim %dy, %c0 : memref<?xf64>
    %in = arith.cmpi ult, %i, %m : index
    scf.if %in {
      %s = memref.load %da[%i] : memref<?xf64>
      %lo = arith.index_cast %i : index to i32
      %hi = arith.index_cast %n : index to i32
      %st = arith.constant 2 : i32
      %r = scf.for %k = %lo to %hi step %st iter_args(%v = %s) -> f64 : i32 {
        %kk = arith.index_cast %k : i32 to index
        %x = memref.load %da[%kk] : memref<?xf64>
        %p = arith.mulf %x, %v : f64
        %q = math.sin %p : f64
        scf.yield %q : f64
      }
      memref.store %r, %dy[%i] : memref<?xf64>
    }
    gpu.terminator
  }
  call @download(%da, %a) : (memref<?xf64>, memref<?xf64>) -> ()
  call @download(%dy, %y) : (memref<?xf64>, memref<?xf64>) -> ()
  return
}

func.func @main() -> i32 {
  %a = arith.constant 9 : i32
  %b = arith.constant 1 : i32
  %y = arith.constant 5 : i32
  %status = call @probe(%a, %b, %y) : (i32, i32, i32) -> i32
  return %status : i32
}

// INCLUDE probe.mlir
