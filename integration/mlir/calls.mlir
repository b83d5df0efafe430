// Calls, recursion and nested requests, in both modes.
// RUN: %check-mlir %s

func.func private @productAndSum(%a: f64, %b: f64) -> (f64, f64) attributes {no_inline} {
  %product = arith.mulf %a, %b : f64
  %sum = arith.addf %a, %b : f64
  return %product, %sum : f64, f64
}

// 3 x (x + 3), with the callee's second argument constant and then active.
// EXPECT: @twoResults(2, 0) is 30 with slope 21
func.func @twoResults(%x: f64, %n: index) -> f64 {
  %three = arith.constant 3.0 : f64
  %first:2 = call @productAndSum(%x, %three) : (f64, f64) -> (f64, f64)
  %second:2 = call @productAndSum(%first#0, %first#1) : (f64, f64) -> (f64, f64)
  return %second#0 : f64
}

// x^n.
// EXPECT: @recursive(2, 0) is 1 with slope 0
// EXPECT: @recursive(2, 5) is 32 with slope 80
func.func @recursive(%x: f64, %n: index) -> f64 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %done = arith.cmpi eq, %n, %c0 : index
  %r = scf.if %done -> f64 {
    %one = arith.constant 1.0 : f64
    scf.yield %one : f64
  } else {
    %less = arith.subi %n, %c1 : index
    %rest = func.call @recursive(%x, %less) : (f64, index) -> f64
    %product = arith.mulf %rest, %x : f64
    scf.yield %product : f64
  }
  return %r : f64
}

// x^(2^n), through @squared and back.
// EXPECT: @mutual(2, 3) is 256 with slope 1024
func.func @mutual(%x: f64, %n: index) -> f64 {
  %c0 = arith.constant 0 : index
  %done = arith.cmpi eq, %n, %c0 : index
  cf.cond_br %done, ^base, ^recur
^base:
  return %x : f64
^recur:
  %r = call @squared(%x, %n) : (f64, index) -> f64
  return %r : f64
}

func.func private @squared(%x: f64, %n: index) -> f64 {
  %c1 = arith.constant 1 : index
  %less = arith.subi %n, %c1 : index
  %rest = call @mutual(%x, %less) : (f64, index) -> f64
  %square = arith.mulf %rest, %rest : f64
  return %square : f64
}

// n x^(n - 1).
// EXPECT: @slope(2, 4) is 32 with slope 48
func.func @slope(%x: f64, %n: index) -> f64 {
  %one = arith.constant 1.0 : f64
  %d = autodiff.diff reverse @recursive(%x, %n, %one) [active, const] -> [active]
      : (f64, index, f64) -> f64
  return %d : f64
}
