// The gradient of a quadratic form through --autodiff-grad, in a matrix, a
// vector and a scalar at once.
// RUN: %check-mlir %s -- --autodiff-grad="func=form wrt=0,1,2 name=gradient"

// s times the sum of a[i, j] x[i] x[j].
func.func @form(%a: memref<?x?xf64>, %x: memref<?xf64>, %s: f64) -> f64 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %zero = arith.constant 0.0 : f64
  %rows = memref.dim %a, %c0 : memref<?x?xf64>
  %columns = memref.dim %a, %c1 : memref<?x?xf64>
  %total = scf.for %i = %c0 to %rows step %c1 iter_args(%outer = %zero) -> f64 {
    %row = scf.for %j = %c0 to %columns step %c1 iter_args(%sum = %zero) -> f64 {
      %aij = memref.load %a[%i, %j] : memref<?x?xf64>
      %xj = memref.load %x[%j] : memref<?xf64>
      %next = math.fma %aij, %xj, %sum : f64
      scf.yield %next : f64
    }
    %xi = memref.load %x[%i] : memref<?xf64>
    %next = math.fma %xi, %row, %outer : f64
    scf.yield %next : f64
  }
  %scaled = arith.mulf %s, %total : f64
  return %scaled : f64
}

func.func private @gradient(memref<?x?xf64>, memref<?x?xf64>, memref<?xf64>, memref<?xf64>, f64) -> f64

func.func private @expect(f64, f64)

func.func private @expectAll(%actual: memref<?xf64>, %expected: vector<4xf64>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c4 = arith.constant 4 : index
  scf.for %i = %c0 to %c4 step %c1 {
    %a = memref.load %actual[%i] : memref<?xf64>
    %e = vector.extract %expected[%i] : f64 from vector<4xf64>
    func.call @expect(%a, %e) : (f64, f64) -> ()
  }
  return
}

func.func private @array(%values: vector<4xf64>) -> memref<?xf64> {
  %c0 = arith.constant 0 : index
  %c4 = arith.constant 4 : index
  %array = memref.alloc(%c4) : memref<?xf64>
  vector.store %values, %array[%c0] : memref<?xf64>, vector<4xf64>
  return %array : memref<?xf64>
}

func.func private @asMatrix(%array: memref<?xf64>) -> memref<?x?xf64> {
  %c2 = arith.constant 2 : index
  %rows = memref.expand_shape %array [[0, 1]] output_shape [%c2, 2]
      : memref<?xf64> into memref<?x2xf64>
  %matrix = memref.cast %rows : memref<?x2xf64> to memref<?x?xf64>
  return %matrix : memref<?x?xf64>
}

func.func @main() -> i32 {
  %a_values = arith.constant dense<[1.0, 2.0, 3.0, 4.0]> : vector<4xf64>
  %a = call @array(%a_values) : (vector<4xf64>) -> memref<?xf64>
  %x_values = arith.constant dense<[2.0, 3.0, 9.0, 9.0]> : vector<4xf64>
  %x = call @array(%x_values) : (vector<4xf64>) -> memref<?xf64>
  %da_values = arith.constant dense<0.0> : vector<4xf64>
  %da = call @array(%da_values) : (vector<4xf64>) -> memref<?xf64>
  %dx_values = arith.constant dense<0.0> : vector<4xf64>
  %dx = call @array(%dx_values) : (vector<4xf64>) -> memref<?xf64>
  %matrix = call @asMatrix(%a) : (memref<?xf64>) -> memref<?x?xf64>
  %shadow = call @asMatrix(%da) : (memref<?xf64>) -> memref<?x?xf64>
  %s = arith.constant 10.0 : f64
  %ds = call @gradient(%matrix, %shadow, %x, %dx, %s)
      : (memref<?x?xf64>, memref<?x?xf64>, memref<?xf64>, memref<?xf64>, f64) -> f64
  %ds_expected = arith.constant 70.0 : f64
  call @expect(%ds, %ds_expected) : (f64, f64) -> ()
  %da_expected = arith.constant dense<[40.0, 60.0, 60.0, 90.0]> : vector<4xf64>
  call @expectAll(%da, %da_expected) : (memref<?xf64>, vector<4xf64>) -> ()
  %dx_expected = arith.constant dense<[190.0, 340.0, 0.0, 0.0]> : vector<4xf64>
  call @expectAll(%dx, %dx_expected) : (memref<?xf64>, vector<4xf64>) -> ()

  // Along the gradient, the tangent is the gradient's squared norm.
  %tangent = autodiff.diff forward @form(%matrix, %shadow, %x, %dx, %s, %ds) [dup, dup, dup] -> [dup]
      : (memref<?x?xf64>, memref<?x?xf64>, memref<?xf64>, memref<?xf64>, f64, f64) -> f64
  %tangent_expected = arith.constant 173500.0 : f64
  call @expect(%tangent, %tangent_expected) : (f64, f64) -> ()
  %status = arith.constant 0 : i32
  return %status : i32
}
