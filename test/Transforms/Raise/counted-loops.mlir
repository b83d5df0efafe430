// RUN: enzyme-mlir-opt %s --autodiff-raise=all --split-input-file | FileCheck %s

// The guard becomes part of the count, and only the sum is carried.
// CHECK-LABEL: @rotated
// CHECK-SAME: (%[[P:.*]]: !llvm.ptr, %[[N:.*]]: i64)
// CHECK-NOT: scf.if
// CHECK: %[[GUARD:.*]] = llvm.icmp "sgt" %[[N]]
// CHECK: %[[COUNT:.*]] = arith.select %[[GUARD]], %[[N]], %c0_i64
// CHECK: %[[SUM:.*]] = scf.for %[[I:.*]] = %c0_i64 to %[[COUNT]] step %c1_i64 iter_args({{[^,]*}}) -> (f64)
// CHECK-NEXT: llvm.getelementptr inbounds %[[P]][%[[I]]]
// CHECK: llvm.return %[[SUM]]
llvm.func @rotated(%p: !llvm.ptr, %n: i64) -> f64 {
  %c0 = llvm.mlir.constant(0 : i64) : i64
  %c1 = llvm.mlir.constant(1 : i64) : i64
  %zero = llvm.mlir.constant(0.0 : f64) : f64
  %guard = llvm.icmp "sgt" %n, %c0 : i64
  llvm.cond_br %guard, ^loop(%c0, %p, %zero : i64, !llvm.ptr, f64), ^exit(%zero : f64)
^loop(%i: i64, %at: !llvm.ptr, %sum: f64):
  %x = llvm.load %at : !llvm.ptr -> f64
  %more = llvm.fadd %sum, %x : f64
  %further = llvm.getelementptr inbounds %at[1] : (!llvm.ptr) -> !llvm.ptr, f64
  %next = llvm.add %i, %c1 overflow<nsw> : i64
  %done = llvm.icmp "eq" %next, %n : i64
  llvm.cond_br %done, ^exit(%more : f64), ^loop(%next, %further, %more : i64, !llvm.ptr, f64)
^exit(%result: f64):
  llvm.return %result : f64
}

// -----

// A division under the guard keeps the guard.
// CHECK-LABEL: @guarded_division
// CHECK: scf.if
// CHECK-NEXT: arith.divf
// CHECK: scf.for
func.func @guarded_division(%x: f64, %y: f64, %n: i32) -> f64 {
  %c0 = arith.constant 0 : i32
  %c1 = arith.constant 1 : i32
  %guard = arith.cmpi sgt, %n, %c0 : i32
  cf.cond_br %guard, ^enter, ^exit(%x : f64)
^enter:
  %ratio = arith.divf %x, %y : f64
  cf.br ^loop(%n, %x : i32, f64)
^loop(%i: i32, %power: f64):
  %more = arith.mulf %power, %ratio : f64
  %next = arith.subi %i, %c1 : i32
  %again = arith.cmpi ne, %next, %c0 : i32
  cf.cond_br %again, ^loop(%next, %more : i32, f64), ^exit(%more : f64)
^exit(%result: f64):
  return %result : f64
}

// -----

// The counter's final value is computed, not carried.
// CHECK-LABEL: @top_tested
// CHECK: scf.for {{.*}} step %c1_i64 : i64 {
// CHECK: memref.store
// CHECK: }
// CHECK: %[[LAST:.*]] = arith.index_cast
// CHECK: return %[[LAST]]
func.func @top_tested(%m: memref<?xf64>, %x: f64, %from: index, %to: index) -> index {
  %c1 = arith.constant 1 : index
  %last = scf.while (%i = %from) : (index) -> index {
    %inside = arith.cmpi slt, %i, %to : index
    scf.condition(%inside) %i : index
  } do {
  ^body(%i: index):
    memref.store %x, %m[%i] : memref<?xf64>
    %next = arith.addi %i, %c1 : index
    scf.yield %next : index
  }
  return %last : index
}

// -----

// Without a flag, the counter may step over the bound and wrap.
// CHECK-LABEL: @may_wrap
// CHECK: scf.while
// CHECK-LABEL: @cannot_wrap
// CHECK-NOT: scf.while
// CHECK: scf.for
func.func private @use(i32)
func.func @may_wrap(%from: i32, %to: i32) {
  %c3 = arith.constant 3 : i32
  cf.br ^loop(%from : i32)
^loop(%i: i32):
  call @use(%i) : (i32) -> ()
  %next = arith.addi %i, %c3 overflow<nuw> : i32
  %again = arith.cmpi slt, %next, %to : i32
  cf.cond_br %again, ^loop(%next : i32), ^exit
^exit:
  return
}
func.func @cannot_wrap(%from: i32, %to: i32) {
  %c3 = arith.constant 3 : i32
  cf.br ^loop(%from : i32)
^loop(%i: i32):
  call @use(%i) : (i32) -> ()
  %next = arith.addi %i, %c3 overflow<nsw> : i32
  %again = arith.cmpi slt, %next, %to : i32
  cf.cond_br %again, ^loop(%next : i32), ^exit
^exit:
  return
}

// -----

// CHECK-LABEL: @asserting
// CHECK: scf.for
// CHECK: scf.if
// CHECK-NEXT: llvm.call @abort
// CHECK-NEXT: }
// CHECK-NEXT: llvm.call @use
llvm.func @abort()
llvm.func @use(i64)
llvm.func @asserting(%n: i64, %bad: i64) {
  %c1 = llvm.mlir.constant(1 : i64) : i64
  llvm.br ^loop(%c1 : i64)
^loop(%i: i64):
  %fails = llvm.icmp "eq" %i, %bad : i64
  llvm.cond_br %fails, ^abort, ^latch
^abort:
  llvm.call @abort() : () -> ()
  llvm.unreachable
^latch:
  llvm.call @use(%i) : (i64) -> ()
  %next = llvm.add %i, %c1 : i64
  %again = llvm.icmp "ult" %i, %n : i64
  llvm.cond_br %again, ^loop(%next : i64), ^exit
^exit:
  llvm.return
}
