// RUN: enzyme-mlir-opt %s --split-input-file --allow-unregistered-dialect --verify-diagnostics=only-expected \
// RUN:   --autodiff-grad="func=f wrt=0" --autodiff-pipeline | FileCheck %s
// RUN: enzyme-mlir-opt %s --split-input-file --allow-unregistered-dialect --verify-diagnostics=only-expected \
// RUN:   --autodiff-grad="func=f wrt=0" --autodiff-pipeline="optimize=false plan-tape=false" | FileCheck %s

// Inactive ops run once, with their regions, types and attributes.
// CHECK-LABEL: func.func private @f.
// CHECK: "other.open"() {mode = #other.mode<fast>} : () -> !other.file
// CHECK: "other.region"
// CHECK: "other.inner"
// CHECK: "other.end"
// CHECK: "other.graph"
// CHECK: "other.jump"()[^bb1]
// CHECK: "other.close"
// CHECK-NOT: "other.open"
func.func @f(%x: f64, %c: f64) -> f64 {
  %file = "other.open"() {mode = #other.mode<fast>} : () -> !other.file
  %k = "other.region"(%file) ({
  ^bb0(%v: f64):
    %w = "other.inner"(%v, %c) : (f64, f64) -> f64
    "other.end"(%w) : (f64) -> ()
  }) : (!other.file) -> f64
  "other.graph"() ({
    "other.jump"()[^next] : () -> ()
  ^next:
    "other.end"() : () -> ()
  }, {}) : () -> ()
  %y = arith.mulf %x, %k : f64
  "other.close"(%file) : (!other.file) -> ()
  return %y : f64
}

// -----

// In a loop and in a callee, beside active memory.
// CHECK-LABEL: func.func private @looped.forward(
// CHECK: "other.random"
func.func private @looped(%m: memref<?xf64>, %n: index) -> f64 attributes {no_inline} {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %one = arith.constant 1.0 : f64
  %seed = "other.seed"() : () -> !other.state
  %y:2 = scf.for %i = %c0 to %n step %c1 iter_args(%p = %one, %state = %seed) -> (f64, !other.state) {
    %r:2 = "other.random"(%state) : (!other.state) -> (f64, !other.state)
    %x = memref.load %m[%i] : memref<?xf64>
    %next = math.fma %p, %x, %r#0 : f64
    scf.yield %next, %r#1 : f64, !other.state
  }
  return %y#0 : f64
}
func.func @f(%m: memref<?xf64>, %n: index) -> f64 {
  %y = call @looped(%m, %n) : (memref<?xf64>, index) -> f64
  return %y : f64
}

// -----

// An active value may go in, if nothing comes back.
// CHECK-LABEL: func.func private @f.
// CHECK: "other.log"
// CHECK: "other.watch"
func.func @f(%x: f64) -> f64 {
  %y = arith.mulf %x, %x : f64
  "other.log"(%y) : (f64) -> ()
  "other.watch"() ({
    "other.end"(%x) : (f64) -> ()
  }) : () -> ()
  return %y : f64
}

// -----

func.func @f(%x: f64) -> f64 {
  // expected-error @+1 {{'other.scale' is on an active path but has no derivative rule; use ops that have one, or implement DifferentiableOpInterface for it}}
  %y = "other.scale"(%x) : (f64) -> f64
  return %y : f64
}

// -----

func.func @f(%x: f64) -> f64 {
  // expected-error @+1 {{'other.region' is on an active path but has no derivative rule; use ops that have one, or implement DifferentiableOpInterface}}
  %y = "other.region"() ({
    %square = arith.mulf %x, %x : f64
    "other.end"(%square) : (f64) -> ()
  }) : () -> f64
  return %y : f64
}

// -----

func.func @f(%m: memref<f64>) -> f64 {
  // expected-error @+1 {{'other.region' is on an active path}}
  "other.region"() ({
    %zero = arith.constant 0.0 : f64
    memref.store %zero, %m[] : memref<f64>
    "other.end"() : () -> ()
  }) : () -> ()
  %y = memref.load %m[] : memref<f64>
  return %y : f64
}

// -----

// A value of an unknown type may hold floats.
func.func @f(%x: f64) -> f64 {
  // expected-error @+1 {{'other.wrap' is on an active path}}
  %box = "other.wrap"(%x) : (f64) -> !other.box
  // expected-error @+1 {{'other.unwrap' is on an active path}}
  %y = "other.unwrap"(%box) : (!other.box) -> f64
  return %y : f64
}

// -----

// So it does on its way through a branch, and between ops without side effects.
func.func @f(%x: f64, %c: i1, %other: !shape.value_shape) -> f64 {
  // expected-error @+1 {{'builtin.unrealized_conversion_cast' is on an active path}}
  %box = builtin.unrealized_conversion_cast %x : f64 to !shape.value_shape
  %chosen = scf.if %c -> !shape.value_shape {
    scf.yield %box : !shape.value_shape
  } else {
    scf.yield %other : !shape.value_shape
  }
  %y = builtin.unrealized_conversion_cast %chosen : !shape.value_shape to f64
  return %y : f64
}

// -----

// A registered dialect without rules is no different.
func.func @f(%x: f32) -> f32 {
  // expected-error @+1 {{'spirv.FMul' is on an active path but has no derivative rule; use ops that have one, or implement DifferentiableOpInterface}}
  %y = spirv.FMul %x, %x : f32
  return %y : f32
}
