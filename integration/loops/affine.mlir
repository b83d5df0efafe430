// Sequential affine ops, and scf.execute_region.
// RUN: %python -m integration.loops.Inputs.run --output %t %s

!array = memref<?xf64>

// Two carried values, and a step.
func.func @recurrence(%x: !array, %y: !array, %s: f64) -> f64 {
  %c0 = arith.constant 0 : index
  %zero = arith.constant 0.0 : f64
  %n = memref.dim %x, %c0 : !array
  %r:2 = affine.for %i = 1 to %n step 3 iter_args(%p = %s, %q = %zero) -> (f64, f64) {
    %a = affine.load %x[%i] : !array
    %b = affine.load %y[symbol(%n) - %i - 1] : !array
    %product = arith.mulf %p, %a : f64
    %next = math.sin %product : f64
    %sum = math.fma %next, %b, %q : f64
    affine.yield %next, %sum : f64, f64
  }
  %total = arith.addf %r#0, %r#1 : f64
  return %total : f64
}

// Bounds with max and min, in a loop that overwrites what it reads.
func.func @banded(%x: !array, %y: !array, %s: f64) -> f64 {
  %c0 = arith.constant 0 : index
  %n = memref.dim %x, %c0 : !array
  affine.for %i = 0 to %n {
    affine.for %j = max affine_map<(i) -> (0, i - 2)>(%i) to min affine_map<(i)[n] -> (n, i + 3)>(%i)[%n] {
      %a = affine.load %x[%j] : !array
      %b = affine.load %y[%i] : !array
      %product = arith.mulf %a, %b : f64
      %next = math.cos %product : f64
      affine.store %next, %y[%i] : !array
    }
  }
  return %s : f64
}

// The same with a step, and an outer loop that may start past its end.
func.func @strided_band(%x: !array, %y: !array, %s: f64) -> f64 {
  %c0 = arith.constant 0 : index
  %n = memref.dim %x, %c0 : !array
  affine.for %i = 14 to %n {
    affine.for %j = max affine_map<(i) -> (3, i - 15)>(%i) to min affine_map<(i)[n] -> (n - 4, i)>(%i)[%n] step 4 {
      %a = affine.load %x[%j] : !array
      %b = affine.load %y[%i] : !array
      %next = math.fma %a, %s, %b : f64
      affine.store %next, %y[%i] : !array
    }
  }
  return %s : f64
}

// Conditions with and without results, on remainders and equalities.
func.func @branches(%x: !array, %y: !array, %s: f64) -> f64 {
  %c0 = arith.constant 0 : index
  %zero = arith.constant 0.0 : f64
  %n = memref.dim %x, %c0 : !array
  %total = affine.for %i = 0 to %n iter_args(%sum = %zero) -> f64 {
    %term = affine.if affine_set<(i)[n] : (i - 1 >= 0, n - i - 2 >= 0)>(%i)[%n] -> f64 {
      %left = affine.load %x[%i - 1] : !array
      %right = affine.load %x[%i + 1] : !array
      %product = arith.mulf %left, %right : f64
      affine.yield %product : f64
    } else {
      affine.yield %s : f64
    }
    affine.if affine_set<(i) : ((i - 5) mod 3 == 0)>(%i) {
      affine.store %term, %y[%i] : !array
    }
    %next = arith.addf %sum, %term : f64
    affine.yield %next : f64
  }
  return %total : f64
}

