// RUN: enzyme-mlir-opt %s --split-input-file --autodiff-print-activity | FileCheck %s

// CHECK-LABEL: @values
func.func @values(%x: f64, %c: f64) -> f64 {
  // CHECK: math.sin {{.*}}"varied"
  %unused = math.sin %x : f64
  // CHECK: math.cos {{.*}}"useful"
  %factor = math.cos %c : f64
  // CHECK: math.tan {{.*}}"const"
  %neither = math.tan %c : f64
  // CHECK: math.floor {{.*}}"useful"
  %step = math.floor %x : f64
  // CHECK: math.fma {{.*}}"active"
  %y = math.fma %x, %factor, %step : f64
  return %y : f64
}
func.func @request(%x: f64) {
  %0 = autodiff.diff reverse @values(%x, %x, %x) [active, const] -> [active] : (f64, f64, f64) -> f64
  return
}

// -----

// A derivative passes through memory that a callee fills.
func.func @put(%x: f64, %to: memref<f64>) {
  memref.store %x, %to[] : memref<f64>
  return
}
// CHECK-LABEL: @memory
func.func @memory(%x: f64, %c: f64, %which: i1) -> f64 {
  // CHECK: memref.alloca() {activity = "shadow"}
  %active = memref.alloca() : memref<f64>
  // CHECK: memref.alloca() {activity = "const"}
  %constant = memref.alloca() : memref<f64>
  // CHECK: memref.alloca() {activity = "const"}
  %unread = memref.alloca() : memref<f64>
  call @put(%x, %active) : (f64, memref<f64>) -> ()
  memref.store %c, %constant[] : memref<f64>
  memref.store %x, %unread[] : memref<f64>
  // CHECK: arith.select {{.*}}"shadow sometimes"
  %either = arith.select %which, %active, %constant : memref<f64>
  // CHECK: memref.load {{.*}}"active"
  %y = memref.load %either[] : memref<f64>
  return %y : f64
}
func.func @request(%x: f64, %b: i1) {
  %0 = autodiff.diff forward @memory(%x, %x, %x, %b) [dup, const, const] -> [dup] : (f64, f64, f64, i1) -> f64
  return
}

// -----

// Memory that holds an active pointer has a shadow; a counter is not active.
// CHECK-LABEL: @holder
func.func @holder(%x: !llvm.ptr, %count: !llvm.ptr) {
  %one = arith.constant 1 : i64
  // CHECK: llvm.alloca {{.*}}"shadow"
  %slot = llvm.alloca %one x !llvm.ptr : (i64) -> !llvm.ptr
  llvm.store %x, %slot : !llvm.ptr, !llvm.ptr
  // CHECK: llvm.load %arg1 {activity = "const"}
  %n = llvm.load %count : !llvm.ptr -> i64
  %more = arith.addi %n, %one : i64
  llvm.store %more, %count : i64, !llvm.ptr
  return
}
func.func @request(%p: !llvm.ptr) {
  autodiff.diff reverse @holder(%p, %p, %p, %p) [dup, dup] -> [] : (!llvm.ptr, !llvm.ptr, !llvm.ptr, !llvm.ptr) -> ()
  return
}
