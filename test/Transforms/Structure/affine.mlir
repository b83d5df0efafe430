// The derivative of an affine nest is an affine nest.
// RUN: enzyme-mlir-opt %s --split-input-file --autodiff-grad=func=f --autodiff-pipeline \
// RUN:   | FileCheck %s --implicit-check-not=autodiff.origin --implicit-check-not=memref.load \
// RUN:     --implicit-check-not=memref.store --implicit-check-not=scf.for

// The product itself is as it was.
// CHECK-LABEL: func.func @f(
// CHECK-NEXT: affine.for %{{.*}} = 0 to 64 step 2 {
// CHECK-NEXT: affine.for
// CHECK-NEXT: affine.for
// CHECK-NEXT: affine.load

// Its outer loop is fused with the reverse.
// CHECK-LABEL: func.func private @f.gradient(
// CHECK-SAME: %[[A:[a-z0-9]+]]: memref<64x64xf64> {llvm.noalias}, %[[DA:[a-z0-9]+]]: memref<64x64xf64>,
// CHECK: affine.for %[[I:.*]] = 0 to 32 {
// CHECK: affine.for %[[J:.*]] = 0 to 64 {
// CHECK: affine.for %[[K:.*]] = 0 to 64 {
// CHECK: affine.load %[[A]][%[[I]] * 2, %[[K]]]
// CHECK: } {tiled}
// CHECK: affine.for %[[J:.*]] = 0 to 64 {
// CHECK: affine.for %[[K:.*]] = 0 to 64 {
// CHECK: affine.store %{{.*}}, %[[DA]][%[[I]] * 2, -%[[K]] + 63]
// CHECK: } {tiled}
func.func @f(%a: memref<64x64xf64> {llvm.noalias}, %b: memref<64x64xf64> {llvm.noalias},
             %c: memref<64x64xf64> {llvm.noalias}) {
  affine.for %i = 0 to 64 step 2 {
    affine.for %j = 0 to 64 {
      affine.for %k = 0 to 64 {
        %x = affine.load %a[%i, %k] : memref<64x64xf64>
        %y = affine.load %b[%k, %j] : memref<64x64xf64>
        %z = affine.load %c[%i, %j] : memref<64x64xf64>
        %sum = math.fma %x, %y, %z : f64
        affine.store %sum, %c[%i, %j] : memref<64x64xf64>
      }
    } {tiled}
  }
  return
}

// -----

// Bounds with max and min, conditions and divisions are affine in both sweeps.
// CHECK-LABEL: func.func private @f.gradient(
// CHECK: affine.for
// CHECK: affine.for %{{.*}} = max #{{.*}} to min #
// CHECK: affine.if
// CHECK: affine.load %{{.*}} floordiv 2]
// CHECK: affine.for
// CHECK: affine.for %{{.*}} = max #{{.*}} to min #
// CHECK: affine.if
// CHECK: affine.store %{{.*}} floordiv 2
func.func @f(%x: memref<?xf64> {llvm.noalias}, %y: memref<?xf64> {llvm.noalias}, %n: index) {
  affine.for %i = 0 to %n {
    affine.for %j = max affine_map<(i) -> (0, i - 2)>(%i) to min affine_map<(i)[n] -> (n, i + 3)>(%i)[%n] {
      affine.if affine_set<(i, j) : ((i + j) mod 2 == 0)>(%i, %j) {
        %a = affine.load %x[%j floordiv 2] : memref<?xf64>
        %square = arith.mulf %a, %a : f64
        affine.store %square, %y[%j] : memref<?xf64>
      }
    }
  }
  return
}
