// Vector accesses around a loop that may be fused, and in a checkpointed one.
// RUN: %check-mlir %s

func.func private @__enzyme_checkpoint(index)

// The adjoint of the sum reaches the loop through a shadow, in vectors.
// EXPECT: @summed(2, 3) is 48 with slope 48
func.func @summed(%x: f64, %n: index) -> f64 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %zero = arith.constant 0.0 : f64
  %m = memref.alloca(%n) : memref<?xf64>
  %sum = scf.for %i = %c0 to %n step %c1 iter_args(%s = %zero) -> f64 {
    %whole = arith.index_cast %i : index to i64
    %factor = arith.sitofp %whole : i64 to f64
    %scaled = arith.mulf %x, %factor : f64
    %term = arith.mulf %scaled, %x : f64
    %next = arith.addf %s, %term : f64
    scf.yield %next : f64
  }
  %three = vector.broadcast %sum : f64 to vector<3xf64>
  vector.store %three, %m[%c0] : memref<?xf64>, vector<3xf64>
  %low = vector.load %m[%c0] : memref<?xf64>, vector<2xf64>
  %high = vector.load %m[%c1] : memref<?xf64>, vector<2xf64>
  %both = arith.addf %low, %high : vector<2xf64>
  %y = vector.reduction <add>, %both : vector<2xf64> into f64
  return %y : f64
}

// Each step multiplies the first two elements by x, and the last by its square.
// EXPECT: @stepped(2, 0) is 4 with slope 2
// EXPECT: @stepped(2, 7) is 33024 with slope 246784
func.func @stepped(%x: f64, %n: index) -> f64 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %m = memref.alloc() : memref<3xf64>
  %start = vector.broadcast %x : f64 to vector<3xf64>
  %factor = vector.broadcast %x : f64 to vector<2xf64>
  vector.store %start, %m[%c0] : memref<3xf64>, vector<3xf64>
  scf.for %t = %c0 to %n step %c1 {
    func.call @__enzyme_checkpoint(%c2) : (index) -> ()
    %low = vector.load %m[%c0] : memref<3xf64>, vector<2xf64>
    %new_low = arith.mulf %low, %factor : vector<2xf64>
    vector.store %new_low, %m[%c0] : memref<3xf64>, vector<2xf64>
    %high = vector.transfer_read %m[%c2], %x : memref<3xf64>, vector<2xf64>
    %once = arith.mulf %high, %factor : vector<2xf64>
    %twice = arith.mulf %once, %factor : vector<2xf64>
    vector.transfer_write %twice, %m[%c2] : vector<2xf64>, memref<3xf64>
  }
  %ends = vector.load %m[%c1] : memref<3xf64>, vector<2xf64>
  %y = vector.reduction <add>, %ends : vector<2xf64> into f64
  memref.dealloc %m : memref<3xf64>
  return %y : f64
}
