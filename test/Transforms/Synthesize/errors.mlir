// RUN: enzyme-mlir-opt %s --split-input-file --allow-unregistered-dialect \
// RUN:   --autodiff-synthesize --verify-diagnostics

func.func @g(%x: f64) -> f64 {
  // expected-error @below {{'other.op' is on an active path but has no derivative rule}}
  %0 = "other.op"(%x) : (f64) -> f64
  return %0 : f64
}
func.func @f(%x: f64) -> f64 {
  // expected-note @below {{reached through this call of 'g'}}
  %0 = call @g(%x) : (f64) -> f64
  return %0 : f64
}
func.func @request(%x: f64) {
  // expected-note @below {{the derivative of 'f' is requested here}}
  %0 = autodiff.diff reverse @f(%x, %x) [active] -> [active] : (f64, f64) -> f64
  return
}

// -----

// Ops without a rule are fine where they are inactive.
llvm.func @zeta(f64) -> f64 attributes {memory_effects = #llvm.memory_effects<
    other = none, argMem = none, inaccessibleMem = none, errnoMem = none, targetMem0 = none, targetMem1 = none>}
func.func @f(%x: f64) -> f64 {
  %two = arith.constant 2.0 : f64
  %unused = llvm.call @zeta(%x) : (f64) -> f64
  %factor = "other.op"(%two) : (f64) -> f64
  %y = arith.mulf %x, %factor : f64
  return %y : f64
}
func.func @request(%x: f64) {
  %0 = autodiff.diff reverse @f(%x, %x) [active] -> [active] : (f64, f64) -> f64
  return
}

// -----

// Unknown code may pass a value on through state of its own.
func.func private @put(f64)
func.func private @get() -> f64
func.func @f(%x: f64) -> f64 {
  // expected-error @below {{cannot differentiate this call of 'put'}}
  call @put(%x) : (f64) -> ()
  // expected-error @below {{cannot differentiate this call of 'get'}}
  %0 = call @get() : () -> f64
  return %0 : f64
}
func.func @request(%x: f64) {
  // expected-note @below {{the derivative of 'f' is requested here}}
  %0 = autodiff.diff reverse @f(%x, %x) [active] -> [active] : (f64, f64) -> f64
  return
}

// -----

func.func private @_Z6updatePd(!llvm.ptr)
func.func @f(%a: !llvm.ptr, %b: !llvm.ptr, %n: i64) {
  // expected-error @below {{this call of 'update(double*)': it has no body and no derivative rule}}
  call @_Z6updatePd(%a) : (!llvm.ptr) -> ()
  return
}
func.func @request(%p: !llvm.ptr, %n: i64) {
  // expected-note @below {{the derivative of 'f' is requested here}}
  autodiff.diff reverse @f(%p, %p, %p, %p, %n) [dup, dup, const] -> []
      : (!llvm.ptr, !llvm.ptr, !llvm.ptr, !llvm.ptr, i64) -> ()
  return
}

// -----

func.func @f(%x: f64) -> f64 {
  %step = arith.constant 4503599627370496 : i64
  %0 = arith.bitcast %x : f64 to i64
  // expected-error @below {{integer operations on the bits of an active float}}
  %1 = arith.addi %0, %step : i64
  %2 = arith.bitcast %1 : i64 to f64
  return %2 : f64
}
func.func @request(%x: f64) {
  // expected-note @below {{the derivative of 'f' is requested here}}
  %0 = autodiff.diff reverse @f(%x, %x) [active] -> [active] : (f64, f64) -> f64
  return
}

// -----

func.func @f(%to: !llvm.ptr, %from: !llvm.ptr, %n: i64) {
  // expected-error @below {{cannot tell which of the bytes copied here are floats}}
  "llvm.intr.memcpy"(%to, %from, %n) <{isVolatile = false}> : (!llvm.ptr, !llvm.ptr, i64) -> ()
  return
}
func.func @request(%p: !llvm.ptr, %n: i64) {
  // expected-note @below {{the derivative of 'f' is requested here}}
  autodiff.diff reverse @f(%p, %p, %p, %p, %n) [dup, dup, const] -> []
      : (!llvm.ptr, !llvm.ptr, !llvm.ptr, !llvm.ptr, i64) -> ()
  return
}

// -----

func.func @f(%to: !llvm.ptr, %from: !llvm.ptr, %n: i64) {
  %0 = llvm.load %from : !llvm.ptr -> i64
  // expected-error @below {{cannot tell which floats this integer access moves}}
  llvm.store %0, %to : i64, !llvm.ptr
  return
}
func.func @request(%p: !llvm.ptr, %n: i64) {
  // expected-note @below {{the derivative of 'f' is requested here}}
  autodiff.diff reverse @f(%p, %p, %p, %p, %n) [dup, dup, const] -> []
      : (!llvm.ptr, !llvm.ptr, !llvm.ptr, !llvm.ptr, i64) -> ()
  return
}

// -----

func.func @f(%x: f64, %scratch: memref<f64>) -> f64 {
  // expected-warning @below {{stored in the constant argument 1 and may be read back without its derivative}}
  memref.store %x, %scratch[] : memref<f64>
  %0 = memref.load %scratch[] : memref<f64>
  return %0 : f64
}
func.func @request(%x: f64, %m: memref<f64>) {
  // expected-note @below {{the derivative of 'f' is requested here}}
  %0 = autodiff.diff reverse @f(%x, %m, %x) [active, const] -> [active] : (f64, memref<f64>, f64) -> f64
  return
}

// -----

func.func private @f(f64) -> f64
func.func @request(%x: f64) {
  // expected-error @below {{cannot differentiate 'f': it has no body}}
  %0 = autodiff.diff reverse @f(%x, %x) [active] -> [active] : (f64, f64) -> f64
  return
}

// -----

func.func @f(%x: f64) -> f64 {
  // expected-error @below {{this request is part of the function that it differentiates}}
  %0 = autodiff.diff reverse @f(%x, %x) [active] -> [active] : (f64, f64) -> f64
  return %0 : f64
}

// -----

// Another element of constant memory does not hold the active value.
func.func @f(%x: f64, %m: memref<2xf64>) -> f64 {
  %first = arith.constant 0 : index
  %second = arith.constant 1 : index
  memref.store %x, %m[%first] : memref<2xf64>
  %0 = memref.load %m[%second] : memref<2xf64>
  %1 = arith.mulf %0, %x : f64
  return %1 : f64
}
func.func @request(%x: f64, %m: memref<2xf64>) {
  %0 = autodiff.diff reverse @f(%x, %m, %x) [active, const] -> [active] : (f64, memref<2xf64>, f64) -> f64
  return
}
