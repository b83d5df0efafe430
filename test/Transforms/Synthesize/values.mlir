// What the derivatives of memref and vector ops are made of.
// RUN: enzyme-mlir-opt %s --split-input-file --autodiff-grad="func=f wrt=0,1" \
// RUN:   --autodiff-pipeline | FileCheck %s

// CHECK-LABEL: func private @f.gradient
// CHECK-COUNT-2: vector.contract
// CHECK-NOT: vector.contract
// CHECK: return
func.func @f(%a: vector<2x4xf32>, %b: vector<4x3xf32>, %c: vector<2x3xf32>) -> vector<2x3xf32> {
  %r = vector.contract {
      indexing_maps = [affine_map<(i, j, k) -> (i, k)>, affine_map<(i, j, k) -> (k, j)>,
                       affine_map<(i, j, k) -> (i, j)>],
      iterator_types = ["parallel", "parallel", "reduction"]}
      %a, %b, %c : vector<2x4xf32>, vector<4x3xf32> into vector<2x3xf32>
  return %r : vector<2x3xf32>
}

// -----

// A load of a whole vector needs the alignment of its memory, also in a shadow.
// CHECK-LABEL: func private @f.gradient
// CHECK-DAG: memref.alloc() {alignment = 32 : i64} : memref<4xf64>
// CHECK-DAG: memref.alloc() {alignment = 64 : i64} : memref<8xf64>
memref.global "private" @wide : memref<8xf64> = uninitialized {alignment = 64}
func.func @f(%x: f64, %y: f64, %i: index) -> (vector<4xf64>, vector<8xf64>) {
  %narrow = memref.alloca() {alignment = 32} : memref<4xf64>
  %wide = memref.get_global @wide : memref<8xf64>
  memref.store %x, %narrow[%i] : memref<4xf64>
  memref.store %y, %wide[%i] : memref<8xf64>
  %four = vector.type_cast %narrow : memref<4xf64> to memref<vector<4xf64>>
  %eight = vector.type_cast %wide : memref<8xf64> to memref<vector<8xf64>>
  %u = memref.load %four[] : memref<vector<4xf64>>
  %v = memref.load %eight[] : memref<vector<8xf64>>
  return %u, %v : vector<4xf64>, vector<8xf64>
}

// -----

// Printing happens once, and scalable vectors pass where they are inactive.
// CHECK-LABEL: func private @f.gradient
// CHECK: vector.reduction <add>, %{{.*}} : vector<[2]xf64>
// CHECK: vector.print
// CHECK-NOT: vector.print
func.func @f(%x: f64, %y: f64, %weights: vector<[2]xf64>) -> f64 {
  %weight = vector.reduction <add>, %weights : vector<[2]xf64> into f64
  %product = arith.mulf %x, %weight : f64
  vector.print %product : f64
  %r = arith.mulf %product, %y : f64
  return %r : f64
}
