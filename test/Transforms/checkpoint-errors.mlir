// RUN: not enzyme-mlir-opt %s --autodiff-pipeline 2>&1 | FileCheck %s

func.func private @__enzyme_checkpoint(index)

func.func @replaced(%x: f64, %n: index) -> f64 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %first = memref.alloc() : memref<f64>
  memref.store %x, %first[] : memref<f64>
  %last = scf.for %t = %c0 to %n step %c1 iter_args(%u = %first) -> memref<f64> {
    func.call @__enzyme_checkpoint(%c1) : (index) -> ()
    // CHECK: :[[@LINE+1]]:13: error: this memref outlives a step of a checkpointed loop;
    %next = memref.alloc() : memref<f64>
    memref.copy %u, %next : memref<f64> to memref<f64>
    scf.yield %next : memref<f64>
  }
  %y = memref.load %last[] : memref<f64>
  return %y : f64
}

func.func private @__enzyme_checkpoint_bytes(f64)

func.func @malformed(%x: f64, %n: index) -> f64 {
  // CHECK: :[[@LINE+1]]:3: error: a checkpoint mark takes one integer and returns nothing;
  func.call @__enzyme_checkpoint_bytes(%x) : (f64) -> ()
  return %x : f64
}

func.func @slopes(%x: f64, %n: index) -> (f64, f64) {
  %a = autodiff.diff reverse @replaced(%x, %n, %x) [active, const] -> [active]
      : (f64, index, f64) -> f64
  %b = autodiff.diff reverse @malformed(%x, %n, %x) [active, const] -> [active]
      : (f64, index, f64) -> f64
  return %a, %b : f64, f64
}
