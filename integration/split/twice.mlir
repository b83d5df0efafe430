// A second run of the pipeline finds part of the runtime in the module.
// RUN: split-file %s %t
// RUN: enzyme-mlir-opt %t/first.mlir --autodiff-to-llvm | sed '/^module/d;/^}/d' > %t/lowered.mlir
// RUN: cat %t/lowered.mlir %t/second.mlir | enzyme-mlir-opt --autodiff-to-llvm \
// RUN:   | mlir-runner -e main -entry-point-result=f32 | FileCheck %s

// The slope of x^4 at 2.
// CHECK: 3.200000e+01

//--- first.mlir
llvm.func @square(%buffers: !llvm.ptr) {
  %other = llvm.getelementptr %buffers[1] : (!llvm.ptr) -> !llvm.ptr, !llvm.ptr
  %from = llvm.load %buffers : !llvm.ptr -> !llvm.ptr
  %to = llvm.load %other : !llvm.ptr -> !llvm.ptr
  %x = llvm.load %from : !llvm.ptr -> f32
  %y = llvm.fmul %x, %x : f32
  llvm.store %y, %to : f32, !llvm.ptr
  llvm.store %to, %buffers : !llvm.ptr, !llvm.ptr
  llvm.store %from, %other : !llvm.ptr, !llvm.ptr
  llvm.return
}

llvm.func @start(%buffers: !llvm.ptr, %shadow: !llvm.ptr) -> !llvm.ptr {
  %tape = autodiff.diff reverse @square(%buffers, %shadow) [dup] -> [] {split}
      : (!llvm.ptr, !llvm.ptr) -> !llvm.ptr
  llvm.return %tape : !llvm.ptr
}

//--- second.mlir
llvm.func @makeBuffers(%first: !llvm.ptr, %value: f32) -> !llvm.ptr {
  %size = llvm.mlir.constant(24 : i64) : i64
  %one = llvm.mlir.constant(1 : i64) : i64
  %buffers = llvm.call @calloc(%size, %one) : (i64, i64) -> !llvm.ptr
  %other = llvm.getelementptr %buffers[1] : (!llvm.ptr) -> !llvm.ptr, !llvm.ptr
  %second = llvm.getelementptr %buffers[2] : (!llvm.ptr) -> !llvm.ptr, !llvm.ptr
  llvm.store %value, %first : f32, !llvm.ptr
  llvm.store %first, %buffers : !llvm.ptr, !llvm.ptr
  llvm.store %second, %other : !llvm.ptr, !llvm.ptr
  llvm.return %buffers : !llvm.ptr
}

llvm.func @main() -> f32 {
  %count = llvm.mlir.constant(1 : i64) : i64
  %point = llvm.mlir.constant(2.0 : f32) : f32
  %seed = llvm.mlir.constant(1.0 : f32) : f32
  %x = llvm.alloca %count x f32 : (i64) -> !llvm.ptr
  %dx = llvm.alloca %count x f32 : (i64) -> !llvm.ptr
  %buffers = llvm.call @makeBuffers(%x, %point) : (!llvm.ptr, f32) -> !llvm.ptr
  %shadow = llvm.call @makeBuffers(%dx, %seed) : (!llvm.ptr, f32) -> !llvm.ptr
  %early = llvm.call @start(%buffers, %shadow) : (!llvm.ptr, !llvm.ptr) -> !llvm.ptr
  %late = autodiff.diff reverse @square(%buffers, %shadow) [dup] -> [] {split}
      : (!llvm.ptr, !llvm.ptr) -> !llvm.ptr
  autodiff.sweep %late(%shadow) : (!llvm.ptr) -> ()
  autodiff.sweep %early(%shadow) : (!llvm.ptr) -> ()
  %slope = llvm.load %dx : !llvm.ptr -> f32
  llvm.return %slope : f32
}
