// RUN: enzyme-mlir-opt %s --autodiff-check-lowered --verify-diagnostics

func.func @left_over(%p: !llvm.ptr) {
  // expected-error @+1 {{'autodiff.type_hint' op could not be lowered}}
  autodiff.type_hint %p holds f64 : !llvm.ptr
  return
}
