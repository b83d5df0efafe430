// RUN: enzyme-mlir-opt %s --split-input-file --autodiff-print-points-to | FileCheck %s

// Offsets keep the fields of a struct apart.
// CHECK-LABEL: @fields
func.func @fields(%x: !llvm.ptr, %i: i64) {
  %one = arith.constant 1 : i64
  // CHECK: llvm.alloca {{.*}}"stack0[0]"
  %pair = llvm.alloca %one x !llvm.struct<(ptr, ptr)> : (i64) -> !llvm.ptr
  // CHECK: llvm.alloca {{.*}}"stack1[0]"
  %local = llvm.alloca %one x f64 : (i64) -> !llvm.ptr
  // CHECK: llvm.getelementptr {{.*}}"stack0[8]"
  %second = llvm.getelementptr %pair[0, 1] : (!llvm.ptr) -> !llvm.ptr, !llvm.struct<(ptr, ptr)>
  // CHECK: llvm.getelementptr {{.*}}"arg0[4+16k]"
  %member = llvm.getelementptr %x[%i, 1] : (!llvm.ptr, i64) -> !llvm.ptr, !llvm.struct<(i32, f32, f64)>
  llvm.store %local, %pair : !llvm.ptr, !llvm.ptr
  llvm.store %member, %second : !llvm.ptr, !llvm.ptr
  // CHECK: llvm.load {{.*}}"stack1[0]"
  %a = llvm.load %pair : !llvm.ptr -> !llvm.ptr
  // CHECK: llvm.load {{.*}}"arg0[4+16k]"
  %b = llvm.load %second : !llvm.ptr -> !llvm.ptr
  // CHECK: llvm.load {{.*}}"arg0*[0]"
  %c = llvm.load %x : !llvm.ptr -> !llvm.ptr
  return
}
func.func @request(%x: !llvm.ptr, %i: i64) {
  autodiff.diff reverse @fields(%x, %x, %i) [dup, const] -> [] : (!llvm.ptr, !llvm.ptr, i64) -> ()
  return
}

// -----

// Pointers pass through calls, loops, copies and integers.
llvm.func @malloc(i64) -> !llvm.ptr
llvm.func @unknown() -> !llvm.ptr
func.func @make(%n: i64) -> !llvm.ptr {
  %p = llvm.call @malloc(%n) : (i64) -> !llvm.ptr
  return %p : !llvm.ptr
}
// CHECK-LABEL: @flows
func.func @flows(%n: i64) {
  %zero = arith.constant 0 : i64
  %one = arith.constant 1 : i64
  %eight = arith.constant 8 : i64
  // CHECK: call @make{{.*}}"heap0[0]"
  %p = call @make(%n) : (i64) -> !llvm.ptr
  %end = scf.for %i = %zero to %n step %one iter_args(%q = %p) -> !llvm.ptr : i64 {
    %next = llvm.getelementptr %q[3] : (!llvm.ptr) -> !llvm.ptr, f64
    scf.yield %next : !llvm.ptr
  // CHECK: } {points_to = "heap0[0+24k]"}
  }
  %from = llvm.alloca %one x i64 : (i64) -> !llvm.ptr
  %to = llvm.alloca %one x i64 : (i64) -> !llvm.ptr
  %bits = llvm.ptrtoint %p : !llvm.ptr to i64
  llvm.store %bits, %from : i64, !llvm.ptr
  "llvm.intr.memcpy"(%to, %from, %eight) <{isVolatile = false}> : (!llvm.ptr, !llvm.ptr, i64) -> ()
  // CHECK: llvm.load {{.*}}"heap0[0]"
  %back = llvm.load %to : !llvm.ptr -> !llvm.ptr
  // CHECK: llvm.call @unknown{{.*}}"world[0+1k]"
  %any = llvm.call @unknown() : () -> !llvm.ptr
  return
}
func.func @request(%n: i64) {
  autodiff.diff reverse @flows(%n) [const] -> [] : (i64) -> ()
  return
}

// -----

// What is stored through one argument may be loaded through another.
// CHECK-LABEL: @aliases
func.func @aliases(%a: !llvm.ptr, %b: !llvm.ptr, %c: !llvm.ptr {llvm.noalias}) {
  %one = arith.constant 1 : i64
  %local = llvm.alloca %one x f64 : (i64) -> !llvm.ptr
  llvm.store %local, %a : !llvm.ptr, !llvm.ptr
  // CHECK: llvm.load %arg1 {points_to = "stack0[0], arg1*[0]"}
  %0 = llvm.load %b : !llvm.ptr -> !llvm.ptr
  // CHECK: llvm.load %arg2 {points_to = "arg2*[0]"}
  %1 = llvm.load %c : !llvm.ptr -> !llvm.ptr
  return
}
func.func @request(%p: !llvm.ptr) {
  autodiff.diff reverse @aliases(%p, %p, %p) [const, const, const] -> [] : (!llvm.ptr, !llvm.ptr, !llvm.ptr) -> ()
  return
}

// -----

// An address that is handed on as an integer still reaches unknown code.
llvm.func @elsewhere(i64) -> !llvm.ptr
// CHECK-LABEL: @handOn
func.func @handOn(%address: i64) {
  // CHECK: llvm.call @elsewhere{{.*}}arg0*[
  %0 = llvm.call @elsewhere(%address) : (i64) -> !llvm.ptr
  return
}
// CHECK-LABEL: @cast
func.func @cast(%rows: !llvm.ptr) {
  %row = llvm.load %rows : !llvm.ptr -> !llvm.ptr
  %address = llvm.ptrtoint %row : !llvm.ptr to i64
  call @handOn(%address) : (i64) -> ()
  return
}
func.func @request(%p: !llvm.ptr) {
  autodiff.diff reverse @cast(%p) [const] -> [] : (!llvm.ptr) -> ()
  return
}

// -----

// A constant leads into the world only if it holds an address.
llvm.mlir.global @elsewhere() : f64
llvm.mlir.global constant @blank() : !llvm.struct<(ptr)> {
  %null = llvm.mlir.zero : !llvm.ptr
  %empty = llvm.mlir.undef : !llvm.struct<(ptr)>
  %record = llvm.insertvalue %null, %empty[0] : !llvm.struct<(ptr)>
  llvm.return %record : !llvm.struct<(ptr)>
}
llvm.mlir.global constant @aimed() : !llvm.ptr {
  %address = llvm.mlir.addressof @elsewhere : !llvm.ptr
  llvm.return %address : !llvm.ptr
}
// CHECK-LABEL: @constants
func.func @constants() {
  %blank = llvm.mlir.addressof @blank : !llvm.ptr
  %aimed = llvm.mlir.addressof @aimed : !llvm.ptr
  // CHECK: llvm.load
  // CHECK-NOT: world
  %0 = llvm.load %blank : !llvm.ptr -> !llvm.ptr
  // CHECK: llvm.load {{.*}}points_to = "world
  %1 = llvm.load %aimed : !llvm.ptr -> !llvm.ptr
  return
}
func.func @request() {
  autodiff.diff reverse @constants() [] -> [] : () -> ()
  return
}
