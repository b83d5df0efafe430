// Parallel loops with sums, also on threads.
// RUN: %python -m integration.loops.Inputs.run --output %t --threads %s

!array = memref<?xf64>

// Two arrays, and a scalar whose adjoint is a reduction.
func.func @elementwise(%x: !array, %y: !array, %s: f64) -> f64 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %n = memref.dim %x, %c0 : !array
  scf.parallel (%i) = (%c0) to (%n) step (%c1) {
    %a = memref.load %x[%i] : !array
    %b = memref.load %y[%i] : !array
    %sine = math.sin %a : f64
    %product = arith.mulf %sine, %b : f64
    %scaled = arith.mulf %product, %s : f64
    memref.store %scaled, %y[%i] : !array
  }
  return %s : f64
}

// Two shadows that are only added to, and a step that is not a constant.
func.func @dot(%x: !array, %y: !array, %s: f64) -> f64 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c12 = arith.constant 12 : index
  %n = memref.dim %x, %c0 : !array
  %step = arith.divui %n, %c12 : index
  %total = scf.parallel (%i) = (%c1) to (%n) step (%step) init (%s) -> f64 {
    %a = memref.load %x[%i] : !array
    %b = memref.load %y[%i] : !array
    %product = arith.mulf %a, %b : f64
    scf.reduce(%product : f64) {
    ^bb0(%l: f64, %r: f64):
      %both = arith.addf %l, %r : f64
      scf.reduce.return %both : f64
    }
  }
  return %total : f64
}

// Two views of one array, an element apart.
func.func @overlapping(%x: !array, %y: !array, %s: f64) -> f64 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %n = memref.dim %x, %c0 : !array
  %last = arith.subi %n, %c1 : index
  %later = memref.reinterpret_cast %x to offset: [1], sizes: [%last], strides: [1]
      : !array to memref<?xf64, strided<[1], offset: 1>>
  scf.parallel (%i) = (%c0) to (%last) step (%c1) {
    %a = memref.load %x[%i] : !array
    %b = memref.load %later[%i] : memref<?xf64, strided<[1], offset: 1>>
    %product = arith.mulf %a, %b : f64
    memref.store %product, %y[%i] : !array
  }
  return %s : f64
}

// A view whose stride is 0 for one size, and 1 for the other.
func.func @broadcast(%x: !array, %y: !array, %s: f64) -> f64 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c24 = arith.constant 24 : index
  %n = memref.dim %x, %c0 : !array
  %stride = arith.divui %n, %c24 : index
  %view = memref.reinterpret_cast %x to offset: [0], sizes: [%n], strides: [%stride]
      : !array to memref<?xf64, strided<[?]>>
  scf.parallel (%i) = (%c0) to (%n) step (%c1) {
    %a = memref.load %view[%i] : memref<?xf64, strided<[?]>>
    %sine = math.sin %a : f64
    memref.store %sine, %y[%i] : !array
  }
  return %s : f64
}

// Neighbours meet in the reverse sweep.
func.func @stencil(%x: !array, %y: !array, %s: f64) -> f64 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %n = memref.dim %x, %c0 : !array
  scf.parallel (%i) = (%c1) to (%n) step (%c1) {
    %before = arith.subi %i, %c1 : index
    %a = memref.load %x[%before] : !array
    %b = memref.load %x[%i] : !array
    %product = arith.mulf %a, %b : f64
    memref.store %product, %y[%i] : !array
  }
  return %s : f64
}

// Reads meet, and writes go to a permutation.
func.func @indirect(%x: !array, %y: !array, %s: f64) -> f64 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c3 = arith.constant 3 : index
  %c5 = arith.constant 5 : index
  %n = memref.dim %x, %c0 : !array
  scf.parallel (%i) = (%c0) to (%n) step (%c1) {
    %from = arith.remui %i, %c3 : index
    %multiple = arith.muli %i, %c5 : index
    %to = arith.remui %multiple, %n : index
    %a = memref.load %x[%from] : !array
    %b = memref.load %y[%to] : !array
    %product = arith.mulf %a, %b : f64
    memref.store %product, %y[%to] : !array
  }
  return %s : f64
}

// Some iterations read x[20], which only the larger array has.
func.func @fixed(%x: !array, %y: !array, %s: f64) -> f64 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c12 = arith.constant 12 : index
  %c20 = arith.constant 20 : index
  %n = memref.dim %x, %c0 : !array
  scf.parallel (%i) = (%c0) to (%n) step (%c1) {
    %late = arith.cmpi ugt, %i, %c12 : index
    scf.if %late {
      %a = memref.load %x[%c20] : !array
      %b = memref.load %y[%i] : !array
      %product = arith.mulf %a, %b : f64
      memref.store %product, %y[%i] : !array
    }
  }
  return %s : f64
}

