// Sweeps that no longer look as synthesis left them are left alone.
// RUN: enzyme-mlir-opt %s --split-input-file --autodiff-plan-tape --autodiff-combine | FileCheck %s

// The reader expects a field that is not saved.
// CHECK-LABEL: @short.forward
// CHECK: autodiff.pack {{.*}}site = 0
func.func @short.forward(%x: f64, %arena: !autodiff.arena) -> !autodiff.tape
    attributes {autodiff.reverse = @short.reverse} {
  %tape = autodiff.pack %arena(%x) {site = 0} : (f64)
  return %tape : !autodiff.tape
}
func.func @short.reverse(%tape: !autodiff.tape) -> f64 {
  %x, %y = autodiff.unpack %tape {site = 0} : (f64, f64)
  return %y : f64
}

// -----

// A sweep has a second caller.
// CHECK-LABEL: func.func @shared.forward
func.func @shared.forward(%x: f64, %arena: !autodiff.arena) -> f64 attributes {autodiff.combined} {
  return %x : f64
}
func.func @gradient(%x: f64) -> f64 attributes {autodiff.derivative_of = "shared"} {
  %arena = autodiff.arena_new
  %y = call @shared.forward(%x, %arena) : (f64, !autodiff.arena) -> f64
  return %y : f64
}
func.func @other(%x: f64, %arena: !autodiff.arena) -> f64 {
  %y = call @shared.forward(%x, %arena) : (f64, !autodiff.arena) -> f64
  return %y : f64
}
