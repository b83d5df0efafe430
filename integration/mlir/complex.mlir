// Complex numbers as the arguments, results and seeds of requests.
// RUN: %check-mlir %s

!z = complex<f64>

func.func private @expect(f64, f64)

func.func private @expectBoth(%z: !z, %expected: !z) {
  %re = complex.re %z : !z
  %im = complex.im %z : !z
  %expected_re = complex.re %expected : !z
  %expected_im = complex.im %expected : !z
  call @expect(%re, %expected_re) : (f64, f64) -> ()
  call @expect(%im, %expected_im) : (f64, f64) -> ()
  return
}

// w z^n, where w is in memory and is overwritten.
func.func @power(%z: !z, %w: memref<!z>, %n: index) -> !z {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %start = memref.load %w[] : memref<!z>
  %r = scf.for %i = %c0 to %n step %c1 iter_args(%p = %start) -> !z {
    %next = complex.mul %p, %z : !z
    scf.yield %next : !z
  }
  memref.store %z, %w[] : memref<!z>
  return %r : !z
}

func.func @main() -> i32 {
  %n = arith.constant 3 : index
  %zero = complex.constant [0.0, 0.0] : !z
  %i = complex.constant [0.0, 1.0] : !z
  %z = complex.constant [1.0, 2.0] : !z
  %two = complex.constant [2.0, 0.0] : !z
  %w = memref.alloca() : memref<!z>
  %dw = memref.alloca() : memref<!z>

  // The slopes are 3 w z^2 = -18 + 24i and z^3 = -11 - 2i. A gradient is the
  // seed times the conjugate of a slope.
  memref.store %two, %w[] : memref<!z>
  memref.store %zero, %dw[] : memref<!z>
  %dz = autodiff.diff reverse @power(%z, %w, %dw, %n, %i) [active, dup, const] -> [active]
      : (!z, memref<!z>, memref<!z>, index, !z) -> !z
  %in_z = complex.constant [24.0, -18.0] : !z
  call @expectBoth(%dz, %in_z) : (!z, !z) -> ()
  %gradient = memref.load %dw[] : memref<!z>
  %in_w = complex.constant [-2.0, -11.0] : !z
  call @expectBoth(%gradient, %in_w) : (!z, !z) -> ()

  memref.store %two, %w[] : memref<!z>
  memref.store %two, %dw[] : memref<!z>
  %dy = autodiff.diff forward @power(%z, %i, %w, %dw, %n) [dup, dup, const] -> [dup]
      : (!z, !z, memref<!z>, memref<!z>, index) -> !z
  %tangent = complex.constant [-46.0, -22.0] : !z
  call @expectBoth(%dy, %tangent) : (!z, !z) -> ()

  %status = arith.constant 0 : i32
  return %status : i32
}
