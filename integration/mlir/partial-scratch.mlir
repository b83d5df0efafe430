// Each pass refills only a part of the scratch space, and reads what the first
// has left in the rest. So the loops over the passes must not be fused.
// RUN: %check-mlir %s

// Rows of 1 and 2 elements are refilled, and t[0][1] stays: n exp(x)^2.
// EXPECT: @ragged(0, 3) is 3 with slope 6
func.func @ragged(%x: f64, %n: index) -> f64 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %zero = arith.constant 0.0 : f64
  %t = memref.alloca() : memref<2x2xf64>
  %r = scf.for %pass = %c0 to %n step %c1 iter_args(%sum = %zero) -> f64 {
    %isFirst = arith.cmpi eq, %pass, %c0 : index
    scf.for %i = %c0 to %c2 step %c1 {
      %length = arith.shli %c1, %i : index
      scf.for %j = %c0 to %length step %c1 {
        memref.store %zero, %t[%i, %j] : memref<2x2xf64>
      }
      %other = arith.subi %c1, %i : index
      scf.if %isFirst {
        scf.for %j = %c0 to %length step %c1 {
          %e = math.exp %x : f64
          memref.store %e, %t[%other, %j] : memref<2x2xf64>
        }
      }
    }
    %kept = memref.load %t[%c0, %c1] : memref<2x2xf64>
    %square = arith.mulf %kept, %kept : f64
    %next = arith.addf %sum, %square : f64
    scf.yield %next : f64
  }
  return %r : f64
}

// Only t[0] is refilled, and t[1] stays: n exp(x)^2.
// EXPECT: @someElements(0, 3) is 3 with slope 6
func.func @someElements(%x: f64, %n: index) -> f64 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %zero = arith.constant 0.0 : f64
  %t = memref.alloca() : memref<2xf64>
  %r = scf.for %pass = %c0 to %n step %c1 iter_args(%sum = %zero) -> f64 {
    %isFirst = arith.cmpi eq, %pass, %c0 : index
    scf.for %i = %c0 to %c2 step %c1 {
      %isChosen = arith.cmpi eq, %i, %c0 : index
      scf.if %isChosen {
        memref.store %zero, %t[%i] : memref<2xf64>
        scf.if %isFirst {
          %other = arith.subi %c1, %i : index
          %e = math.exp %x : f64
          memref.store %e, %t[%other] : memref<2xf64>
        }
      }
    }
    %kept = memref.load %t[%c1] : memref<2xf64>
    %square = arith.mulf %kept, %kept : f64
    %next = arith.addf %sum, %square : f64
    scf.yield %next : f64
  }
  return %r : f64
}
