// Unstructured control flow, in both modes.
// RUN: %check-mlir %s

// x^n.
// EXPECT: @power(2, 0) is 1 with slope 0
// EXPECT: @power(2, 5) is 32 with slope 80
func.func @power(%x: f64, %n: index) -> f64 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %one = arith.constant 1.0 : f64
  cf.br ^head(%c0, %one : index, f64)
^head(%i: index, %p: f64):
  %more = arith.cmpi slt, %i, %n : index
  cf.cond_br %more, ^body, ^exit
^body:
  %product = arith.mulf %p, %x : f64
  %next = arith.addi %i, %c1 : index
  cf.br ^head(%next, %product : index, f64)
^exit:
  return %p : f64
}

// Multiplies by x and adds x in turn until the value passes 20. If n is 0 it
// starts by adding, so the loop has two entries and two exits.
// EXPECT: @irreducible(2, 1) is 28 with slope 48
// EXPECT: @irreducible(2, 0) is 20 with slope 28
func.func @irreducible(%x: f64, %n: index) -> f64 {
  %c0 = arith.constant 0 : index
  %limit = arith.constant 20.0 : f64
  %addFirst = arith.cmpi eq, %n, %c0 : index
  cf.cond_br %addFirst, ^add(%x : f64), ^multiply(%x : f64)
^multiply(%a: f64):
  %product = arith.mulf %a, %x : f64
  %productIsSmall = arith.cmpf olt, %product, %limit : f64
  cf.cond_br %productIsSmall, ^add(%product : f64), ^productExit
^add(%b: f64):
  %sum = arith.addf %b, %x : f64
  %sumIsSmall = arith.cmpf olt, %sum, %limit : f64
  cf.cond_br %sumIsSmall, ^multiply(%sum : f64), ^sumExit
^productExit:
  return %product : f64
^sumExit:
  return %sum : f64
}

// x^4, x^2 or x, as n is 0, 1 or more.
// EXPECT: @fallThrough(2, 0) is 16 with slope 32
// EXPECT: @fallThrough(2, 1) is 4 with slope 4
// EXPECT: @fallThrough(2, 2) is 2 with slope 1
func.func @fallThrough(%x: f64, %n: index) -> f64 {
  %flag = arith.index_cast %n : index to i32
  %valid = arith.cmpf ord, %x, %x : f64
  cf.assert %valid, "x is NaN"
  cf.switch %flag : i32, [default: ^exit(%x : f64), 0: ^twice, 1: ^once(%x : f64)]
^twice:
  %square = arith.mulf %x, %x : f64
  cf.br ^once(%square : f64)
^once(%v: f64):
  %again = arith.mulf %v, %v : f64
  cf.br ^exit(%again : f64)
^exit(%r: f64):
  return %r : f64
}
