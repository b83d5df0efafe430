// Calls and requests that a well-formed rule cannot serve.

// RUN: enzyme-mlir-opt %s --split-input-file --autodiff-synthesize --verify-diagnostics=only-expected

func.func private @f(f64, memref<2xmemref<2xi32>>) -> f64 attributes {autodiff.reverse_rule = @reverse}
func.func private @reverse(f64, memref<2xmemref<2xi32>>, f64) -> f64

func.func @caller(%x: f64, %rows: memref<2xmemref<2xi32>>) -> f64 {
  // expected-error @+1 {{it passes a 'memref<2xmemref<2xi32>>'; pass ranked memrefs of numbers}}
  %y = call @f(%x, %rows) : (f64, memref<2xmemref<2xi32>>) -> f64
  return %y : f64
}

func.func @main(%x: f64, %rows: memref<2xmemref<2xi32>>) -> f64 {
  %dx = autodiff.diff reverse @caller(%x, %rows, %x) [active, const] -> [active]
      : (f64, memref<2xmemref<2xi32>>, f64) -> f64
  return %dx : f64
}

// -----

func.func private @f(%x: f64) -> f64 attributes {autodiff.reverse_rule = @reverse} {
  return %x : f64
}
func.func private @reverse(f64, f64) -> f64

func.func @main(%x: f64) -> f64 {
  // expected-error @+1 {{the custom rule of @f serves only its calls; run --autodiff-raise first}}
  %dx = autodiff.diff reverse @f(%x, %x) [active] -> [active] : (f64, f64) -> f64
  return %dx : f64
}

// -----

// Arguments count from 0 here, as in every other message about MLIR.
llvm.func @f(f64, !llvm.ptr) attributes {autodiff.tangent_rule = @tangent}
llvm.func @tangent(f64, f64, !llvm.ptr, !llvm.ptr) -> !llvm.struct<()>

func.func @caller(%x: f64, %p: !llvm.ptr) {
  // expected-error @+1 {{in vector mode, where it runs once for each direction: it may both read and write argument 1;}}
  llvm.call @f(%x, %p) : (f64, !llvm.ptr) -> ()
  return
}

func.func @main(%x: f64, %p: !llvm.ptr, %a: !llvm.ptr, %b: !llvm.ptr) {
  autodiff.diff forward @caller(%x, %x, %x, %p, %a, %b) [dup, dup] -> [] {width = 2 : i32}
      : (f64, f64, f64, !llvm.ptr, !llvm.ptr, !llvm.ptr) -> ()
  return
}

// -----

func.func private @f(memref<8xi8>) -> f64 attributes {autodiff.reverse_rule = @reverse}
func.func private @reverse(memref<8xi8>, f64)

func.func @caller(%x: f64) -> f64 {
  %zero = arith.constant 0 : index
  %bytes = memref.alloc() : memref<8xi8>
  %floats = memref.view %bytes[%zero][] : memref<8xi8> to memref<f64>
  memref.store %x, %floats[] : memref<f64>
  // expected-error @+1 {{it passes a 'memref<8xi8>' whose bytes are active floats; pass the view of those floats}}
  %y = call @f(%bytes) : (memref<8xi8>) -> f64
  return %y : f64
}

func.func @main(%x: f64) -> f64 {
  %dx = autodiff.diff reverse @caller(%x, %x) [active] -> [active] : (f64, f64) -> f64
  return %dx : f64
}
