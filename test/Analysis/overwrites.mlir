// RUN: enzyme-mlir-opt %s --split-input-file --autodiff-print-overwrites | FileCheck %s

!m = memref<f64>
// CHECK-LABEL: @order
func.func @order(%a: !m, %b: !m, %c: !m {llvm.noalias}) {
  // CHECK: memref.load %arg0[] {overwrites = "overwritten"}
  %0 = memref.load %a[] : !m
  // CHECK: memref.load %arg2[] {overwrites = "stable"}
  %1 = memref.load %c[] : !m
  memref.store %0, %b[] : !m
  // CHECK: memref.load %arg0[] {overwrites = "stable"}
  %2 = memref.load %a[] : !m
  return
}
func.func @request(%m: !m) {
  autodiff.diff reverse @order(%m, %m, %m) [const, const, const] -> [] : (!m, !m, !m) -> ()
  return
}

// -----

// A callee's `noalias` ends when it returns, and so does its stack.
!m = memref<f64>
// CHECK-LABEL: @callee
func.func @callee(%a: !m {llvm.noalias}, %kept: !m) {
  // CHECK: memref.load %arg0[] {overwrites = "overwritten"}
  %0 = memref.load %a[] : !m
  // CHECK: memref.load %arg1[] {overwrites = "stable"}
  %1 = memref.load %kept[] : !m
  %local = memref.alloca() : !m
  // CHECK: memref.load %alloca[] {overwrites = "overwritten"}
  %2 = memref.load %local[] : !m
  return
}
func.func @caller(%a: !m, %x: f64) {
  %kept = memref.alloca() : !m
  call @callee(%a, %kept) : (!m, !m) -> ()
  memref.store %x, %a[] : !m
  return
}
func.func @request(%m: !m, %x: f64) {
  autodiff.diff reverse @caller(%m, %x) [const, const] -> [] : (!m, f64) -> ()
  return
}

// -----

// Iteration i writes element i + 1.
!m = memref<?xf64>
// CHECK-LABEL: @indices
func.func @indices(%a: !m, %n: index, %x: f64) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  scf.for %i = %c0 to %n step %c1 {
    %next = arith.addi %i, %c1 : index
    %far = arith.addi %i, %c2 : index
    // CHECK: memref.load {{.*}}"stable"
    %behind = memref.load %a[%i] : !m
    // CHECK: memref.load {{.*}}"overwritten"
    %before = memref.load %a[%next] : !m
    memref.store %x, %a[%next] : !m
    // CHECK: memref.load {{.*}}"stable"
    %after = memref.load %a[%next] : !m
    // CHECK: memref.load {{.*}}"overwritten"
    %ahead = memref.load %a[%far] : !m
  }
  return
}
func.func @request(%m: !m, %n: index, %x: f64) {
  autodiff.diff reverse @indices(%m, %n, %x) [const, const, const] -> [] : (!m, index, f64) -> ()
  return
}

// -----

!m = memref<f64>
// CHECK-LABEL: @frees
func.func @frees(%out: !m, %n: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  scf.for %i = %c0 to %n step %c1 {
    %each = memref.alloc() : !m
    // CHECK: memref.load {{.*}}"overwritten"
    %0 = memref.load %each[] : !m
    // CHECK: memref.dealloc {{.*}}"immediate"
    memref.dealloc %each : !m
  }
  %once = memref.alloc() : !m
  // CHECK: memref.load {{.*}}"stable"
  %1 = memref.load %once[] : !m
  // CHECK: memref.dealloc {{.*}}"deferred"
  memref.dealloc %once : !m
  // CHECK: memref.store {{.*}}"unneeded"
  memref.store %1, %out[] : !m
  return
}
func.func @request(%m: !m, %n: index) {
  autodiff.diff reverse @frees(%m, %m, %n) [dupnoneed, const] -> [] : (!m, !m, index) -> ()
  return
}
