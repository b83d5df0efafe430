// Each pass refuses a struct that contains itself, even without raising.
// DEFINE: %{refuse} = enzyme-mlir-opt %s --split-input-file --verify-diagnostics
// RUN: %{refuse} --autodiff-synthesize
// RUN: %{refuse} --autodiff-licm
// RUN: %{refuse} --autodiff-inline
// RUN: %{refuse} --autodiff-print-points-to
// RUN: %{refuse} --autodiff-print-types
// RUN: %{refuse} --autodiff-print-activity
// RUN: %{refuse} --autodiff-print-overwrites

!endless = !llvm.struct<"endless", (f64, struct<"endless">, struct<"endless">)>

func.func @f(%x: f64) -> f64 {
  %one = llvm.mlir.constant(1 : i64) : i64
  // expected-error @below {{nested more than 256 deep}}
  %p = llvm.alloca %one x !endless : (i64) -> !llvm.ptr
  llvm.store %x, %p : f64, !llvm.ptr
  %y = llvm.load %p : !llvm.ptr -> f64
  return %y : f64
}

func.func @request(%x: f64) -> f64 {
  %d = autodiff.diff forward @f(%x, %x) [dup] -> [dup] : (f64, f64) -> f64
  return %d : f64
}

// -----

llvm.mlir.global external @g() : !llvm.struct<"endless", (f64, struct<"endless">)>

func.func @f(%x: f64) -> f64 {
  // expected-error @below {{nested more than 256 deep}}
  %p = llvm.mlir.addressof @g : !llvm.ptr
  llvm.store %x, %p : f64, !llvm.ptr
  %y = llvm.load %p : !llvm.ptr -> f64
  return %y : f64
}

func.func @request(%x: f64) -> f64 {
  %d = autodiff.diff forward @f(%x, %x) [dup] -> [dup] : (f64, f64) -> f64
  return %d : f64
}
