// RUN: enzyme-mlir-opt %s --autodiff-inline=all --split-input-file | FileCheck %s

llvm.func @fill(!llvm.ptr)
llvm.func @scratch() -> f64 {
  %one = llvm.mlir.constant(1 : i64) : i64
  %slot = llvm.alloca %one x f64 : (i64) -> !llvm.ptr
  llvm.call @fill(%slot) : (!llvm.ptr) -> ()
  %x = llvm.load %slot : !llvm.ptr -> f64
  llvm.return %x : f64
}
llvm.func @variable(%n: i64) {
  %slot = llvm.alloca %n x f64 : (i64) -> !llvm.ptr
  llvm.return
}

// CHECK-LABEL: @slots_stay_out_of_loops
// CHECK: llvm.alloca
// CHECK: scf.for
// CHECK-NOT: llvm.alloca
// CHECK: llvm.call @fill
// CHECK: llvm.call @variable
func.func @slots_stay_out_of_loops(%from: i64, %to: i64, %step: i64) {
  scf.for %i = %from to %to step %step : i64 {
    %x = llvm.call @scratch() : () -> f64
    llvm.call @variable(%i) : (i64) -> ()
  }
  return
}

// -----

#domain = #llvm.alias_scope_domain<id = distinct[0]<>>
#scope = #llvm.alias_scope<id = distinct[1]<>, domain = #domain>
llvm.func @use(!llvm.ptr)
llvm.func @copy(%to: !llvm.ptr, %from: !llvm.ptr) {
  %x = llvm.load %from {alias_scopes = [#scope]} : !llvm.ptr -> f64
  llvm.store %x, %to {noalias_scopes = [#scope]} : f64, !llvm.ptr
  llvm.call tail @use(%to) : (!llvm.ptr) -> ()
  llvm.return
}

// CHECK-LABEL: @facts_end_with_the_call
// CHECK-NEXT: llvm.load %arg1 :
// CHECK-NEXT: llvm.store %0, %arg0 :
// CHECK-NEXT: llvm.call @use
llvm.func @facts_end_with_the_call(%p: !llvm.ptr, %q: !llvm.ptr) {
  llvm.call @copy(%p, %q) : (!llvm.ptr, !llvm.ptr) -> ()
  llvm.return
}

// -----

func.func @marked(%x: f64) -> f64 attributes {no_inline} {
  return %x : f64
}
func.func @recursive(%x: f64) -> f64 {
  %y = call @recursive(%x) : (f64) -> f64
  return %y : f64
}
func.func @plain(%x: f64) -> f64 {
  return %x : f64
}

// CHECK-LABEL: @kept
// CHECK-NEXT: call @marked
// CHECK-NEXT: call @recursive
// CHECK-NEXT: call @plain
// CHECK-NEXT: autodiff.diff forward @plain
// CHECK-NEXT: return
func.func @kept(%x: f64) -> f64 {
  %a = call @marked(%x) : (f64) -> f64
  %b = call @recursive(%a) : (f64) -> f64
  %c = call @plain(%b) {no_inline} : (f64) -> f64
  %d = autodiff.diff forward @plain(%c, %c) [dup] -> [dup] : (f64, f64) -> f64
  %e = call @plain(%d) : (f64) -> f64
  return %e : f64
}
