// RUN: enzyme-mlir-opt %s --autodiff-licm=all | FileCheck %s

func.func private @unknown()
func.func private @keep(memref<?xf64>)

func.func @mag(%x: memref<?xf64>, %n: index) -> f64 attributes {no_inline} {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %zero = arith.constant 0.0 : f64
  %sum = scf.for %i = %c0 to %n step %c1 iter_args(%partial = %zero) -> f64 {
    %item = memref.load %x[%i] : memref<?xf64>
    %square = arith.mulf %item, %item : f64
    %more = arith.addf %partial, %square : f64
    scf.yield %more : f64
  }
  %root = math.sqrt %sum : f64
  return %root : f64
}

// A read-only call leaves the loop, under a guard.
// CHECK-LABEL: @normalize
// CHECK: %[[TRIP:.*]] = arith.cmpi slt, %c0, %arg2
// CHECK: scf.if %[[TRIP]]
// CHECK-NEXT: call @mag
// CHECK: scf.for
// CHECK-NOT: call
func.func @normalize(%out: memref<?xf64> {llvm.noalias}, %in: memref<?xf64> {llvm.noalias}, %n: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  scf.for %i = %c0 to %n step %c1 {
    %length = func.call @mag(%in, %n) : (memref<?xf64>, index) -> f64
    %x = memref.load %in[%i] : memref<?xf64>
    %unit = arith.divf %x, %length : f64
    memref.store %unit, %out[%i] : memref<?xf64>
  }
  return
}

// Without noalias the store may change its result.
// CHECK-LABEL: @may_overlap
// CHECK: scf.for
// CHECK-NEXT: call @mag
func.func @may_overlap(%out: memref<?xf64>, %in: memref<?xf64>, %n: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  scf.for %i = %c0 to %n step %c1 {
    %length = func.call @mag(%in, %n) : (memref<?xf64>, index) -> f64
    %x = memref.load %in[%i] : memref<?xf64>
    %unit = arith.divf %x, %length : f64
    memref.store %unit, %out[%i] : memref<?xf64>
  }
  return
}

// A view is the memory that it views.
// CHECK-LABEL: @view
// CHECK: scf.for
// CHECK-NEXT: call @mag
func.func @view(%out: memref<?xf64> {llvm.noalias}, %n: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %in = memref.subview %out[0][%n][1] : memref<?xf64> to memref<?xf64>
  scf.for %i = %c0 to %n step %c1 {
    %length = func.call @mag(%in, %n) : (memref<?xf64>, index) -> f64
    %x = memref.load %in[%i] : memref<?xf64>
    %unit = arith.divf %x, %length : f64
    memref.store %unit, %out[%i] : memref<?xf64>
  }
  return
}

// So may be a choice between two memories.
// CHECK-LABEL: @chosen
// CHECK: scf.for
// CHECK-NEXT: memref.load
func.func @chosen(%a: memref<?xf64> {llvm.noalias}, %in: memref<?xf64> {llvm.noalias}, %c: i1, %n: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %out = arith.select %c, %a, %in : memref<?xf64>
  scf.for %i = %c0 to %n step %c1 {
    %x = memref.load %in[%c0] : memref<?xf64>
    memref.store %x, %out[%i] : memref<?xf64>
  }
  return
}

// The call may abort for the very reason that the load would fail.
// CHECK-LABEL: @after_exit
// CHECK: scf.for
// CHECK-NEXT: call @unknown
// CHECK-NEXT: memref.load
func.func @after_exit(%out: memref<?xf64> {llvm.noalias}, %in: memref<?xf64> {llvm.noalias}, %n: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  scf.for %i = %c0 to %n step %c1 {
    func.call @unknown() : () -> ()
    %x = memref.load %in[%c0] : memref<?xf64>
    memref.store %x, %out[%i] : memref<?xf64>
  }
  return
}

// An unknown function cannot reach memory that was never handed out.
// CHECK-LABEL: @private
// CHECK: memref.load
// CHECK: scf.for
func.func @private(%out: memref<?xf64>, %in: memref<?xf64> {llvm.noalias}, %n: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  scf.for %i = %c0 to %n step %c1 {
    %x = memref.load %in[%c0] : memref<?xf64>
    memref.store %x, %out[%i] : memref<?xf64>
    func.call @unknown() : () -> ()
  }
  return
}

// It can reach memory that was.
// CHECK-LABEL: @escaped
// CHECK: scf.for
// CHECK-NEXT: memref.load
func.func @escaped(%out: memref<?xf64>, %n: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %in = memref.alloc(%n) : memref<?xf64>
  call @keep(%in) : (memref<?xf64>) -> ()
  scf.for %i = %c0 to %n step %c1 {
    %x = memref.load %in[%c0] : memref<?xf64>
    memref.store %x, %out[%i] : memref<?xf64>
    func.call @unknown() : () -> ()
  }
  return
}

// Integer arithmetic needs no guard. A float quotient has a derivative to spoil.
// CHECK-LABEL: @speculation
// CHECK-NOT: scf.if
// CHECK: arith.muli
// CHECK: scf.if
// CHECK-NEXT: arith.divf
// CHECK: scf.for
func.func @speculation(%out: memref<?xf64>, %x: f64, %y: f64, %n: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  scf.for %i = %c0 to %n step %c1 {
    %at = arith.muli %n, %n : index
    %ratio = arith.divf %x, %y : f64
    memref.store %ratio, %out[%at] : memref<?xf64>
  }
  return
}

// A whole inner loop leaves when it only reads.
// CHECK-LABEL: @inner_loop
// CHECK: scf.if
// CHECK-NEXT: scf.for
// CHECK-NEXT: memref.load
// CHECK: scf.for
// CHECK-NEXT: memref.store
func.func @inner_loop(%out: memref<?xf64> {llvm.noalias}, %in: memref<?xf64>, %start: f64, %n: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  scf.for %i = %c0 to %n step %c1 {
    %sum = scf.for %j = %c0 to %n step %c1 iter_args(%partial = %start) -> f64 {
      %x = memref.load %in[%j] : memref<?xf64>
      %more = arith.addf %partial, %x : f64
      scf.yield %more : f64
    }
    memref.store %sum, %out[%i] : memref<?xf64>
  }
  return
}

func.func private @fesetround(i32) -> i32

func.func @roundUp() attributes {no_inline} {
  %upward = arith.constant 2048 : i32
  %failed = func.call @fesetround(%upward) : (i32) -> i32
  return
}

// Later trips round differently from the first.
// CHECK-LABEL: @changesRounding
// CHECK-NOT: arith.divf
// CHECK: scf.for
// CHECK-NEXT: arith.divf
func.func @changesRounding(%out: memref<?xf64>, %a: f64, %b: f64, %n: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  scf.for %i = %c0 to %n step %c1 {
    %quotient = arith.divf %a, %b : f64
    memref.store %quotient, %out[%i] : memref<?xf64>
    func.call @roundUp() : () -> ()
  }
  return
}
