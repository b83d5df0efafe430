// The functions that requests reach come out as they went in.
// RUN: enzyme-mlir-opt %s --autodiff-pipeline \
// RUN:   | FileCheck %s --implicit-check-not="{{@[a-z]*.original}}" --implicit-check-not="call @__enzyme_double"

// CHECK-LABEL: func.func private @square(
// CHECK-NEXT: memref.alloca
// CHECK-NEXT: memref.store
// CHECK-NEXT: cf.br
func.func private @square(%x: f64) -> f64 {
  %slot = memref.alloca() : memref<f64>
  memref.store %x, %slot[] : memref<f64>
  cf.br ^next
^next:
  %y = memref.load %slot[] : memref<f64>
  %z = arith.mulf %y, %y : f64
  return %z : f64
}

func.func private @__enzyme_double(!llvm.ptr)

// A type hint has no definition, so its call goes.
// CHECK-LABEL: func.func @f(
// CHECK-NEXT: llvm.load
// CHECK-NEXT: call @square
// CHECK-NEXT: return
func.func @f(%p: !llvm.ptr) -> f64 {
  call @__enzyme_double(%p) : (!llvm.ptr) -> ()
  %x = llvm.load %p : !llvm.ptr -> f64
  %y = call @square(%x) : (f64) -> f64
  return %y : f64
}

// A request in a function that is itself differentiated is still expanded.
// CHECK-LABEL: func.func @slope(
// CHECK-NEXT: call @square.gradient
func.func @slope(%x: f64, %seed: f64) -> f64 {
  %dx = autodiff.diff reverse @square(%x, %seed) [active] -> [active] : (f64, f64) -> f64
  return %dx : f64
}

// CHECK-LABEL: func.func @user(
// CHECK-NEXT: call @f.gradient(
// CHECK-NEXT: call @slope.derivative(
func.func @user(%p: !llvm.ptr, %dp: !llvm.ptr, %x: f64) -> f64 {
  autodiff.diff reverse @f(%p, %dp, %x) [dup] -> [active] : (!llvm.ptr, !llvm.ptr, f64) -> ()
  %d = autodiff.diff forward @slope(%x, %x, %x) [dup, const] -> [dup] : (f64, f64, f64) -> f64
  return %d : f64
}
