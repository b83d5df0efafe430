// Structured control flow with carried values, in both modes.
// RUN: %check-mlir %s

// x^n.
// EXPECT: @power(2, 0) is 1 with slope 0
// EXPECT: @power(2, 5) is 32 with slope 80
func.func @power(%x: f64, %n: index) -> f64 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %one = arith.constant 1.0 : f64
  %r = scf.for %i = %c0 to %n step %c1 iter_args(%p = %one) -> f64 {
    %next = arith.mulf %p, %x : f64
    scf.yield %next : f64
  }
  return %r : f64
}

// The sum of i x^2 for i = 1, 4, 7, ... below n.
// EXPECT: @strided(2, 1) is 0 with slope 0
// EXPECT: @strided(2, 8) is 48 with slope 48
// EXPECT: @strided(2, 7) is 20 with slope 20
func.func @strided(%x: f64, %n: index) -> f64 {
  %lower = arith.constant 1 : i32
  %step = arith.constant 3 : i32
  %upper = arith.index_cast %n : index to i32
  %zero = arith.constant 0.0 : f64
  %r = scf.for %i = %lower to %upper step %step iter_args(%sum = %zero) -> f64 : i32 {
    %weight = arith.sitofp %i : i32 to f64
    %scaled = arith.mulf %weight, %x : f64
    %term = arith.mulf %scaled, %x : f64
    %next = arith.addf %sum, %term : f64
    scf.yield %next : f64
  }
  return %r : f64
}

// x to the n-th Fibonacci number: the carried values change places.
// EXPECT: @fibonacci(2, 1) is 2 with slope 1
// EXPECT: @fibonacci(2, 5) is 32 with slope 80
func.func @fibonacci(%x: f64, %n: index) -> f64 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %one = arith.constant 1.0 : f64
  %r:2 = scf.for %i = %c0 to %n step %c1 iter_args(%a = %one, %b = %x) -> (f64, f64) {
    %next = arith.mulf %a, %b : f64
    scf.yield %b, %next : f64, f64
  }
  return %r#0 : f64
}

// x^(n (n - 1) / 2).
// EXPECT: @triangular(2, 4) is 64 with slope 192
func.func @triangular(%x: f64, %n: index) -> f64 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %one = arith.constant 1.0 : f64
  %r = scf.for %i = %c0 to %n step %c1 iter_args(%outer = %one) -> f64 {
    %row = scf.for %j = %c0 to %i step %c1 iter_args(%p = %outer) -> f64 {
      %next = arith.mulf %p, %x : f64
      scf.yield %next : f64
    }
    scf.yield %row : f64
  }
  return %r : f64
}

// The first of x^2, x^5, x^11, ... that is at least n. Both regions compute.
// EXPECT: @untilLarge(2, 1) is 4 with slope 4
// EXPECT: @untilLarge(2, 100) is 2048 with slope 11264
func.func @untilLarge(%x: f64, %n: index) -> f64 {
  %integer = arith.index_cast %n : index to i64
  %limit = arith.sitofp %integer : i64 to f64
  %r = scf.while (%v = %x) : (f64) -> f64 {
    %grown = arith.mulf %v, %x : f64
    %small = arith.cmpf olt, %grown, %limit : f64
    scf.condition(%small) %grown : f64
  } do {
  ^bb0(%v: f64):
    %square = arith.mulf %v, %v : f64
    scf.yield %square : f64
  }
  return %r : f64
}

// x^3 if x < n, and otherwise 5 x.
// EXPECT: @branch(2, 3) is 8 with slope 12
// EXPECT: @branch(2, 1) is 10 with slope 5
func.func @branch(%x: f64, %n: index) -> f64 {
  %integer = arith.index_cast %n : index to i64
  %limit = arith.sitofp %integer : i64 to f64
  %small = arith.cmpf olt, %x, %limit : f64
  %r:2 = scf.if %small -> (f64, f64) {
    %square = arith.mulf %x, %x : f64
    scf.yield %square, %x : f64, f64
  } else {
    %five = arith.constant 5.0 : f64
    scf.yield %x, %five : f64, f64
  }
  %product = arith.mulf %r#0, %r#1 : f64
  return %product : f64
}

// x, x^2, x^3, x^3 + x, x^4 + x^2, ...
// EXPECT: @cases(2, 4) is 20 with slope 36
func.func @cases(%x: f64, %n: index) -> f64 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %r = scf.for %i = %c0 to %n step %c1 iter_args(%v = %x) -> f64 {
    %next = scf.index_switch %i -> f64
    case 0 {
      %square = arith.mulf %v, %v : f64
      scf.yield %square : f64
    }
    case 2 {
      %sum = arith.addf %v, %x : f64
      scf.yield %sum : f64
    }
    default {
      %product = arith.mulf %v, %x : f64
      scf.yield %product : f64
    }
    scf.yield %next : f64
  }
  return %r : f64
}

// A count that loses its high bits in a narrow integer: 258 becomes 2.
// EXPECT: @narrowed_count(3, 258) is 81 with slope 108
func.func @narrowed_count(%x: f64, %n: index) -> f64 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %one = arith.constant 1.0 : f64
  %byte = arith.index_castui %n : index to i8
  %unsigned = arith.index_castui %byte : i8 to index
  %signed_byte = arith.index_cast %n : index to i8
  %signed = arith.index_cast %signed_byte : i8 to index
  %count = arith.addi %unsigned, %signed : index
  %power = scf.for %i = %c0 to %count step %c1 iter_args(%p = %one) -> f64 {
    %next = arith.mulf %p, %x : f64
    scf.yield %next : f64
  }
  return %power : f64
}
