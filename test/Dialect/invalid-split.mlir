// RUN: enzyme-mlir-opt %s --split-input-file --verify-diagnostics

func.func private @f(f64) -> f64
func.func @bad(%x: f64) {
  // expected-error @below {{must have the type '(f64) -> !llvm.ptr'}}
  %0 = autodiff.diff reverse @f(%x, %x) [active] -> [active] {split} : (f64, f64) -> f64
  return
}

// -----

func.func private @f(f64) -> f64
func.func @bad(%x: f64) {
  // expected-error @below {{result 0 is returned by value, so it has no shadow}}
  %0:2 = autodiff.diff reverse @f(%x) [active] -> [dup] {split} : (f64) -> (!llvm.ptr, f64)
  return
}

// -----

func.func private @f(f64)
func.func @bad(%x: f64) {
  // expected-error @below {{has no argument 1 for 'not_overwritten'}}
  %0 = autodiff.diff reverse @f(%x) [active] -> [] {split, not_overwritten = array<i32: 1>} : (f64) -> !llvm.ptr
  return
}

// -----

func.func private @f(f64)
func.func @bad(%x: f64) {
  // expected-error @below {{needs 'split' for 'not_overwritten' or 'signature'}}
  %0 = autodiff.diff reverse @f(%x) [active] -> [] {signature = 1} : (f64) -> f64
  return
}
