// RUN: enzyme-mlir-opt %s --canonicalize --cse | FileCheck %s

// CHECK-LABEL: @record_in_sight
// CHECK-NEXT: return %arg0
func.func @record_in_sight(%x: f64) -> f64 {
  %arena = autodiff.arena_new
  %tape = autodiff.pack %arena(%x) : (f64)
  %y = autodiff.unpack %tape : (f64)
  autodiff.arena_free %arena
  return %y : f64
}

// CHECK-LABEL: @own_shadow
// CHECK-NEXT: %[[NO:.*]] = arith.constant false
// CHECK-NEXT: return %[[NO]]
func.func @own_shadow(%p: !llvm.ptr) -> i1 {
  %0 = autodiff.has_shadow %p, %p : !llvm.ptr
  return %0 : i1
}

// CHECK-LABEL: @accumulate_zero
// CHECK-NEXT: autodiff.accumulate %arg1
// CHECK-NEXT: return
func.func @accumulate_zero(%p: !llvm.ptr, %x: f64) {
  %zero = arith.constant 0.0 : f64
  autodiff.accumulate %zero, %p[] : f64, !llvm.ptr
  autodiff.accumulate %x, %p[] : f64, !llvm.ptr
  return
}

// An accumulation keeps two loads apart, and an unused load goes.
// CHECK-LABEL: @effects
// CHECK-NEXT: autodiff.shadow_load
// CHECK-NEXT: autodiff.accumulate
// CHECK-NEXT: autodiff.shadow_load
// CHECK-NEXT: return
func.func @effects(%p: !llvm.ptr) -> f64 {
  %a = autodiff.shadow_load %p[] : !llvm.ptr -> f64
  autodiff.accumulate %a, %p[] : f64, !llvm.ptr
  %b = autodiff.shadow_load %p[] : !llvm.ptr -> f64
  %unused = autodiff.shadow_load %p[] : !llvm.ptr -> f32
  return %b : f64
}
