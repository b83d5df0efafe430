// RUN: enzyme-mlir-opt %s --split-input-file --autodiff-pipeline \
// RUN:   | FileCheck %s --implicit-check-not=scf.for --implicit-check-not=memref \
// RUN:       --implicit-check-not=malloc

// The gradient of a matrix product is two more, and nothing else.

// CHECK-DAG: #[[$IK:.*]] = affine_map<(d0, d1, d2) -> (d0, d2)>
// CHECK-DAG: #[[$JK:.*]] = affine_map<(d0, d1, d2) -> (d1, d2)>
// CHECK-DAG: #[[$KI:.*]] = affine_map<(d0, d1, d2) -> (d2, d0)>
// CHECK-DAG: #[[$KJ:.*]] = affine_map<(d0, d1, d2) -> (d2, d1)>
// CHECK:     func.func private @product.gradient(%[[A:.*]]: tensor<?x8xf32>, %[[B:.*]]: tensor<8x4xf32>, %{{.*}}: tensor<?x4xf32>, %[[SEED:.*]]: tensor<?x4xf32>)
// CHECK-NOT: linalg.{{generic|matmul}}
// CHECK:     %[[DA:.*]] = linalg.matmul indexing_maps = [#[[$IK]], #[[$JK]], #{{.*}}] ins(%[[SEED]], %[[B]] :
// CHECK-NOT: linalg.{{generic|matmul}}
// CHECK:     %[[DB:.*]] = linalg.matmul indexing_maps = [#[[$KI]], #[[$KJ]], #{{.*}}] ins(%[[A]], %[[SEED]] :
// CHECK-NEXT: return %[[DA]], %[[DB]]

!a = tensor<?x8xf32>
!b = tensor<8x4xf32>
!c = tensor<?x4xf32>

func.func @product(%a: !a, %b: !b, %c: !c) -> !c {
  %r = linalg.matmul ins(%a, %b : !a, !b) outs(%c : !c) -> !c
  return %r : !c
}

func.func @reverse(%a: !a, %b: !b, %c: !c, %seed: !c) -> (!a, !b) {
  %da, %db = autodiff.diff reverse @product(%a, %b, %c, %seed)
      [active, active, const] -> [active] : (!a, !b, !c, !c) -> (!a, !b)
  return %da, %db : !a, !b
}

// -----

// So is its tangent.

// CHECK-LABEL: func.func private @batch.derivative
// CHECK:         linalg.batch_matmul
// CHECK-COUNT-2: linalg.contract
// CHECK-NEXT:    return

!t = tensor<2x4x4xbf16>

func.func @batch(%a: !t, %b: !t, %c: !t) -> !t {
  %r = linalg.batch_matmul ins(%a, %b : !t, !t) outs(%c : !t) -> !t
  return %r : !t
}

func.func @forward(%a: !t, %b: !t) -> (!t, !t) {
  %r:2 = autodiff.diff forward @batch(%a, %b, %b, %a, %a) [dup, dup, const] -> [dup]
      {with_primal} : (!t, !t, !t, !t, !t) -> (!t, !t)
  return %r#0, %r#1 : !t, !t
}

// -----

// The slope of tanh is read from its result, and the function stays as written.

// CHECK-LABEL: func.func @squash
// CHECK-NEXT:    math.tanh %{{.*}} : tensor<16xf32>
// CHECK-LABEL: func.func private @squash.gradient
// CHECK:         %[[Y:.*]] = linalg.generic
// CHECK:           math.tanh
// CHECK:         linalg.generic {{.*}} ins(%[[Y]],
// CHECK-NOT:     math.

func.func @squash(%x: tensor<16xf32>) -> tensor<16xf32> {
  %y = math.tanh %x : tensor<16xf32>
  return %y : tensor<16xf32>
}

func.func @reverse(%x: tensor<16xf32>, %seed: tensor<16xf32>) -> tensor<16xf32> {
  %dx = autodiff.diff reverse @squash(%x, %seed) [active] -> [active]
      : (tensor<16xf32>, tensor<16xf32>) -> tensor<16xf32>
  return %dx : tensor<16xf32>
}
