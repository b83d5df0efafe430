// RUN: enzyme-mlir-opt %s --split-input-file --allow-unregistered-dialect --autodiff-pipeline \
// RUN:   --verify-diagnostics=only-expected -o /dev/null

func.func @f(%x: tensor<4xf32>) -> tensor<4xf32> {
  // expected-error @below {{'other.op' is on an active path but has no derivative rule}}
  %y = "other.op"(%x) : (tensor<4xf32>) -> tensor<4xf32>
  return %y : tensor<4xf32>
}

func.func @g(%x: tensor<4xf32>) -> tensor<4xf32> {
  %r = autodiff.diff reverse @f(%x, %x) [active] -> [active] : (tensor<4xf32>, tensor<4xf32>) -> tensor<4xf32>
  return %r : tensor<4xf32>
}

// -----

func.func @f(%x: tensor<4xf32>) -> tensor<4xf32> {
  %y = linalg.map ins(%x : tensor<4xf32>) outs(%x : tensor<4xf32>) (%in: f32, %out: f32) {
    // expected-error @below {{'other.op' is on an active path but has no derivative rule}}
    %e = "other.op"(%in) : (f32) -> f32
    linalg.yield %e : f32
  }
  return %y : tensor<4xf32>
}

func.func @g(%x: tensor<4xf32>) -> tensor<4xf32> {
  %r = autodiff.diff forward @f(%x, %x) [dup] -> [dup] : (tensor<4xf32>, tensor<4xf32>) -> tensor<4xf32>
  return %r : tensor<4xf32>
}

// -----

func.func @f(%x: tensor<4xf32>) -> tensor<4xf32> {
  // expected-error @below {{cannot follow the bits of active floats through an array of integers}}
  %bits = arith.bitcast %x : tensor<4xf32> to tensor<4xi32>
  %mask = arith.constant dense<0x7FFFFFFF> : tensor<4xi32>
  %positive = arith.andi %bits, %mask : tensor<4xi32>
  // expected-note @below {{they may become floats again here}}
  %y = tensor.bitcast %positive : tensor<4xi32> to tensor<4xf32>
  return %y : tensor<4xf32>
}

func.func @g(%x: tensor<4xf32>) -> tensor<4xf32> {
  %r = autodiff.diff reverse @f(%x, %x) [active] -> [active] : (tensor<4xf32>, tensor<4xf32>) -> tensor<4xf32>
  return %r : tensor<4xf32>
}

// -----

func.func @f(%x: tensor<*xf32>) -> f32 {
  %c0 = arith.constant 0 : index
  // expected-error @below {{'tensor.cast' is on an active path but has no derivative rule; use ranked tensors without an encoding}}
  %t = tensor.cast %x : tensor<*xf32> to tensor<?xf32>
  %y = tensor.extract %t[%c0] : tensor<?xf32>
  return %y : f32
}

func.func @g(%x: tensor<*xf32>) -> f32 {
  %r = autodiff.diff forward @f(%x, %x) [dup] -> [dup] : (tensor<*xf32>, tensor<*xf32>) -> f32
  return %r : f32
}

// -----

!sparse = tensor<4xf32, #sparse_tensor.encoding<{map = (i) -> (i : compressed)}>>

func.func @f(%x: !sparse, %start: tensor<f32>) -> tensor<f32> {
  // expected-error @below {{'linalg.dot' is on an active path but has no derivative rule; use ranked tensors without an encoding}}
  %y = linalg.dot ins(%x, %x : !sparse, !sparse) outs(%start : tensor<f32>) -> tensor<f32>
  return %y : tensor<f32>
}

func.func @g(%x: !sparse, %start: tensor<f32>) -> tensor<f32> {
  %r = autodiff.diff forward @f(%x, %x, %start) [dup, const] -> [dup] : (!sparse, !sparse, tensor<f32>) -> tensor<f32>
  return %r : tensor<f32>
}

// -----

func.func private @__enzyme_checkpoint(i32)

func.func @f(%x: tensor<4xf32>, %n: index) -> tensor<4xf32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %snapshots = arith.constant 2 : i32
  // expected-error @below {{a snapshot cannot hold a value that this loop carries}}
  %y = scf.for %i = %c0 to %n step %c1 iter_args(%t = %x) -> tensor<4xf32> {
    func.call @__enzyme_checkpoint(%snapshots) : (i32) -> ()
    %next = math.sin %t : tensor<4xf32>
    scf.yield %next : tensor<4xf32>
  }
  return %y : tensor<4xf32>
}

func.func @g(%x: tensor<4xf32>, %n: index) -> tensor<4xf32> {
  %r = autodiff.diff reverse @f(%x, %n, %x) [active, const] -> [active] : (tensor<4xf32>, index, tensor<4xf32>) -> tensor<4xf32>
  return %r : tensor<4xf32>
}

// -----

func.func @f(%x: tensor<4xf32>) -> tensor<3xf32> {
  // expected-error @below {{use linalg.broadcast in place of a stride of zero}}
  %y = tensor.extract_slice %x[1] [3] [0] : tensor<4xf32> to tensor<3xf32>
  return %y : tensor<3xf32>
}

func.func @g(%x: tensor<4xf32>, %seed: tensor<3xf32>) -> tensor<4xf32> {
  %r = autodiff.diff reverse @f(%x, %seed) [active] -> [active] : (tensor<4xf32>, tensor<3xf32>) -> tensor<4xf32>
  return %r : tensor<4xf32>
}

// -----

func.func @f(%m: memref<4xf32>) {
  %t = bufferization.to_tensor %m restrict writable : memref<4xf32> to tensor<4xf32>
  %half = tensor.extract_slice %t[0] [2] [1] : tensor<4xf32> to tensor<2xf32>
  %y = math.sin %half : tensor<2xf32>
  // expected-error @below {{cannot differentiate this write to a memref through other tensors}}
  %r = bufferization.materialize_in_destination %y in %half : (tensor<2xf32>, tensor<2xf32>) -> tensor<2xf32>
  return
}

func.func @g(%m: memref<4xf32>, %dm: memref<4xf32>) {
  autodiff.diff reverse @f(%m, %dm) [dup] -> [] : (memref<4xf32>, memref<4xf32>) -> ()
  return
}
