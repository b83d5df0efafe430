// RUN: enzyme-mlir-opt %s --autodiff-choose-sums | FileCheck %s

module attributes {llvm.target_triple = "nvptx64-nvidia-cuda"} {
  // CHECK-LABEL: @stack
  // CHECK: autodiff.shadow_load
  // CHECK: autodiff.shadow_store
  // CHECK: autodiff.accumulate %arg0, %arg1
  func.func @stack(%d: f32, %shared: !llvm.ptr) {
    %one = arith.constant 1 : i64
    %own = llvm.alloca %one x f32 : (i64) -> !llvm.ptr
    autodiff.accumulate %d, %own[] : f32, !llvm.ptr
    autodiff.accumulate %d, %shared[] : f32, !llvm.ptr
    return
  }
}
