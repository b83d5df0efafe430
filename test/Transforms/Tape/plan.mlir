// RUN: enzyme-mlir-opt %s --split-input-file --autodiff-grad="func=f wrt=0" \
// RUN:   --autodiff-synthesize --autodiff-plan-tape --autodiff-combine | FileCheck %s

// Unchanged inputs are loaded again, and the primal sum is not needed.
// CHECK-LABEL: func.func private @f.gradient
// CHECK-NOT: autodiff.{{arena|tape|pack}}
// CHECK: scf.for
// CHECK: memref.load
// CHECK: autodiff.accumulate
// CHECK-NOT: {{scf.for|autodiff.arena}}
// CHECK: return
func.func @f(%x: memref<?xf64>, %n: index) -> f64 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %zero = arith.constant 0.0 : f64
  %sum = scf.for %i = %c0 to %n step %c1 iter_args(%s = %zero) -> f64 {
    %v = memref.load %x[%i] : memref<?xf64>
    %square = arith.mulf %v, %v : f64
    %next = arith.addf %s, %square : f64
    scf.yield %next : f64
  }
  return %sum : f64
}

// -----

// Only the costly result is kept, in one buffer for the whole nest.
// CHECK-LABEL: func.func private @f.gradient
// CHECK: %[[ALL:.*]] = autodiff.tape_new %{{.*}}[%{{.*}}, %{{.*}}] of [f64]
// CHECK: scf.for
// CHECK: autodiff.tape_slice %[[ALL]]
// CHECK: scf.for
// CHECK: %[[EXP:.*]] = math.exp
// CHECK: autodiff.tape_write {{.*}}(%[[EXP]]) : (f64)
// CHECK-NOT: {{autodiff.tape_write|autodiff.tape_new|math.exp}}
// CHECK: autodiff.tape_slice %[[ALL]]
// CHECK: autodiff.tape_read
// CHECK-NOT: math.exp
// CHECK: return
func.func @f(%x: memref<?x?xf64>, %n: index, %m: index) -> f64 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %zero = arith.constant 0.0 : f64
  %sum = scf.for %i = %c0 to %n step %c1 iter_args(%s = %zero) -> f64 {
    %row = scf.for %j = %c0 to %m step %c1 iter_args(%r = %s) -> f64 {
      %v = memref.load %x[%i, %j] : memref<?x?xf64>
      %e = math.exp %v : f64
      %p = arith.mulf %e, %v : f64
      %next = arith.addf %r, %p : f64
      scf.yield %next : f64
    }
    scf.yield %row : f64
  }
  return %sum : f64
}

// -----

// The cut saves the one carried value, not the three made from it. A branch
// adds its condition, and no allocation.
// CHECK-LABEL: func.func private @f.gradient
// CHECK: autodiff.tape_new {{.*}} of [{{f64, i1|i1, f64}}]
// CHECK-NOT: autodiff.pack
// CHECK: return
func.func @f(%x: f64) -> f64 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %n = arith.constant 12 : index
  %one = arith.constant 1.0 : f64
  %y = scf.for %i = %c0 to %n step %c1 iter_args(%s = %x) -> f64 {
    %small = arith.cmpf olt, %s, %one : f64
    %next = scf.if %small -> f64 {
      %a = arith.addf %s, %one : f64
      %b = arith.subf %s, %one : f64
      %ab = arith.mulf %a, %b : f64
      %abs = arith.mulf %ab, %s : f64
      scf.yield %abs : f64
    } else {
      scf.yield %s : f64
    }
    scf.yield %next : f64
  }
  return %y : f64
}

// -----

// An uncounted loop that is linear in its input needs only its count.
// CHECK-LABEL: func.func private @f.gradient
// CHECK-NOT: autodiff.{{arena|tape|pack}}
// CHECK: scf.while
// CHECK-NOT: autodiff.{{arena|tape|pack}}
// CHECK: return
func.func @f(%x: f64) -> f64 {
  %half = arith.constant 0.5 : f64
  %y = scf.while (%s = %x) : (f64) -> f64 {
    %more = arith.cmpf ogt, %s, %half : f64
    scf.condition(%more) %s : f64
  } do {
  ^bb0(%s: f64):
    %next = arith.mulf %s, %half : f64
    scf.yield %next : f64
  }
  return %y : f64
}
