// RUN: enzyme-mlir-opt %s --autodiff-to-llvm --split-input-file --verify-diagnostics | FileCheck %s

// CHECK-LABEL: llvm.func @facts
// CHECK-SAME: !llvm.ptr {llvm.noalias}
// CHECK: llvm.fmul {{.*}} {fastmathFlags = #llvm.fastmath<contract, reassoc>}
func.func @facts(%p: !llvm.ptr {llvm.noalias}) -> f64 {
  %x = llvm.load %p : !llvm.ptr -> f64
  %square = arith.mulf %x, %x fastmath<reassoc, contract> : f64
  return %square : f64
}

// -----

// CHECK-LABEL: llvm.func @libm
// CHECK: llvm.call @erf
// CHECK-COUNT-2: llvm.call @expm1f
// CHECK: llvm.call @log1pf
llvm.func @erf(f64) -> f64
func.func @libm(%x: f64, %v: vector<2xf32>, %h: f16) -> (f64, vector<2xf32>, f16) {
  %a = math.erf %x : f64
  %b = math.expm1 %v : vector<2xf32>
  %c = math.log1p %h : f16
  return %a, %b, %c : f64, vector<2xf32>, f16
}

// -----

func.func @tuples(%t: tuple<f64>) -> tuple<f64> {
  // expected-error @-1 {{'func.func' op has no lowering to the LLVM dialect}}
  return %t : tuple<f64>
}

// -----

llvm.func @cbrt(i32)
func.func @name_taken(%x: f64) -> f64 {
  // expected-error @+1 {{needs libm's 'cbrt', but the module gives that name to something else}}
  %root = math.cbrt %x : f64
  return %root : f64
}