// Rows of a flat array, which overlap for the smaller size, with a recurrence in each.
func.func @rows(%x: !array, %y: !array, %s: f64) -> f64 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c4 = arith.constant 4 : index
  %c5 = arith.constant 5 : index
  %c12 = arith.constant 12 : index
  %n = memref.dim %x, %c0 : !array
  %stride = arith.divui %n, %c5 : index
  %length = arith.divui %n, %c12 : index
  %width = arith.addi %length, %c2 : index
  scf.parallel (%i) = (%c0) to (%c4) step (%c1) {
    %start = arith.muli %i, %stride : index
    %row = scf.for %j = %c0 to %width step %c1 iter_args(%p = %s) -> f64 {
      %k = arith.addi %start, %j : index
      %a = memref.load %x[%k] : !array
      %next = arith.mulf %p, %a : f64
      scf.yield %next : f64
    }
    memref.store %row, %y[%i] : !array
  }
  return %s : f64
}

// Two dimensions, of which the reverse sweep owns one, and a sum of integers.
func.func @grid(%x: !array, %y: !array, %s: f64) -> f64 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c4 = arith.constant 4 : index
  %zero = arith.constant 0.0 : f64
  %n = memref.dim %x, %c0 : !array
  %rows = arith.divui %n, %c4 : index
  %m = memref.expand_shape %x [[0, 1]] output_shape [%rows, 4] : !array into memref<?x4xf64>
  %none = arith.constant 0 : i32
  %r:2 = scf.parallel (%i, %j) = (%c0, %c0) to (%rows, %c4) step (%c1, %c1) init (%zero, %none) -> (f64, i32) {
    %a = memref.load %m[%i, %j] : memref<?x4xf64>
    %b = memref.load %y[%i] : !array
    %product = arith.mulf %a, %b : f64
    %column = arith.index_cast %j : index to i32
    scf.reduce(%product, %column : f64, i32) {
    ^bb0(%l: f64, %r: f64):
      %both = arith.addf %l, %r : f64
      scf.reduce.return %both : f64
    }, {
    ^bb0(%l: i32, %r: i32):
      %both = arith.addi %l, %r : i32
      scf.reduce.return %both : i32
    }
  }
  %count = arith.sitofp %r#1 : i32 to f64
  %mean = arith.divf %r#0, %count : f64
  return %mean : f64
}

// An inner parallel loop whose tape has another size in each row.
func.func @triangle(%x: !array, %y: !array, %s: f64) -> f64 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c4 = arith.constant 4 : index
  %zero = arith.constant 0.0 : f64
  scf.parallel (%i) = (%c0) to (%c4) step (%c1) {
    %row = scf.parallel (%j) = (%c0) to (%i) step (%c1) init (%zero) -> f64 {
      %k = affine.apply affine_map<(i, j) -> (3 * i + j)>(%i, %j)
      %a = memref.load %x[%k] : !array
      %square = arith.mulf %a, %a : f64
      memref.store %square, %x[%k] : !array
      scf.reduce(%square : f64) {
      ^bb0(%l: f64, %r: f64):
        %both = arith.addf %l, %r : f64
        scf.reduce.return %both : f64
      }
    }
    memref.store %row, %y[%i] : !array
  }
  return %s : f64
}

func.func private @throughStack(%a: f64, %k: index) -> f64 {
  %slots = memref.alloca() : memref<24xf64>
  memref.store %a, %slots[%k] : memref<24xf64>
  %c0 = arith.constant 0 : index
  memref.store %a, %slots[%c0] : memref<24xf64>
  %b = memref.load %slots[%k] : memref<24xf64>
  %sine = math.sin %b : f64
  return %sine : f64
}

// Each iteration needs stack memory of its own.
func.func @scratch(%x: !array, %y: !array, %s: f64) -> f64 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %n = memref.dim %x, %c0 : !array
  scf.parallel (%i) = (%c0) to (%n) step (%c1) {
    %a = memref.load %x[%i] : !array
    %b = func.call @throughStack(%a, %i) : (f64, index) -> f64
    memref.store %b, %y[%i] : !array
  }
  return %s : f64
}

