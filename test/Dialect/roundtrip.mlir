// RUN: enzyme-mlir-opt %s | enzyme-mlir-opt --emit-bytecode | enzyme-mlir-opt | FileCheck %s

func.func private @f(f64, memref<?xf64>, i32) -> f64

// CHECK-LABEL: @requests
func.func @requests(%x: f64, %m: memref<?xf64>, %n: i32) {
  // CHECK: autodiff.diff reverse @f({{.*}}) [active, dupnoneed, const] -> [active] {strong_zero}
  %0 = autodiff.diff reverse @f(%x, %m, %m, %n, %x) [active, dupnoneed, const] -> [active] {strong_zero}
      : (f64, memref<?xf64>, memref<?xf64>, i32, f64) -> f64
  // CHECK: autodiff.diff forward @f({{.*}}) [dup, const, const] -> [dup] {with_primal}
  %1:2 = autodiff.diff forward @f(%x, %x, %m, %n) [dup, const, const] -> [dup] {with_primal}
      : (f64, f64, memref<?xf64>, i32) -> (f64, f64)
  return
}

// CHECK-LABEL: @shadows
func.func @shadows(%arena: !autodiff.arena, %p: !llvm.ptr, %m: memref<4xf32>, %i: index, %n: i64) {
  // CHECK: autodiff.type_hint %arg1 holds f64 {bytes = 24 : i64, stride = 16 : i64}
  autodiff.type_hint %p holds f64 {bytes = 24, stride = 16} : !llvm.ptr
  // CHECK: autodiff.shadow_alloc %arg0, %arg4 align 16
  %s = autodiff.shadow_alloc %arena, %n align 16 : !llvm.ptr
  // CHECK: autodiff.has_shadow %arg1
  %b = autodiff.has_shadow %p, %s : !llvm.ptr
  // CHECK: autodiff.shadow_load %arg2[%arg3] : memref<4xf32> -> f32
  %d = autodiff.shadow_load %m[%i] : memref<4xf32> -> f32
  // CHECK: autodiff.shadow_store {{.*}}[] {alignment = 4 : i64} : f32, !llvm.ptr
  autodiff.shadow_store %d, %s[] {alignment = 4} : f32, !llvm.ptr
  // CHECK: autodiff.accumulate {{.*}}, %arg2[%arg3]
  autodiff.accumulate %d, %m[%i] : f32, memref<4xf32>
  return
}

// CHECK-LABEL: @tapes
func.func @tapes(%x: f64, %n: i64, %p: !llvm.ptr) {
  // CHECK: %[[ARENA:.*]] = autodiff.arena_new
  %arena = autodiff.arena_new
  // CHECK: %[[ALL:.*]] = autodiff.tape_new %[[ARENA]][%arg1, %arg1] of [f64]
  %all = autodiff.tape_new %arena[%n, %n] of [f64]
  // CHECK: %[[ROW:.*]] = autodiff.tape_slice %[[ALL]][%arg1] to{{ ?}}[%arg1] of [f64]
  %row = autodiff.tape_slice %all[%n] to [%n] of [f64]
  // CHECK: autodiff.tape_write %[[ROW]][%arg1 of %arg1]{{ ?}}(%arg0) : (f64)
  autodiff.tape_write %row[%n of %n](%x) : (f64)
  // CHECK: autodiff.tape_read %[[ROW]][%arg1 of %arg1] : (f64)
  %y = autodiff.tape_read %row[%n of %n] : (f64)
  // CHECK: %[[RECORD:.*]] = autodiff.pack %[[ARENA]](%arg0, %[[ALL]]) : (f64, !autodiff.tape)
  %record = autodiff.pack %arena(%x, %all) : (f64, !autodiff.tape)
  // CHECK: autodiff.unpack %[[RECORD]] : (f64, !autodiff.tape)
  %z:2 = autodiff.unpack %record : (f64, !autodiff.tape)
  // CHECK: %[[EMPTY:.*]] = autodiff.pack %[[ARENA]]() : ()
  %empty = autodiff.pack %arena() : ()
  // CHECK: autodiff.unpack %[[EMPTY]] : ()
  autodiff.unpack %empty : ()
  // CHECK: %[[BLANK:.*]] = autodiff.tape_new
  %blank = autodiff.tape_new %arena[%n] of []
  // CHECK: autodiff.tape_write %[[BLANK]][%arg1 of %arg1]{{ ?}}() : ()
  autodiff.tape_write %blank[%n of %n]() : ()
  // CHECK: autodiff.tape_read %[[BLANK]][%arg1 of %arg1] : ()
  autodiff.tape_read %blank[%n of %n] : ()
  // CHECK: autodiff.defer_free %[[ARENA]], %arg2 with "free"
  autodiff.defer_free %arena, %p with "free" : !llvm.ptr
  // CHECK: autodiff.arena_free %[[ARENA]]
  autodiff.arena_free %arena
  return
}
