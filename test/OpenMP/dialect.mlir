// RUN: enzyme-mlir-opt %s --split-input-file --verify-diagnostics=only-expected --autodiff-pipeline | FileCheck %s

// The function stays as it was written, and both sweeps fork.
// CHECK-LABEL: func.func @square(
// CHECK: omp.parallel
// CHECK-LABEL: func.func private @square.gradient(
// CHECK: llvm.call @__enzyme_mlir_omp_forkForward(
// CHECK: llvm.call @__enzyme_mlir_omp_forkReverse(
func.func @square(%x: memref<f64>) {
  omp.parallel {
    omp.master {
      %old = memref.load %x[] : memref<f64>
      %new = arith.mulf %old, %old : f64
      memref.store %new, %x[] : memref<f64>
      omp.terminator
    }
    omp.terminator
  }
  return
}

func.func @request(%x: memref<f64>, %dx: memref<f64>) {
  autodiff.diff reverse @square(%x, %dx) [dup] -> [] : (memref<f64>, memref<f64>) -> ()
  return
}

// -----

func.func @task(%x: memref<f64>) {
  // expected-error @+1 {{'omp.task' is on an active path but has no derivative rule; use parallel regions and worksharing}}
  omp.task {
    %old = memref.load %x[] : memref<f64>
    %new = arith.mulf %old, %old : f64
    memref.store %new, %x[] : memref<f64>
    omp.terminator
  }
  return
}

func.func @request(%x: memref<f64>, %dx: memref<f64>) {
  autodiff.diff reverse @task(%x, %dx) [dup] -> [] : (memref<f64>, memref<f64>) -> ()
  return
}
