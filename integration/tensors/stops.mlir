// What only the running program can find.
//
// RUN: enzyme-mlir-opt %s --autodiff-to-llvm=check-finite=true -o %t
// RUN: not --crash mlir-runner %t -e short_seed 2>&1 | FileCheck %s --check-prefix=SEED
// RUN: not --crash mlir-runner %t -e short_tangent 2>&1 | FileCheck %s --check-prefix=TANGENT
// RUN: not --crash mlir-runner %t -e not_finite 2>&1 | FileCheck %s --check-prefix=FINITE
// RUN: not --crash mlir-runner %t -e no_stride 2>&1 | FileCheck %s --check-prefix=STRIDE
// RUN: enzyme-mlir-opt %s --autodiff-to-llvm | mlir-runner -e strong_zero | FileCheck %s --check-prefix=ZERO

!t = tensor<?xf32>

func.func @root(%x: !t) -> !t {
  // FINITE: stops.mlir:[[# @LINE + 1]]: the gradient of an operand of this operation is NaN or infinite
  %y = math.sqrt %x : !t
  return %y : !t
}

func.func @zeros(%n: index) -> !t {
  %zero = arith.constant 0.0 : f32
  %t = tensor.splat %zero[%n] : !t
  return %t : !t
}

func.func @first(%t: !t) -> f32 {
  %c0 = arith.constant 0 : index
  %r = tensor.extract %t[%c0] : !t
  return %r : f32
}

func.func @gradient(%n: index, %m: index) -> f32 {
  %x = call @zeros(%n) : (index) -> !t
  %seed = call @zeros(%m) : (index) -> !t
  // SEED: stops.mlir:[[# @LINE + 1]]: the seed of result 0 has other sizes than its primal
  %dx = autodiff.diff reverse @root(%x, %seed) [active] -> [active] : (!t, !t) -> !t
  %r = call @first(%dx) : (!t) -> f32
  return %r : f32
}

func.func @short_seed() -> f32 {
  %c2 = arith.constant 2 : index
  %c3 = arith.constant 3 : index
  %r = call @gradient(%c3, %c2) : (index, index) -> f32
  return %r : f32
}

func.func @not_finite() -> f32 {
  %c2 = arith.constant 2 : index
  %r = call @gradient(%c2, %c2) : (index, index) -> f32
  return %r : f32
}

func.func @short_tangent() -> f32 {
  %c2 = arith.constant 2 : index
  %c3 = arith.constant 3 : index
  %x = call @zeros(%c3) : (index) -> !t
  %dx = call @zeros(%c2) : (index) -> !t
  // TANGENT: stops.mlir:[[# @LINE + 1]]: the tangent of argument 0 has other sizes than its primal
  %r = autodiff.diff forward @first(%x, %dx) [dup] -> [dup] : (!t, !t) -> f32
  return %r : f32
}

// ZERO: 0.000000e+00
func.func @strong_zero() -> f32 {
  %c2 = arith.constant 2 : index
  %x = call @zeros(%c2) : (index) -> !t
  %dx = autodiff.diff reverse @root(%x, %x) [active] -> [active] {strong_zero} : (!t, !t) -> !t
  %r = call @first(%dx) : (!t) -> f32
  return %r : f32
}

func.func @every(%x: !t, %stride: index) -> tensor<2xf32> {
  // STRIDE: stops.mlir:[[# @LINE + 1]]: this slice has a stride of zero
  %r = tensor.extract_slice %x[0] [2] [%stride] : !t to tensor<2xf32>
  return %r : tensor<2xf32>
}

func.func @no_stride() -> f32 {
  %c0 = arith.constant 0 : index
  %c2 = arith.constant 2 : index
  %x = call @zeros(%c2) : (index) -> !t
  %seed = arith.constant dense<1.0> : tensor<2xf32>
  %dx = autodiff.diff reverse @every(%x, %c0, %seed) [active, const] -> [active]
      : (!t, index, tensor<2xf32>) -> !t
  %r = call @first(%dx) : (!t) -> f32
  return %r : f32
}
