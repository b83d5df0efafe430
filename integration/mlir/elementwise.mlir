// z[i] = x[i] * y[i] on dynamic memrefs, with x constant. Reverse mode adds to
// dy and resets dz; forward mode overwrites dz.
// RUN: %check-mlir %s

func.func @multiply(%x: memref<?xf64>, %y: memref<?xf64>, %z: memref<?xf64>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %n = memref.dim %x, %c0 : memref<?xf64>
  scf.for %i = %c0 to %n step %c1 {
    %a = memref.load %x[%i] : memref<?xf64>
    %b = memref.load %y[%i] : memref<?xf64>
    %product = arith.mulf %a, %b : f64
    memref.store %product, %z[%i] : memref<?xf64>
  }
  return
}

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

func.func private @inReverseMode(%x: memref<?xf64>, %y: memref<?xf64>) {
  %z_values = arith.constant dense<0.0> : vector<4xf64>
  %z = call @array(%z_values) : (vector<4xf64>) -> memref<?xf64>
  %dy_values = arith.constant dense<100.0> : vector<4xf64>
  %dy = call @array(%dy_values) : (vector<4xf64>) -> memref<?xf64>
  %dz_values = arith.constant dense<[1.0, 2.0, 3.0, 4.0]> : vector<4xf64>
  %dz = call @array(%dz_values) : (vector<4xf64>) -> memref<?xf64>
  autodiff.diff reverse @multiply(%x, %y, %dy, %z, %dz) [const, dup, dup] -> []
      : (memref<?xf64>, memref<?xf64>, memref<?xf64>, memref<?xf64>, memref<?xf64>) -> ()
  %z_expected = arith.constant dense<[2.0, -3.0, 10.0, 21.0]> : vector<4xf64>
  call @expectAll(%z, %z_expected) : (memref<?xf64>, vector<4xf64>) -> ()
  %dy_expected = arith.constant dense<[102.0, 106.0, 115.0, 128.0]> : vector<4xf64>
  call @expectAll(%dy, %dy_expected) : (memref<?xf64>, vector<4xf64>) -> ()
  %dz_expected = arith.constant dense<0.0> : vector<4xf64>
  call @expectAll(%dz, %dz_expected) : (memref<?xf64>, vector<4xf64>) -> ()
  return
}

func.func private @inForwardMode(%x: memref<?xf64>, %y: memref<?xf64>) {
  %z_values = arith.constant dense<0.0> : vector<4xf64>
  %z = call @array(%z_values) : (vector<4xf64>) -> memref<?xf64>
  %dy_values = arith.constant dense<[1.0, 2.0, 3.0, 4.0]> : vector<4xf64>
  %dy = call @array(%dy_values) : (vector<4xf64>) -> memref<?xf64>
  %dz_values = arith.constant dense<100.0> : vector<4xf64>
  %dz = call @array(%dz_values) : (vector<4xf64>) -> memref<?xf64>
  autodiff.diff forward @multiply(%x, %y, %dy, %z, %dz) [const, dup, dup] -> []
      : (memref<?xf64>, memref<?xf64>, memref<?xf64>, memref<?xf64>, memref<?xf64>) -> ()
  %z_expected = arith.constant dense<[2.0, -3.0, 10.0, 21.0]> : vector<4xf64>
  call @expectAll(%z, %z_expected) : (memref<?xf64>, vector<4xf64>) -> ()
  %dz_expected = arith.constant dense<[2.0, 6.0, 15.0, 28.0]> : vector<4xf64>
  call @expectAll(%dz, %dz_expected) : (memref<?xf64>, vector<4xf64>) -> ()
  return
}

// y[i] *= y[i], with all three arguments one array.
func.func private @inPlace(%y: memref<?xf64>) {
  %dy_values = arith.constant dense<1.0> : vector<4xf64>
  %dy = call @array(%dy_values) : (vector<4xf64>) -> memref<?xf64>
  autodiff.diff reverse @multiply(%y, %dy, %y, %dy, %y, %dy) [dup, dup, dup] -> []
      : (memref<?xf64>, memref<?xf64>, memref<?xf64>, memref<?xf64>, memref<?xf64>, memref<?xf64>) -> ()
  %y_expected = arith.constant dense<[1.0, 1.0, 4.0, 9.0]> : vector<4xf64>
  call @expectAll(%y, %y_expected) : (memref<?xf64>, vector<4xf64>) -> ()
  %dy_expected = arith.constant dense<[2.0, -2.0, 4.0, 6.0]> : vector<4xf64>
  call @expectAll(%dy, %dy_expected) : (memref<?xf64>, vector<4xf64>) -> ()
  return
}

func.func @main() -> i32 {
  %x_values = arith.constant dense<[2.0, 3.0, 5.0, 7.0]> : vector<4xf64>
  %x = call @array(%x_values) : (vector<4xf64>) -> memref<?xf64>
  %y_values = arith.constant dense<[1.0, -1.0, 2.0, 3.0]> : vector<4xf64>
  %y = call @array(%y_values) : (vector<4xf64>) -> memref<?xf64>
  call @inReverseMode(%x, %y) : (memref<?xf64>, memref<?xf64>) -> ()
  call @inForwardMode(%x, %y) : (memref<?xf64>, memref<?xf64>) -> ()
  call @inPlace(%y) : (memref<?xf64>) -> ()
  %status = arith.constant 0 : i32
  return %status : i32
}
