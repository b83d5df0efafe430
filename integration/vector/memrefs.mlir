// RUN: %check-mlir %s

func.func private @expect(f64, f64)

// Returns a * x[0]^2, and leaves a * x[0] in x.
func.func @scale(%a: f64, %x: memref<f64>) -> f64 {
  %old = memref.load %x[] : memref<f64>
  %new = arith.mulf %a, %old : f64
  memref.store %new, %x[] : memref<f64>
  %result = arith.mulf %new, %old : f64
  return %result : f64
}

func.func @cell(%value: f64) -> memref<f64> {
  %cell = memref.alloc() : memref<f64>
  memref.store %value, %cell[] : memref<f64>
  return %cell : memref<f64>
}

func.func @expectCell(%cell: memref<f64>, %expected: f64) {
  %actual = memref.load %cell[] : memref<f64>
  call @expect(%actual, %expected) : (f64, f64) -> ()
  memref.dealloc %cell : memref<f64>
  return
}

func.func @main() -> i32 {
  %c0 = arith.constant 0.0 : f64
  %c1 = arith.constant 1.0 : f64
  %c2 = arith.constant 2.0 : f64
  %c3 = arith.constant 3.0 : f64
  %c6 = arith.constant 6.0 : f64
  %c9 = arith.constant 9.0 : f64
  %c12 = arith.constant 12.0 : f64

  %x = call @cell(%c3) : (f64) -> memref<f64>
  %first = call @cell(%c0) : (f64) -> memref<f64>
  %second = call @cell(%c1) : (f64) -> memref<f64>
  %da:2 = autodiff.diff reverse @scale(%c2, %x, %first, %second, %c1, %c0)
      [active, dup] -> [active] {width = 2 : i32}
      : (f64, memref<f64>, memref<f64>, memref<f64>, f64, f64) -> (f64, f64)
  call @expect(%da#0, %c9) : (f64, f64) -> ()
  call @expect(%da#1, %c3) : (f64, f64) -> ()
  call @expectCell(%x, %c6) : (memref<f64>, f64) -> ()
  call @expectCell(%first, %c12) : (memref<f64>, f64) -> ()
  call @expectCell(%second, %c2) : (memref<f64>, f64) -> ()

  %y = call @cell(%c3) : (f64) -> memref<f64>
  %alongA = call @cell(%c0) : (f64) -> memref<f64>
  %alongY = call @cell(%c1) : (f64) -> memref<f64>
  %t:2 = autodiff.diff forward @scale(%c2, %c1, %c0, %y, %alongA, %alongY)
      [dup, dup] -> [dup] {width = 2 : i32}
      : (f64, f64, f64, memref<f64>, memref<f64>, memref<f64>) -> (f64, f64)
  call @expect(%t#0, %c9) : (f64, f64) -> ()
  call @expect(%t#1, %c12) : (f64, f64) -> ()
  call @expectCell(%y, %c6) : (memref<f64>, f64) -> ()
  call @expectCell(%alongA, %c3) : (memref<f64>, f64) -> ()
  call @expectCell(%alongY, %c2) : (memref<f64>, f64) -> ()
  %status = arith.constant 0 : i32
  return %status : i32
}
