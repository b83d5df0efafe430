// RUN: enzyme-mlir-opt %s --split-input-file --verify-diagnostics --autodiff-lower \
// RUN:   | FileCheck %s --implicit-check-not=autodiff.

// A small tape of constant size is on the stack, and needs no arena.
// CHECK-LABEL: @small
// CHECK: llvm.alloca {{.*}} x !llvm.array<48 x i8>
// CHECK-NOT: call
// CHECK: return
func.func @small(%x: f64, %k: i32, %i: i64) {
  %n = arith.constant 4 : i64
  %arena = autodiff.arena_new
  %tape = autodiff.tape_new %arena[%n] of [i32, f64]
  autodiff.tape_write %tape[%i of %n](%k, %x) : (i32, f64)
  autodiff.arena_free %arena
  return
}

// -----

// The runtime uses the module's own declaration of a C function.
func.func private @malloc(i64) -> !llvm.ptr
// CHECK-LABEL: func.func private @__enzyme_mlir_new_chunk
// CHECK: = call @malloc
// CHECK-LABEL: func.func @sized_at_run_time
// CHECK: call @__enzyme_mlir_allocate
// CHECK: scf.while
// CHECK: llvm.call @_ZdlPv
// CHECK: call @__enzyme_mlir_release
func.func @sized_at_run_time(%n: i64, %p: !llvm.ptr) {
  %arena = autodiff.arena_new
  %tape = autodiff.tape_new %arena[%n] of [f64]
  autodiff.defer_free %arena, %p with "_ZdlPv" : !llvm.ptr
  autodiff.arena_free %arena
  return
}

// -----

// CHECK-LABEL: @accumulate
// CHECK-NEXT: %[[OLD:.*]] = memref.load %arg0[]
// CHECK-NEXT: %[[NEW:.*]] = arith.addf %[[OLD]], %arg1 fastmath<reassoc,nsz,contract>
// CHECK-NEXT: memref.store %[[NEW]], %arg0[]
func.func @accumulate(%shadow: memref<f32>, %d: f32) {
  autodiff.accumulate %d, %shadow[] : f32, memref<f32>
  return
}

// -----

func.func @unsaveable(%arena: !autodiff.arena, %t: tensor<*xf64>) {
  // expected-error @below {{cannot save a value of type 'tensor<*xf64>'}}
  %tape = autodiff.pack %arena(%t) : (tensor<*xf64>)
  return
}
