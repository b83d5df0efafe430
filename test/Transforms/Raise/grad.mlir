// RUN: enzyme-mlir-opt %s --autodiff-grad="func=f wrt=0,2 name=declared" | FileCheck %s --check-prefix=DECLARED
// DECLARED: func.func @declared(%arg0: f64, %arg1: i32, %arg2: memref<?xf64>, %arg3: memref<?xf64>, %arg4: f32) -> f64
// DECLARED-NEXT: %[[ONE:.*]] = arith.constant 1.0
// DECLARED-NEXT: autodiff.diff reverse @f(%arg0, %arg1, %arg2, %arg3, %arg4, %[[ONE]]) [active, const, dup, const] -> [active, const]

// RUN: enzyme-mlir-opt %s --autodiff-grad=func=f | FileCheck %s --check-prefix=DEFAULT
// DEFAULT: func.func @df({{.*}}) -> (f64, f32)
// DEFAULT: [active, const, dup, active] -> [active, const]

// RUN: enzyme-mlir-opt %s --autodiff-grad=func=g | FileCheck %s --check-prefix=LLVM
// LLVM: llvm.func @dg(%arg0: f64, %arg1: f64, %arg2: !llvm.ptr {llvm.byval = f64}, %arg3: !llvm.ptr) -> !llvm.struct<(f64, f64)>
// LLVM-NEXT: autodiff.diff reverse @g({{.*}}) [active, active, dup] -> []

// RUN: not enzyme-mlir-opt %s --autodiff-grad=func=missing 2>&1 | FileCheck %s --check-prefix=MISSING
// MISSING: grad.mlir:{{.*}} error: the module has no function named @missing
// RUN: not enzyme-mlir-opt %s --autodiff-grad 2>&1 | FileCheck %s --check-prefix=NONE
// NONE: error: --autodiff-grad needs a function
// RUN: not enzyme-mlir-opt %s --autodiff-grad="func=g wrt=0" 2>&1 | FileCheck %s --check-prefix=SEED
// SEED: error: @g has no floating result to seed

// RUN: not enzyme-mlir-opt %s --autodiff-grad="func=f wrt=4" 2>&1 | FileCheck %s --check-prefix=RANGE
// RUN: not enzyme-mlir-opt %s --autodiff-grad="func=f wrt=0,0" 2>&1 | FileCheck %s --check-prefix=TWICE
// RUN: not enzyme-mlir-opt %s --autodiff-grad="func=f wrt=1" 2>&1 | FileCheck %s --check-prefix=INTEGER
// RANGE: grad.mlir:[[@LINE+3]]:1: error: wrt names argument 4, but @f has 4
// TWICE: grad.mlir:[[@LINE+2]]:1: error: wrt names argument 0 twice
// INTEGER: grad.mlir:[[@LINE+1]]:1: error: argument 1 of @f has the type 'i32', which has no derivative
func.func @f(%x: f64, %k: i32, %m: memref<?xf64>, %y: f32) -> (f64, i32) {
  return %x, %k : f64, i32
}

// RUN: not enzyme-mlir-opt %s --autodiff-grad="func=f wrt=0 name=declared" 2>&1 | FileCheck %s --check-prefix=TYPE
// TYPE: grad.mlir:[[@LINE+1]]:1: error: @declared is declared with the type {{.*}}, but the gradient of @f has the type '(f64, i32, memref<?xf64>, f32) -> f64'
func.func private @declared(f64, i32, memref<?xf64>, memref<?xf64>, f32) -> f64

// RUN: not enzyme-mlir-opt %s --autodiff-grad="func=f name=g" 2>&1 | FileCheck %s --check-prefix=TAKEN
// TAKEN: grad.mlir:[[@LINE+1]]:1: error: @g is already defined
llvm.func @g(%x: f64, %y: f64, %p: !llvm.ptr {llvm.byval = f64}) {
  llvm.return
}
