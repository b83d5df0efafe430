// RUN: enzyme-mlir-opt %s --split-input-file --verify-diagnostics

func.func @bad(%x: f64) {
  // expected-error @below {{refers to @missing, which is not a function}}
  %0 = autodiff.diff reverse @missing(%x) [active] -> [] : (f64) -> f64
  return
}

// -----

func.func private @f(f64, !llvm.ptr) -> f64
func.func @bad(%x: f64) {
  // expected-error @below {{needs one activity for each of the 2 arguments and 1 results}}
  autodiff.diff reverse @f(%x) [const] -> [const] : (f64) -> ()
  return
}

// -----

func.func private @f(f64, !llvm.ptr) -> f64
func.func @bad(%x: f64, %p: !llvm.ptr) {
  // expected-error @below {{expected const, active, dup or dupnoneed}}
  autodiff.diff reverse @f(%x, %p) [out, const] -> [const] : (f64, !llvm.ptr) -> ()
  return
}

// -----

func.func private @f(f64, !llvm.ptr) -> f64
func.func @bad(%x: f64, %p: !llvm.ptr) {
  // expected-error @below {{cannot use 'active' in forward mode}}
  autodiff.diff forward @f(%x, %p) [active, const] -> [const] : (f64, !llvm.ptr) -> ()
  return
}

// -----

func.func private @f(f64, !llvm.ptr) -> f64
func.func @bad(%x: f64, %p: !llvm.ptr) {
  // expected-error @below {{result 0 must be 'const' or 'active' in reverse mode}}
  autodiff.diff reverse @f(%x, %p) [const, const] -> [dup] : (f64, !llvm.ptr) -> ()
  return
}

// -----

func.func private @f(f64, !llvm.ptr) -> f64
func.func @bad(%x: f64, %p: !llvm.ptr) {
  // expected-error @below {{argument 1 holds a pointer, so it cannot be 'active'}}
  autodiff.diff reverse @f(%x, %p) [const, active] -> [const] : (f64, !llvm.ptr) -> ()
  return
}

// -----

func.func private @f(f64, !llvm.ptr) -> f64
func.func @bad(%x: f64, %p: !llvm.ptr) {
  // expected-error @below {{argument 0 is passed by value}}
  autodiff.diff reverse @f(%x, %x, %p) [dup, const] -> [const] : (f64, f64, !llvm.ptr) -> ()
  return
}

// -----

func.func private @f(f64, !llvm.ptr) -> f64
func.func @bad(%x: f64, %p: !llvm.ptr) {
  // expected-error @below {{must have the type '(f64, !llvm.ptr, f64) -> f64'}}
  %0 = autodiff.diff reverse @f(%x, %p) [active, const] -> [active] : (f64, !llvm.ptr) -> f64
  return
}

// -----

func.func @bad(%p: !llvm.ptr) {
  // expected-error @below {{must name a float, integer or pointer type}}
  autodiff.type_hint %p holds vector<2xf32> : !llvm.ptr
  return
}

// -----

func.func @bad(%x: f64, %m: memref<4xf64>) {
  // expected-error @below {{needs 1 indices}}
  autodiff.accumulate %x, %m[] : f64, memref<4xf64>
  return
}

// -----

func.func @bad(%m: memref<4xf64>, %i: index) {
  // expected-error @below {{cannot access 'f32' in this memory}}
  %0 = autodiff.shadow_load %m[%i] : memref<4xf64> -> f32
  return
}

// -----

func.func @bad(%x: f64, %p: !llvm.ptr) {
  // expected-error @below {{needs an alignment that is a power of two}}
  autodiff.shadow_store %x, %p[] {alignment = 3} : f64, !llvm.ptr
  return
}

// -----

func.func @bad(%p: !llvm.ptr, %n: i64) {
  // expected-error @below {{needs a float or a vector of floats}}
  autodiff.accumulate %n, %p[] : i64, !llvm.ptr
  return
}

// -----

func.func @bad(%x: f64, %a: !autodiff.arena) {
  %t = autodiff.pack %a(%x) : (f64)
  // expected-error @below {{must read the types that were packed}}
  %0 = autodiff.unpack %t : (f32)
  return
}

// -----

func.func @bad(%n: i64, %a: !autodiff.arena) {
  %t = autodiff.tape_new %a[%n] of [f64]
  // expected-error @below {{cannot read the tape of a counted loop}}
  %0 = autodiff.unpack %t : (f64)
  return
}

// -----

func.func @bad(%a: !autodiff.arena) {
  // expected-error @below {{needs at least one size}}
  %t = autodiff.tape_new %a[] of [f64]
  return
}

// -----

func.func @bad(%x: f64, %n: i64, %a: !autodiff.arena) {
  %t = autodiff.tape_new %a[%n] of [f32]
  // expected-error @below {{must use the tape's fields [f32]}}
  autodiff.tape_write %t[%n of %n](%x) : (f64)
  return
}

// -----

func.func @bad(%n: i64, %a: !autodiff.arena) {
  %t = autodiff.tape_new %a[%n, %n] of [f64]
  // expected-error @below {{needs a tape with 1 sizes}}
  %0 = autodiff.tape_read %t[%n of %n] : (f64)
  return
}

// -----

func.func @bad(%x: f64, %n: i64, %a: !autodiff.arena) {
  %t = autodiff.pack %a(%x) : (f64)
  // expected-error @below {{cannot index a single record}}
  %0 = autodiff.tape_slice %t[%n] to [%n] of [f64]
  return
}
