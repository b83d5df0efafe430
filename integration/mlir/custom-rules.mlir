// RUN: %check-mlir %s
// Rules on values. Each function goes through @opaque, so only its rule can
// differentiate it.

// No forward rule, and nothing saved.
func.func @cube(%x: f64) -> f64
    attributes {autodiff.tangent_rule = @cube_tangent, autodiff.reverse_rule = @cube_reverse} {
  %hidden = call @opaque(%x) : (f64) -> f64
  %square = arith.mulf %hidden, %hidden : f64
  %y = arith.mulf %square, %hidden : f64
  return %y : f64
}
func.func @cube_reverse(%x: f64, %seed: f64) -> f64 {
  %three = arith.constant 3.0 : f64
  %square = arith.mulf %x, %x : f64
  %slope = arith.mulf %three, %square : f64
  %dx = arith.mulf %slope, %seed : f64
  return %dx : f64
}
func.func @cube_tangent(%x: f64, %dx: f64) -> (f64, f64) {
  %y = call @cube(%x) : (f64) -> f64
  %dy = call @cube_reverse(%x, %dx) : (f64, f64) -> f64
  return %y, %dy : f64, f64
}

// EXPECT: @cubes(2, 2) is 512 with slope 2304
// EXPECT: @cubes(2, 0) is 2 with slope 1
func.func @cubes(%x: f64, %n: index) -> f64 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %y = scf.for %i = %c0 to %n step %c1 iter_args(%v = %x) -> f64 {
    %next = func.call @cube(%v) : (f64) -> f64
    scf.yield %next : f64
  }
  return %y : f64
}

// The rule is infinite where its result is not used.
// EXPECT: @untaken(1e200, 0) is 1e200 with slope 1
func.func @untaken(%x: f64, %n: index) -> f64 {
  %c0 = arith.constant 0 : index
  %y = call @cube(%x) : (f64) -> f64
  %none = arith.cmpi eq, %n, %c0 : index
  %chosen = arith.select %none, %x, %y : f64
  return %chosen : f64
}

// An outer request differentiates the rule that the inner one calls.
// EXPECT: @slope_of_cubes(2, 1) is 12 with slope 12
func.func @slope_of_cubes(%x: f64, %n: index) -> f64 {
  %one = arith.constant 1.0 : f64
  %dx = autodiff.diff reverse @cubes(%x, %n, %one) [active, const] -> [active]
      : (f64, index, f64) -> f64
  return %dx : f64
}

// Several results, integers among them, and saved values: (a b, n, a / b).
func.func @pair(%a: f64, %n: index, %b: f64) -> (f64, index, f64) attributes {
    autodiff.tangent_rule = @pair_tangent, autodiff.forward_rule = @pair_forward,
    autodiff.reverse_rule = @pair_reverse} {
  %hidden = call @opaque(%a) : (f64) -> f64
  %product = arith.mulf %hidden, %b : f64
  %quotient = arith.divf %hidden, %b : f64
  return %product, %n, %quotient : f64, index, f64
}
func.func @pair_tangent(%a: f64, %da: f64, %n: index, %b: f64, %db: f64)
    -> (f64, f64, index, f64, f64) {
  %y:3 = call @pair(%a, %n, %b) : (f64, index, f64) -> (f64, index, f64)
  %left = arith.mulf %da, %b : f64
  %dproduct = math.fma %a, %db, %left : f64
  %lost = arith.mulf %y#2, %db : f64
  %top = arith.subf %da, %lost : f64
  %dquotient = arith.divf %top, %b : f64
  return %y#0, %dproduct, %y#1, %y#2, %dquotient : f64, f64, index, f64, f64
}
func.func @pair_forward(%a: f64, %n: index, %b: f64) -> (f64, index, f64, f64, memref<f64>) {
  %y:3 = call @pair(%a, %n, %b) : (f64, index, f64) -> (f64, index, f64)
  %box = memref.alloc() : memref<f64>
  memref.store %a, %box[] : memref<f64>
  return %y#0, %y#1, %y#2, %y#2, %box : f64, index, f64, f64, memref<f64>
}
func.func @pair_reverse(%unused: f64, %n: index, %b: f64, %dproduct: f64, %dquotient: f64,
                        %quotient: f64, %box: memref<f64>) -> (f64, f64) {
  %a = memref.load %box[] : memref<f64>
  memref.dealloc %box : memref<f64>
  %scaled = arith.divf %dquotient, %b : f64
  %da = math.fma %dproduct, %b, %scaled : f64
  %gained = arith.mulf %dproduct, %a : f64
  %lost = arith.mulf %scaled, %quotient : f64
  %db = arith.subf %gained, %lost : f64
  return %da, %db : f64, f64
}

