// Tensors in affine loops, and linalg on memrefs in a loop that is checkpointed or fused.
//
// RUN: %check-mlir %s

// x to the power of 2^n
// EXPECT: @in_affine_loop(1.5, 2) is 5.0625 with slope 13.5
// EXPECT: @checkpointed(1.5, 3) is 25.62890625 with slope 136.6875
// The sum of 2 (x + i)^2
// EXPECT: @summed(1.5, 3) is 41.5 with slope 30

func.func private @__enzyme_checkpoint(i32)

func.func @in_affine_loop(%x: f64, %n: index) -> f64 {
  %c1 = arith.constant 1 : index
  %start = tensor.splat %x : tensor<2xf64>
  %end = affine.for %i = 0 to %n iter_args(%t = %start) -> tensor<2xf64> {
    %next = arith.mulf %t, %t : tensor<2xf64>
    affine.yield %next : tensor<2xf64>
  }
  %r = tensor.extract %end[%c1] : tensor<2xf64>
  return %r : f64
}

func.func @checkpointed(%x: f64, %n: index) -> f64 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %snapshots = arith.constant 2 : i32
  %state = memref.alloc(%n) : memref<?xf64>
  linalg.fill ins(%x : f64) outs(%state : memref<?xf64>)
  scf.for %i = %c0 to %n step %c1 {
    func.call @__enzyme_checkpoint(%snapshots) : (i32) -> ()
    linalg.square ins(%state : memref<?xf64>) outs(%state : memref<?xf64>)
  }
  %r = memref.load %state[%c1] : memref<?xf64>
  memref.dealloc %state : memref<?xf64>
  return %r : f64
}

func.func @summed(%x: f64, %n: index) -> f64 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %zero = arith.constant 0.0 : f64
  %start = arith.constant dense<0.0> : tensor<f64>
  %r = scf.for %i = %c0 to %n step %c1 iter_args(%total = %zero) -> f64 {
    %whole = arith.index_cast %i : index to i32
    %offset = arith.sitofp %whole : i32 to f64
    %blank = tensor.empty() : tensor<2xf64>
    %t = linalg.map outs(%blank : tensor<2xf64>) (%old: f64) {
      %sum = arith.addf %x, %offset : f64
      linalg.yield %sum : f64
    }
    %dot = linalg.dot ins(%t, %t : tensor<2xf64>, tensor<2xf64>) outs(%start : tensor<f64>) -> tensor<f64>
    %term = tensor.extract %dot[] : tensor<f64>
    %next = arith.addf %total, %term : f64
    scf.yield %next : f64
  }
  return %r : f64
}
