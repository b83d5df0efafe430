// RUN: enzyme-mlir-opt %s --autodiff-synthesize=remarks=true --autodiff-plan-tape --autodiff-combine \
// RUN:   --autodiff-fuse-loops --autodiff-report-tape --verify-diagnostics | FileCheck %s

// One loop is left around the two inner ones, and its tape holds at most one row.
// CHECK-LABEL: func.func private @pairs.gradient
// CHECK: %[[ROWS:.*]] = arith.minsi
// CHECK: autodiff.tape_new %{{.*}}[%[[ROWS]], %{{.*}}] of [f64]
// CHECK: scf.for
// CHECK: scf.for
// CHECK: autodiff.tape_write
// CHECK: scf.for
// CHECK: autodiff.tape_read
// CHECK-NOT: scf.for
// CHECK: return
func.func @pairs(%x: memref<?xf64>, %n: index) -> f64 {
  %first = arith.constant 0 : index
  %one = arith.constant 1 : index
  %zero = arith.constant 0.0 : f64
  // expected-remark @below {{loop fused with its reverse}}
  %total = scf.for %i = %first to %n step %one iter_args(%outer = %zero) -> f64 {
    %row = scf.for %j = %first to %n step %one iter_args(%sum = %outer) -> f64 {
      %a = memref.load %x[%i] : memref<?xf64>
      %b = memref.load %x[%j] : memref<?xf64>
      %product = arith.mulf %a, %b : f64
      // expected-remark @below {{taped 8 bytes per iteration of the loop at line 21: cheaper to save than to compute again}}
      %term = math.exp %product : f64
      %next = arith.addf %sum, %term : f64
      scf.yield %next : f64
    }
    scf.yield %row : f64
  }
  return %total : f64
}

func.func @request(%x: memref<?xf64>, %dx: memref<?xf64>, %n: index, %seed: f64) {
  autodiff.diff reverse @pairs(%x, %dx, %n, %seed) [dup, const] -> [active]
      : (memref<?xf64>, memref<?xf64>, index, f64) -> ()
  return
}