// Tiles of 5, the last of which is shorter.
func.func @tiles(%x: !array, %y: !array, %s: f64) -> f64 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %n = memref.dim %x, %c0 : !array
  scf.forall (%start) = (0) to (%n) step (5) {
    %size = affine.min affine_map<(i)[n] -> (5, n - i)>(%start)[%n]
    %in = memref.subview %x[%start] [%size] [1] : !array to memref<?xf64, strided<[1], offset: ?>>
    %out = memref.subview %y[%start] [%size] [1] : !array to memref<?xf64, strided<[1], offset: ?>>
    scf.for %j = %c0 to %size step %c1 {
      %a = memref.load %in[%j] : memref<?xf64, strided<[1], offset: ?>>
      %product = arith.mulf %a, %s : f64
      %sine = math.sin %product : f64
      memref.store %sine, %out[%j] : memref<?xf64, strided<[1], offset: ?>>
    }
  }
  return %s : f64
}

// A forall of two dimensions in each step of a sequential loop.
func.func @steps(%x: !array, %y: !array, %s: f64) -> f64 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c3 = arith.constant 3 : index
  %c4 = arith.constant 4 : index
  %n = memref.dim %x, %c0 : !array
  %rows = arith.divui %n, %c4 : index
  %m = memref.expand_shape %x [[0, 1]] output_shape [%rows, 4] : !array into memref<?x4xf64>
  scf.for %time = %c0 to %c3 step %c1 {
    scf.forall (%i, %j) in (%rows, 4) {
      %a = memref.load %m[%i, %j] : memref<?x4xf64>
      %product = arith.mulf %a, %s : f64
      %cosine = math.cos %product : f64
      memref.store %cosine, %m[%i, %j] : memref<?x4xf64>
    }
  }
  return %s : f64
}

// A range that is empty for the smaller size, around max and min bounds.
func.func @affine_sum(%x: !array, %y: !array, %s: f64) -> f64 {
  %c0 = arith.constant 0 : index
  %n = memref.dim %x, %c0 : !array
  %total = affine.parallel (%i) = (15) to (symbol(%n)) step (2) reduce ("addf") -> f64 {
    %window = affine.parallel (%j) = (max(%i - 3, 14)) to (min(%i + 3, symbol(%n))) reduce ("addf") -> f64 {
      %a = affine.load %x[%j] : !array
      %product = arith.mulf %a, %s : f64
      affine.yield %product : f64
    }
    %b = affine.load %y[%i] : !array
    %term = arith.mulf %window, %b : f64
    affine.yield %term : f64
  }
  return %total : f64
}

// A transposition, with a sum over two dimensions.
func.func @affine_grid(%x: !array, %y: !array, %s: f64) -> f64 {
  %total = affine.parallel (%i, %j) = (0, 0) to (3, 4) reduce ("addf") -> f64 {
    %a = affine.load %x[%i * 4 + %j] : !array
    %product = arith.mulf %a, %s : f64
    %sine = math.sin %product : f64
    affine.store %sine, %y[%j * 3 + %i] : !array
    affine.yield %sine : f64
  }
  return %total : f64
}

// Branches around a parallel loop, and in a region inside it.
func.func @branches(%x: !array, %y: !array, %s: f64) -> f64 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %n = memref.dim %x, %c0 : !array
  cf.br ^pass(%c0 : index)
^pass(%count: index):
  affine.parallel (%i) = (0) to (symbol(%n) - symbol(%count)) {
    %a = affine.load %x[%i + symbol(%count)] : !array
    %b = affine.load %y[%i] : !array
    %chosen = scf.execute_region -> f64 {
      %less = arith.cmpf olt, %a, %s : f64
      cf.cond_br %less, ^low, ^high
    ^low:
      %product = arith.mulf %a, %b : f64
      scf.yield %product : f64
    ^high:
      %sine = math.sin %b : f64
      scf.yield %sine : f64
    }
    affine.store %chosen, %y[%i] : !array
  }
  %next = arith.addi %count, %c1 : index
  %more = arith.cmpi ult, %next, %c2 : index
  cf.cond_br %more, ^pass(%next : index), ^done
^done:
  return %s : f64
}

func.func private @power(%a: f64, %n: index) -> f64 {
  %one = arith.constant 1.0 : f64
  %power = affine.for %i = 0 to %n iter_args(%p = %one) -> f64 {
    %next = arith.mulf %p, %a : f64
    %sine = math.sin %next : f64
    affine.yield %sine : f64
  }
  return %power : f64
}

// Each iteration makes a request of its own, with a tape.
func.func @requests(%x: !array, %y: !array, %s: f64) -> f64 {
  scf.forall (%i) in (4) {
    %a = memref.load %x[%i] : !array
    %slope = autodiff.diff reverse @power(%a, %i, %s) [active, const] -> [active] : (f64, index, f64) -> f64
    memref.store %slope, %y[%i] : !array
  }
  return %s : f64
}