// The ops on indices, with negative operands of each division.
func.func @indices(%x: !array, %y: !array, %s: f64) -> f64 {
  %c0 = arith.constant 0 : index
  %c3 = arith.constant 3 : index
  %n = memref.dim %x, %c0 : !array
  affine.for %i = 0 to 12 {
    %a = affine.apply affine_map<(i) -> ((i - 7) floordiv 2 + (i - 7) ceildiv 3 + (i - 7) mod 3 + 6)>(%i)
    %b = affine.min affine_map<(i)[n] -> (i * 2, n - 1)>(%i)[%n]
    %c = affine.max affine_map<(i) -> (i - 5, 0)>(%i)
    %digits:3 = affine.delinearize_index %i into (2, %c3, 2) : index, index, index
    %d = affine.linearize_index [%digits#2, %digits#0, %digits#1] by (2, %c3) : index
    %u = memref.load %x[%a] : !array
    %v = memref.load %x[%b] : !array
    %w = memref.load %x[%c] : !array
    %value = math.fma %u, %v, %w : f64
    memref.store %value, %y[%d] : !array
  }
  return %s : f64
}

// A tiled product of a matrix and a vector, around an scf.for.
func.func @tiled(%x: !array, %y: !array, %s: f64) -> f64 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c4 = arith.constant 4 : index
  %zero = arith.constant 0.0 : f64
  %n = memref.dim %x, %c0 : !array
  %rows = arith.divui %n, %c4 : index
  %m = memref.expand_shape %x [[0, 1]] output_shape [%rows, 4] : !array into memref<?x4xf64>
  %total = affine.for %tile = 0 to %rows step 2 iter_args(%outer = %zero) -> f64 {
    %part = affine.for %i = affine_map<(t) -> (t)>(%tile) to min affine_map<(t)[n] -> (t + 2, n)>(%tile)[%rows]
        iter_args(%sum = %outer) -> f64 {
      %row = scf.for %j = %c0 to %c4 step %c1 iter_args(%dot = %s) -> f64 {
        %a = memref.load %m[%i, %j] : memref<?x4xf64>
        %b = memref.load %y[%j] : !array
        %next = math.fma %a, %b, %dot : f64
        scf.yield %next : f64
      }
      %next = math.fma %row, %row, %sum : f64
      affine.yield %next : f64
    }
    affine.yield %part : f64
  }
  return %total : f64
}

// A region of one block around one with a loop of branches.
func.func @regions(%x: !array, %y: !array, %s: f64) -> f64 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c3 = arith.constant 3 : index
  %zero = arith.constant 0.0 : f64
  %n = memref.dim %x, %c0 : !array
  %total = affine.for %i = 0 to %n iter_args(%sum = %zero) -> f64 {
    %a = affine.load %x[%i] : !array
    %term = scf.execute_region -> f64 {
      %power = scf.execute_region -> f64 {
        cf.br ^test(%c0, %s : index, f64)
      ^test(%k: index, %p: f64):
        %more = arith.cmpi ult, %k, %c3 : index
        cf.cond_br %more, ^body, ^done
      ^body:
        %large = arith.cmpf ogt, %a, %s : f64
        %q = arith.mulf %p, %a : f64
        %l = arith.addi %k, %c1 : index
        cf.cond_br %large, ^early, ^test(%l, %q : index, f64)
      ^early:
        scf.yield %q : f64
      ^done:
        scf.yield %p : f64
      }
      %sine = math.sin %power : f64
      scf.yield %sine : f64
    }
    %next = arith.addf %sum, %term : f64
    affine.yield %next : f64
  }
  return %total : f64
}

func.func private @cube(%a: f64) -> f64
    attributes {autodiff.tangent_rule = @cubeTangent, autodiff.reverse_rule = @cubeAdjoint} {
  %square = arith.mulf %a, %a : f64
  %cube = arith.mulf %square, %a : f64
  return %cube : f64
}

func.func private @cubeAdjoint(%a: f64, %seed: f64) -> f64 {
  %zero = arith.constant 0.0 : f64
  %slope = affine.for %i = 0 to 3 iter_args(%sum = %zero) -> f64 {
    %next = math.fma %a, %a, %sum : f64
    affine.yield %next : f64
  }
  %adjoint = arith.mulf %slope, %seed : f64
  return %adjoint : f64
}

func.func private @cubeTangent(%a: f64, %da: f64) -> (f64, f64) {
  %square = arith.mulf %a, %a : f64
  %cube = arith.mulf %square, %a : f64
  %tangent = call @cubeAdjoint(%a, %da) : (f64, f64) -> f64
  return %cube, %tangent : f64, f64
}

// A second derivative differentiates the loop in a rule.
func.func @with_rule(%x: !array, %y: !array, %s: f64) -> f64 {
  %cube = call @cube(%s) : (f64) -> f64
  return %cube : f64
}
