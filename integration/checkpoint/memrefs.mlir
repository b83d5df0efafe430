// RUN: %check-mlir %s

func.func private @__enzyme_checkpoint(index)
func.func private @rand() -> i32

// Two strided buffers, swapped. Each step multiplies by x.
// EXPECT: @swapped(1.5, 0) is 1.5 with slope 1
// EXPECT: @swapped(2, 1) is 4 with slope 4
// EXPECT: @swapped(2, 9) is 1024 with slope 5120
!column = memref<3xf64, strided<[2], offset: ?>>
func.func @swapped(%x: f64, %n: index) -> f64 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c3 = arith.constant 3 : index
  %both = memref.alloc() : memref<3x2xf64>
  %left = memref.subview %both[0, %c0] [3, 1] [1, 1] : memref<3x2xf64> to !column
  %right = memref.subview %both[0, %c1] [3, 1] [1, 1] : memref<3x2xf64> to !column
  scf.for %i = %c0 to %c3 step %c1 {
    memref.store %x, %left[%i] : !column
  }
  %last:2 = scf.for %t = %c0 to %n step %c1 iter_args(%a = %left, %b = %right)
      -> (!column, !column) {
    func.call @__enzyme_checkpoint(%c2) : (index) -> ()
    scf.for %i = %c0 to %c3 step %c1 {
      %j = arith.subi %c2, %i : index
      %v = memref.load %a[%j] : !column
      %w = arith.mulf %v, %x : f64
      memref.store %w, %b[%i] : !column
    }
    scf.yield %b, %a : !column, !column
  }
  %y = memref.load %last#0[%c1] : !column
  memref.dealloc %both : memref<3x2xf64>
  return %y : f64
}

// The steps 3, 5, ... below n each multiply by their index and by x.
// EXPECT: @copied(2, 3) is 2 with slope 1
// EXPECT: @copied(2, 10) is 30240 with slope 75600
func.func @copied(%x: f64, %n: index) -> f64 {
  %c2 = arith.constant 2 : index
  %c3 = arith.constant 3 : index
  %state = memref.alloca() : memref<f64>
  memref.store %x, %state[] : memref<f64>
  scf.for %t = %c3 to %n step %c2 {
    func.call @__enzyme_checkpoint(%c2) : (index) -> ()
    %next = memref.alloc() : memref<f64>
    %whole = arith.index_cast %t : index to i64
    %factor = arith.sitofp %whole : i64 to f64
    %v = memref.load %state[] : memref<f64>
    %w = arith.mulf %v, %x : f64
    %z = arith.mulf %w, %factor : f64
    memref.store %z, %next[] : memref<f64>
    memref.copy %next, %state : memref<f64> to memref<f64>
    memref.dealloc %next : memref<f64>
  }
  %y = memref.load %state[] : memref<f64>
  return %y : f64
}

// The inner loop dissolves, and its mark must not pass to the outer one.
// EXPECT: @singleStep(2, 3) is 16 with slope 32
func.func @singleStep(%x: f64, %n: index) -> f64 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %y = scf.for %t = %c0 to %n step %c1 iter_args(%a = %x) -> f64 {
    %ignored = func.call @rand() : () -> i32
    %b = scf.for %once = %c0 to %c1 step %c1 iter_args(%c = %a) -> f64 {
      func.call @__enzyme_checkpoint(%c1) : (index) -> ()
      %d = arith.mulf %c, %x : f64
      scf.yield %d : f64
    }
    scf.yield %b : f64
  }
  return %y : f64
}

// Twice the first power of x that is not below n, with work in both regions.
// EXPECT: @exceeding(2, 1) is 4 with slope 2
// EXPECT: @exceeding(2, 1000) is 2048 with slope 10240
func.func @exceeding(%x: f64, %n: index) -> f64 {
  %c3 = arith.constant 3 : index
  %half = arith.constant 0.5 : f64
  %whole = arith.index_cast %n : index to i64
  %bound = arith.sitofp %whole : i64 to f64
  %y = scf.while (%power = %x) : (f64) -> f64 {
    %twice = arith.addf %power, %power : f64
    %more = arith.cmpf olt, %power, %bound : f64
    scf.condition(%more) %twice : f64
  } do {
  ^bb0(%twice: f64):
    func.call @__enzyme_checkpoint(%c3) : (index) -> ()
    %power = arith.mulf %twice, %half : f64
    %next = arith.mulf %power, %x : f64
    scf.yield %next : f64
  }
  return %y : f64
}
