// Checks each derivative, in both modes, against a closed form.
// `@expect(actual, expected)` comes from whoever runs this.

func.func private @expect(f64, f64)

// n-fold softplus is log(n + exp(x)).
func.func @nested(%x: f64, %a: f64, %n: i64) -> f64 {
  %start = arith.mulf %a, %x : f64
  %y = toy.repeat %n(%start) {
  ^bb0(%value: f64):
    %next = toy.softplus %value : f64
    toy.yield %next : f64
  } : (f64) -> f64
  return %y : f64
}

// x a^n, with a from outside the region.
func.func @power(%x: f64, %a: f64, %n: i64) -> f64 {
  %y = toy.repeat %n(%x) {
  ^bb0(%value: f64):
    %next = arith.mulf %value, %a : f64
    toy.yield %next : f64
  } : (f64) -> f64
  return %y : f64
}

// The same, in memory that each step overwrites.
func.func @in_memory(%x: f64, %a: f64, %n: i64) -> f64 {
  %cell = memref.alloca() : memref<f64>
  memref.store %x, %cell[] : memref<f64>
  toy.repeat %n() {
    %value = memref.load %cell[] : memref<f64>
    %next = arith.mulf %value, %a : f64
    memref.store %next, %cell[] : memref<f64>
  } : () -> ()
  %y = memref.load %cell[] : memref<f64>
  return %y : f64
}

func.func @main() -> i32 {
  %zero = arith.constant 0.0 : f64
  %one = arith.constant 1.0 : f64
  %x = arith.constant 0.5 : f64
  %a = arith.constant 2.0 : f64
  %n = arith.constant 3 : i64
  %never = arith.constant 0 : i64

  // With a x = 1, the slope in that product is e / (3 + e).
  %by_a = arith.constant 0.23768344320933585 : f64
  %by_x = arith.constant 0.9507337728373434 : f64
  %r0:2 = autodiff.diff reverse @nested(%x, %a, %n, %one) [active, active, const] -> [active]
      : (f64, f64, i64, f64) -> (f64, f64)
  %f0:2 = autodiff.diff forward @nested(%x, %one, %zero, %a, %zero, %one, %n)
      [dup, dup, const] -> [dup] {width = 2 : i32}
      : (f64, f64, f64, f64, f64, f64, i64) -> (f64, f64)
  call @expect_both(%r0#0, %f0#0, %by_x) : (f64, f64, f64) -> ()
  call @expect_both(%r0#1, %f0#1, %by_a) : (f64, f64, f64) -> ()

  %cube = arith.constant 8.0 : f64
  %slope = arith.constant 6.0 : f64
  %r1:2 = autodiff.diff reverse @power(%x, %a, %n, %one) [active, active, const] -> [active]
      : (f64, f64, i64, f64) -> (f64, f64)
  %f1 = autodiff.diff forward @power(%x, %a, %one, %n) [const, dup, const] -> [dup]
      : (f64, f64, f64, i64) -> f64
  call @expect(%r1#0, %cube) : (f64, f64) -> ()
  call @expect_both(%r1#1, %f1, %slope) : (f64, f64, f64) -> ()

  %r2:2 = autodiff.diff reverse @in_memory(%x, %a, %n, %one) [active, active, const] -> [active]
      : (f64, f64, i64, f64) -> (f64, f64)
  %f2 = autodiff.diff forward @in_memory(%x, %a, %one, %n) [const, dup, const] -> [dup]
      : (f64, f64, f64, i64) -> f64
  call @expect(%r2#0, %cube) : (f64, f64) -> ()
  call @expect_both(%r2#1, %f2, %slope) : (f64, f64, f64) -> ()

  %r3 = autodiff.diff reverse @power(%x, %a, %never, %one) [active, const, const] -> [active]
      : (f64, f64, i64, f64) -> f64
  %f3 = autodiff.diff forward @power(%x, %one, %a, %never) [dup, const, const] -> [dup]
      : (f64, f64, f64, i64) -> f64
  call @expect_both(%r3, %f3, %one) : (f64, f64, f64) -> ()

  %status = arith.constant 0 : i32
  return %status : i32
}

func.func @expect_both(%reverse: f64, %forward: f64, %expected: f64) {
  call @expect(%reverse, %expected) : (f64, f64) -> ()
  call @expect(%forward, %expected) : (f64, f64) -> ()
  return
}
