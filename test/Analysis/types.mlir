// RUN: enzyme-mlir-opt %s --split-input-file --autodiff-print-types | FileCheck %s

// Accesses in a callee give a copy its repeating layout.
!entry = !llvm.struct<(f64, ptr, i32, f32)>
func.func @touch(%p: !llvm.ptr, %i: i64) {
  %0 = llvm.getelementptr %p[%i, 0] : (!llvm.ptr, i64) -> !llvm.ptr, !entry
  %1 = llvm.load %0 : !llvm.ptr -> f64
  %2 = llvm.getelementptr %p[%i, 1] : (!llvm.ptr, i64) -> !llvm.ptr, !entry
  %3 = llvm.load %2 : !llvm.ptr -> !llvm.ptr
  %4 = llvm.getelementptr %p[%i, 2] : (!llvm.ptr, i64) -> !llvm.ptr, !entry
  %5 = llvm.load %4 {autodiff.integer} : !llvm.ptr -> i32
  return
}
// CHECK-LABEL: @array
func.func @array(%to: !llvm.ptr, %from: !llvm.ptr, %n: i64) {
  // CHECK: memcpy{{.*}}"repeated [0..8 f64, 8..16 pointer, 16..20 integer, 20..24 unknown]"
  "llvm.intr.memcpy"(%to, %from, %n) <{isVolatile = false}> : (!llvm.ptr, !llvm.ptr, i64) -> ()
  call @touch(%to, %n) : (!llvm.ptr, i64) -> ()
  // The copy carries the types back to its source.
  // CHECK: llvm.load %arg1 {types = "[0..8 f64]"}
  %bits = llvm.load %from : !llvm.ptr -> i64
  return
}
func.func @request(%p: !llvm.ptr, %n: i64) {
  autodiff.diff reverse @array(%p, %p, %n) [const, const, const] -> [] : (!llvm.ptr, !llvm.ptr, i64) -> ()
  return
}

// -----

// A float and an integer share a register.
// CHECK-LABEL: @packed
func.func @packed(%bits: i64, %out: !llvm.ptr) {
  %shift = arith.constant 32 : i64
  // CHECK: arith.shrui {{.*}}"[0..4 f32, 4..8 unknown]"
  %high = arith.shrui %bits, %shift : i64
  %word = arith.trunci %high : i64 to i32
  %x = arith.bitcast %word : i32 to f32
  %low = arith.trunci %bits : i64 to i32
  %n = arith.addi %low, %low : i32
  // CHECK: llvm.store {{.*}}"[0..4 integer, 4..8 f32]"
  llvm.store %bits, %out : i64, !llvm.ptr
  return
}
func.func @request(%n: i64, %p: !llvm.ptr) {
  autodiff.diff reverse @packed(%n, %p) [const, const] -> [] : (i64, !llvm.ptr) -> ()
  return
}

// -----

// CHECK-LABEL: @hints
func.func @hints(%a: !llvm.ptr, %b: !llvm.ptr, %c: !llvm.ptr, %n: i64) {
  %byte = arith.constant 0 : i8
  autodiff.type_hint %a holds i64 {bytes = 8} : !llvm.ptr
  autodiff.type_hint %a holds f32 {offset = 8} : !llvm.ptr
  // CHECK: memset{{.*}}"[0..8 integer] then repeated [0..4 f32]"
  "llvm.intr.memset"(%a, %byte, %n) <{isVolatile = false}> : (!llvm.ptr, i8, i64) -> ()
  // CHECK: memset{{.*}}"repeated [0..1 unknown]"
  "llvm.intr.memset"(%b, %byte, %n) <{isVolatile = false}> : (!llvm.ptr, i8, i64) -> ()
  %0 = llvm.load %c : !llvm.ptr -> f64
  %1 = llvm.load %c : !llvm.ptr -> !llvm.ptr
  // CHECK: llvm.load %arg2 {types = "[0..8 f64 or pointer]"}
  %2 = llvm.load %c : !llvm.ptr -> i64
  %next = llvm.getelementptr %c[1] : (!llvm.ptr) -> !llvm.ptr, f64
  %3 = llvm.load %next : !llvm.ptr -> f32
  %4 = llvm.load %next : !llvm.ptr -> !llvm.ptr
  // No derivative is an f32 here, so that cannot be in the way.
  // CHECK: llvm.load {{.*}}"[0..8 f64 or pointer]"
  %5 = llvm.load %next : !llvm.ptr -> i64
  return
}
func.func @request(%p: !llvm.ptr, %n: i64) {
  autodiff.diff reverse @hints(%p, %p, %p, %n) [const, const, const, const] -> []
      : (!llvm.ptr, !llvm.ptr, !llvm.ptr, i64) -> ()
  return
}
