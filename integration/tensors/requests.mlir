// Requests whose own arguments and results are tensors. AddressSanitizer checks that each buffer is
// freed once, and that the function's own memref is left alone.
//
// RUN: clang -c %S/../Inputs/check.c -o %t.o
// DEFINE: %{run} = --emit-llvm | sed 's/^\(define.*)\)/\1 sanitize_address/' > %t.ll \
// DEFINE:   && clang -w -fsanitize=address %t.ll %t.o -lm -o %t && %t
// RUN: enzyme-mlir-opt %s --autodiff-to-llvm %{run}
// RUN: enzyme-mlir-opt %s --autodiff-to-llvm="plan-tape=false optimize=false" %{run}

!t = tensor<?xf64>

func.func private @expect(f64, f64)

func.func @new_counter() -> memref<f64> attributes {no_inline} {
  %zero = arith.constant 0.0 : f64
  %counter = memref.alloc() : memref<f64>
  memref.store %zero, %counter[] : memref<f64>
  return %counter : memref<f64>
}

// Three times, (a, b) becomes (ab, a) or (b, a) in turn. That gives (a^2 b, a), with one more copy
// of the first.
func.func @f(%a: !t, %b: !t, %unused: !t) -> (!t, !t, !t) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c3 = tensor.dim %a, %c0 : !t
  %counter = call @new_counter() : () -> memref<f64>
  %r:2 = scf.for %i = %c0 to %c3 step %c1 iter_args(%x = %a, %y = %b) -> (!t, !t) {
    %swaps = arith.cmpi eq, %i, %c1 : index
    %next = scf.if %swaps -> !t {
      scf.yield %y : !t
    } else {
      %product = arith.mulf %x, %y : !t
      scf.yield %product : !t
    }
    scf.yield %next, %x : !t, !t
  }
  memref.dealloc %counter : memref<f64>
  return %r#0, %r#1, %r#0 : !t, !t, !t
}

func.func private @all(%value: f64, %n: index) -> !t {
  %t = tensor.splat %value[%n] : !t
  return %t : !t
}

func.func private @check(%t: !t, %n: index, %expected: f64) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  scf.for %i = %c0 to %n step %c1 {
    %actual = tensor.extract %t[%i] : !t
    func.call @expect(%actual, %expected) : (f64, f64) -> ()
  }
  return
}

func.func @main() -> i32 {
  %n = arith.constant 3 : index
  %m = arith.constant 5 : index
  %f0 = arith.constant 0.0 : f64
  %f1 = arith.constant 1.0 : f64
  %f2 = arith.constant 2.0 : f64
  %f3 = arith.constant 3.0 : f64
  %f4 = arith.constant 4.0 : f64
  %f12 = arith.constant 12.0 : f64
  %f13 = arith.constant 13.0 : f64
  %f16 = arith.constant 16.0 : f64
  %a = call @all(%f2, %n) : (f64, index) -> !t
  %b = call @all(%f3, %n) : (f64, index) -> !t
  %other = call @all(%f3, %m) : (f64, index) -> !t
  %ones = call @all(%f1, %n) : (f64, index) -> !t

  %g:3 = autodiff.diff reverse @f(%a, %b, %other, %ones, %ones)
      [active, active, active] -> [active, active, const] : (!t, !t, !t, !t, !t) -> (!t, !t, !t)
  call @check(%g#0, %n, %f13) : (!t, index, f64) -> ()
  call @check(%g#1, %n, %f4) : (!t, index, f64) -> ()
  call @check(%g#2, %m, %f0) : (!t, index, f64) -> ()

  %d:5 = autodiff.diff forward @f(%a, %ones, %b, %ones, %other) [dup, dup, const] -> [dup, dup, const]
      {with_primal} : (!t, !t, !t, !t, !t) -> (!t, !t, !t, !t, !t)
  call @check(%d#0, %n, %f12) : (!t, index, f64) -> ()
  call @check(%d#2, %n, %f12) : (!t, index, f64) -> ()
  call @check(%d#3, %n, %f16) : (!t, index, f64) -> ()
  call @check(%d#4, %n, %f1) : (!t, index, f64) -> ()

  %tape = autodiff.diff reverse @f(%a, %b, %other) [active, active, active] -> [active, const, const]
      {split} : (!t, !t, !t) -> !llvm.ptr
  %first:3 = autodiff.sweep %tape(%ones) {keep} : (!t) -> (!t, !t, !t)
  %second:3 = autodiff.sweep %tape(%b) : (!t) -> (!t, !t, !t)
  call @check(%first#0, %n, %f12) : (!t, index, f64) -> ()
  call @check(%second#1, %n, %f12) : (!t, index, f64) -> ()
  call @check(%second#2, %m, %f0) : (!t, index, f64) -> ()

  call @check(%a, %n, %f2) : (!t, index, f64) -> ()
  call @check(%ones, %n, %f1) : (!t, index, f64) -> ()
  %status = arith.constant 0 : i32
  return %status : i32
}
