// RUN: enzyme-mlir-opt %s --autodiff-synthesize | enzyme-mlir-opt | FileCheck %s

func.func @f(%x: f64, %c: f64) -> f64 {
  %0 = math.sin %c : f64
  %1 = arith.mulf %x, %0 : f64
  return %1 : f64
}

// CHECK-LABEL: @requests
// CHECK-NEXT: call @f.gradient(
// CHECK-NEXT: call @f.derivative(
func.func @requests(%x: f64) {
  %0 = autodiff.diff reverse @f(%x, %x, %x) [active, const] -> [active] : (f64, f64, f64) -> f64
  %1 = autodiff.diff forward @f(%x, %x, %x) [dup, const] -> [dup] : (f64, f64, f64) -> f64
  return
}

// CHECK-LABEL: func.func private @f.gradient
// CHECK: %[[ARENA:.*]] = autodiff.arena_new
// CHECK: %[[OUT:.*]]:2 = call @f.forward(%arg0, %arg1, %[[ARENA]])
// CHECK: call @f.reverse(%arg2, %true, %[[OUT]]#1)
// CHECK: autodiff.arena_free %[[ARENA]]

// Only the factor of the active operand is saved.
// CHECK-LABEL: func.func private @f.forward
// CHECK: %[[SIN:.*]] = math.sin
// CHECK: autodiff.pack %arg2(%[[SIN]])

// CHECK-LABEL: func.func private @f.reverse
// CHECK: %[[SAVED:.*]] = autodiff.unpack %arg2
// CHECK: arith.mulf %arg0, %[[SAVED]]
// CHECK-NOT: math.cos

// CHECK-LABEL: func.func private @f.tangent
// CHECK-NOT: {{autodiff.pack|math.cos}}
