// Rules in IR on tensors. They give twice the true slope, which shows that they are used.
//
// RUN: %check-mlir %s

// Three elements, each squared three times. The rules add a factor of 8.
// EXPECT: @powers(1.5, 3) is 76.88671875 with slope 3280.5

!t = tensor<?xf64>

func.func private @square(%x: !t, %unused: !t) -> (!t, !t) attributes {
    autodiff.tangent_rule = @square_tangent, autodiff.reverse_rule = @square_reverse} {
  %y = arith.mulf %x, %x : !t
  return %y, %x : !t, !t
}

func.func private @four_times(%x: !t, %d: !t) -> !t {
  %one = arith.mulf %x, %d : !t
  %two = arith.addf %one, %one : !t
  %four = arith.addf %two, %two : !t
  return %four : !t
}

func.func private @square_tangent(%x: !t, %dx: !t, %unused: !t, %dunused: !t) -> (!t, !t, !t, !t) {
  %y = arith.mulf %x, %x : !t
  %slope = call @four_times(%x, %dx) : (!t, !t) -> !t
  %dy = arith.addf %slope, %dunused : !t
  return %y, %dy, %x, %dx : !t, !t, !t, !t
}

func.func private @square_reverse(%x: !t, %unused: !t, %dy: !t, %dcopy: !t) -> (!t, !t) {
  %slope = call @four_times(%x, %dy) : (!t, !t) -> !t
  %dx = arith.addf %slope, %dcopy : !t
  return %dx, %dy : !t, !t
}

func.func @powers(%x: f64, %n: index) -> f64 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %one = arith.constant 1.0 : f64
  %ones = tensor.splat %one[%n] : !t
  %start = tensor.splat %x[%n] : !t
  %end = scf.for %i = %c0 to %n step %c1 iter_args(%t = %start) -> !t {
    %next:2 = func.call @square(%t, %ones) : (!t, !t) -> (!t, !t)
    scf.yield %next#0 : !t
  }
  %zero = arith.constant dense<0.0> : tensor<f64>
  %sum = linalg.dot ins(%end, %ones : !t, !t) outs(%zero : tensor<f64>) -> tensor<f64>
  %r = tensor.extract %sum[] : tensor<f64>
  return %r : f64
}
