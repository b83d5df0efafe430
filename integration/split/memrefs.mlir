// Split mode from MLIR.
// RUN: %check-mlir %s

func.func private @expect(f64, f64)

func.func private @last(%v: memref<?xf64>) -> f64 attributes {no_inline} {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %n = memref.dim %v, %c0 : memref<?xf64>
  %i = arith.subi %n, %c1 : index
  %e = memref.load %v[%i] : memref<?xf64>
  %square = arith.mulf %e, %e : f64
  return %square : f64
}

// k v[n-1]^2, and a new memref that holds k^2.
func.func @f(%k: f64, %v: memref<2xf64>) -> (f64, memref<f64>) {
  %any = memref.cast %v : memref<2xf64> to memref<?xf64>
  %square = call @last(%any) : (memref<?xf64>) -> f64
  %y = arith.mulf %k, %square : f64
  %out = memref.alloc() : memref<f64>
  %kk = arith.mulf %k, %k : f64
  memref.store %kk, %out[] : memref<f64>
  return %y, %out : f64, memref<f64>
}

func.func @sweep(%tape: !llvm.ptr, %seed: f64) -> (f64, f64) {
  %c1 = arith.constant 1 : index
  %zero = arith.constant 0.0 : f64
  %dv = memref.alloca() : memref<2xf64>
  memref.store %zero, %dv[%c1] : memref<2xf64>
  %dk = autodiff.sweep %tape(%dv, %seed) {keep} : (memref<2xf64>, f64) -> f64
  %de = memref.load %dv[%c1] : memref<2xf64>
  return %dk, %de : f64, f64
}

func.func @main() -> i32 {
  %c1 = arith.constant 1 : index
  %one = arith.constant 1.0 : f64
  %two = arith.constant 2.0 : f64
  %three = arith.constant 3.0 : f64
  %v = memref.alloc() : memref<2xf64>
  memref.store %three, %v[%c1] : memref<2xf64>
  %tape, %y, %out, %dout = autodiff.diff reverse @f(%two, %v, %v)
      [active, dup] -> [active, dup] {split, with_primal}
      : (f64, memref<2xf64>, memref<2xf64>) -> (!llvm.ptr, f64, memref<f64>, memref<f64>)
  memref.store %one, %v[%c1] : memref<2xf64>
  %18 = arith.constant 18.0 : f64
  call @expect(%y, %18) : (f64, f64) -> ()

  memref.store %one, %dout[] : memref<f64>
  %first:2 = call @sweep(%tape, %one) : (!llvm.ptr, f64) -> (f64, f64)
  %12 = arith.constant 12.0 : f64
  %13 = arith.constant 13.0 : f64
  call @expect(%first#0, %13) : (f64, f64) -> ()
  call @expect(%first#1, %12) : (f64, f64) -> ()

  %second:2 = call @sweep(%tape, %two) : (!llvm.ptr, f64) -> (f64, f64)
  %24 = arith.constant 24.0 : f64
  call @expect(%second#0, %18) : (f64, f64) -> ()
  call @expect(%second#1, %24) : (f64, f64) -> ()
  autodiff.release %tape
  %status = arith.constant 0 : i32
  return %status : i32
}
