// Reductions other than sums.
// RUN: %python -m integration.loops.Inputs.run --output %t %s

!array = memref<?xf64>

// From an initial value with a derivative.
func.func @product(%x: !array, %y: !array, %s: f64) -> f64 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %n = memref.dim %x, %c0 : !array
  %total = scf.parallel (%i) = (%c0) to (%n) step (%c1) init (%s) -> f64 {
    %a = memref.load %x[%i] : !array
    %b = memref.load %y[%i] : !array
    %term = arith.mulf %a, %b : f64
    scf.reduce(%term : f64) {
    ^bb0(%l: f64, %r: f64):
      %both = arith.mulf %l, %r : f64
      scf.reduce.return %both : f64
    }
  }
  return %total : f64
}

// Only one term has a derivative.
func.func @greatest(%x: !array, %y: !array, %s: f64) -> f64 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %n = memref.dim %x, %c0 : !array
  %total = scf.parallel (%i) = (%c0) to (%n) step (%c1) init (%s) -> f64 {
    %a = memref.load %x[%i] : !array
    %b = memref.load %y[%i] : !array
    %term = arith.mulf %a, %b : f64
    scf.reduce(%term : f64) {
    ^bb0(%l: f64, %r: f64):
      %both = arith.maximumf %l, %r : f64
      scf.reduce.return %both : f64
    }
  }
  return %total : f64
}

// A region of several ops, over two dimensions.
func.func @norm(%x: !array, %y: !array, %s: f64) -> f64 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c4 = arith.constant 4 : index
  %n = memref.dim %x, %c0 : !array
  %rows = arith.divui %n, %c4 : index
  %m = memref.expand_shape %x [[0, 1]] output_shape [%rows, 4] : !array into memref<?x4xf64>
  %total = scf.parallel (%i, %j) = (%c0, %c1) to (%rows, %c4) step (%c1, %c2) init (%s) -> f64 {
    %a = memref.load %m[%i, %j] : memref<?x4xf64>
    scf.reduce(%a : f64) {
    ^bb0(%l: f64, %r: f64):
      %square = arith.mulf %l, %l : f64
      %sum = math.fma %r, %r, %square : f64
      %root = math.sqrt %sum : f64
      scf.reduce.return %root : f64
    }
  }
  return %total : f64
}

// A selection in each iteration of a parallel loop.
func.func @row_minima(%x: !array, %y: !array, %s: f64) -> f64 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c4 = arith.constant 4 : index
  %n = memref.dim %x, %c0 : !array
  %rows = arith.divui %n, %c4 : index
  %m = memref.expand_shape %x [[0, 1]] output_shape [%rows, 4] : !array into memref<?x4xf64>
  scf.forall (%i) in (%rows) {
    %least = scf.parallel (%j) = (%c0) to (%c4) step (%c1) init (%s) -> f64 {
      %a = memref.load %m[%i, %j] : memref<?x4xf64>
      scf.reduce(%a : f64) {
      ^bb0(%l: f64, %r: f64):
        %less = arith.cmpf olt, %l, %r : f64
        %chosen = arith.select %less, %l, %r : f64
        scf.reduce.return %chosen : f64
      }
    }
    memref.store %least, %y[%i] : !array
  }
  return %s : f64
}

// Three kinds at once, over two dimensions.
func.func @affine_kinds(%x: !array, %y: !array, %s: f64) -> f64 {
  %c0 = arith.constant 0 : index
  %n = memref.dim %x, %c0 : !array
  %r:3 = affine.parallel (%i, %j) = (0, 0) to (symbol(%n) floordiv 4, 4) reduce ("mulf", "maximumf", "minimumf") -> (f64, f64, f64) {
    %a = affine.load %x[%i * 4 + %j] : !array
    %b = affine.load %y[%i * 4 + %j] : !array
    %c = arith.mulf %b, %s : f64
    affine.yield %a, %b, %c : f64, f64, f64
  }
  %total = math.fma %r#0, %r#1, %r#2 : f64
  return %total : f64
}
