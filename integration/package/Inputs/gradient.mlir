func.func private @expect(f64, f64)
func.func private @gradient(f64, f64) -> (f64, f64)

func.func @norm(%x: f64, %y: f64) -> f64 {
  %xx = arith.mulf %x, %x : f64
  %sum = math.fma %y, %y, %xx : f64
  %norm = math.sqrt %sum : f64
  return %norm : f64
}

func.func @main() -> i32 {
  %x = arith.constant 3.0 : f64
  %y = arith.constant 4.0 : f64
  %dx = arith.constant 0.6 : f64
  %dy = arith.constant 0.8 : f64
  %seed = arith.constant 1.0 : f64
  %gradient:2 = call @gradient(%x, %y) : (f64, f64) -> (f64, f64)
  call @expect(%gradient#0, %dx) : (f64, f64) -> ()
  call @expect(%gradient#1, %dy) : (f64, f64) -> ()
  %tangent = autodiff.diff forward @norm(%x, %seed, %y) [dup, const] -> [dup]
      : (f64, f64, f64) -> f64
  call @expect(%tangent, %dx) : (f64, f64) -> ()
  %status = arith.constant 0 : i32
  return %status : i32
}