// x^3 + x
// EXPECT: @both_results(3, 0) is 30 with slope 28
func.func @both_results(%x: f64, %n: index) -> f64 {
  %square = arith.mulf %x, %x : f64
  %y:3 = call @pair(%square, %n, %x) : (f64, index, f64) -> (f64, index, f64)
  %sum = arith.addf %y#0, %y#2 : f64
  return %sum : f64
}

// 6 / x
// EXPECT: @one_result(2, 0) is 3 with slope -1.5
func.func @one_result(%x: f64, %n: index) -> f64 {
  %six = arith.constant 6.0 : f64
  %y:3 = call @pair(%six, %n, %x) : (f64, index, f64) -> (f64, index, f64)
  return %y#2 : f64
}

// Rounding, with the derivative of the identity.
func.func @round(%v: vector<2xf64>) -> vector<2xf64>
    attributes {autodiff.tangent_rule = @round_tangent, autodiff.reverse_rule = @round_reverse} {
  %y = math.floor %v : vector<2xf64>
  return %y : vector<2xf64>
}
func.func @round_tangent(%v: vector<2xf64>, %dv: vector<2xf64>) -> (vector<2xf64>, vector<2xf64>) {
  %y = call @round(%v) : (vector<2xf64>) -> vector<2xf64>
  return %y, %dv : vector<2xf64>, vector<2xf64>
}
func.func @round_reverse(%v: vector<2xf64>, %seed: vector<2xf64>) -> vector<2xf64> {
  return %seed : vector<2xf64>
}

// EXPECT: @rounded(2.5, 0) is 4 with slope 4
func.func @rounded(%x: f64, %n: index) -> f64 {
  %v = vector.broadcast %x : f64 to vector<2xf64>
  %r = call @round(%v) : (vector<2xf64>) -> vector<2xf64>
  %y = vector.reduction <mul>, %r : vector<2xf64> into f64
  return %y : f64
}

// An llvm.func may have rules of either kind.
llvm.func @double(%x: f64) -> f64
    attributes {autodiff.tangent_rule = @double_tangent, autodiff.reverse_rule = @double_reverse} {
  %hidden = func.call @opaque(%x) : (f64) -> f64
  %y = llvm.fadd %hidden, %hidden : f64
  llvm.return %y : f64
}
func.func @double_tangent(%x: f64, %dx: f64) -> (f64, f64) {
  %y = llvm.call @double(%x) : (f64) -> f64
  %dy = llvm.call @double(%dx) : (f64) -> f64
  return %y, %dy : f64, f64
}
llvm.func @double_reverse(%x: f64, %seed: f64) -> !llvm.struct<(f64)> {
  %dx = llvm.call @double(%seed) : (f64) -> f64
  %empty = llvm.mlir.poison : !llvm.struct<(f64)>
  %all = llvm.insertvalue %dx, %empty[0] : !llvm.struct<(f64)>
  llvm.return %all : !llvm.struct<(f64)>
}

// EXPECT: @doubled(3, 0) is 18 with slope 12
func.func @doubled(%x: f64, %n: index) -> f64 {
  %twice = llvm.call @double(%x) : (f64) -> f64
  %y = arith.mulf %twice, %x : f64
  return %y : f64
}

// A request may name a function that has rules.
// EXPECT: @direct(2, 0) is 8 with slope 5
func.func @direct(%x: f64, %n: index) -> f64
    attributes {autodiff.tangent_rule = @direct_tangent, autodiff.reverse_rule = @direct_reverse} {
  %y = call @cube(%x) : (f64) -> f64
  return %y : f64
}
func.func @direct_reverse(%x: f64, %n: index, %seed: f64) -> f64 {
  %five = arith.constant 5.0 : f64
  %dx = arith.mulf %five, %seed : f64
  return %dx : f64
}
func.func @direct_tangent(%x: f64, %dx: f64, %n: index) -> (f64, f64) {
  %y = call @cube(%x) : (f64) -> f64
  %dy = call @direct_reverse(%x, %n, %dx) : (f64, index, f64) -> f64
  return %y, %dy : f64, f64
}
