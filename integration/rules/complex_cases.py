"""The ops of the complex dialect."""

import cmath
import operator
from collections.abc import Callable, Iterator
from typing import Any

from .case import Case

# Clear of the poles of tan and tanh, and of the origin.
SMALL = (0.3, 1.1)

UNARY: dict[str, Callable[[complex], complex]] = {
    "neg": operator.neg,
    "conj": complex.conjugate,
    "sign": lambda z: z / abs(z),
    "sqrt": cmath.sqrt,
    "rsqrt": lambda z: 1 / cmath.sqrt(z),
    "exp": cmath.exp,
    "expm1": lambda z: cmath.exp(z) - 1,
    "log": cmath.log,
    "log1p": lambda z: cmath.log(1 + z),
    "sin": cmath.sin,
    "cos": cmath.cos,
    "tan": cmath.tan,
    "tanh": cmath.tanh,
}

BINARY: dict[str, Callable[[complex, complex], complex]] = {
    "add": operator.add,
    "sub": operator.sub,
    "mul": operator.mul,
    "div": operator.truediv,
    "pow": operator.pow,
    "atan2": lambda a, b: -1j * cmath.log((b + 1j * a) / cmath.sqrt(a * a + b * b)),
}

REAL: dict[str, Callable[[complex], Any]] = {
    "abs": abs,
    "angle": cmath.phase,
    "re": operator.attrgetter("real"),
    "im": operator.attrgetter("imag"),
}


def ops(real: str) -> Iterator[Case]:
    z = f"complex<{real}>"
    for name, value in UNARY.items():
        ranges = [SMALL] if name.startswith("tan") else []
        yield Case(f"complex.{name}", f"{z} -> {z}", value, f"%r = complex.{name} %a : $A", ranges)
    for name, both in BINARY.items():
        yield Case(f"complex.{name}", f"{z}, {z} -> {z}", both, f"%r = complex.{name} %a, %b : $A")
    for name, part in REAL.items():
        yield Case(f"complex.{name}", f"{z} -> {real}", part, f"%r = complex.{name} %a : $A")
    yield Case(
        "complex.create", f"{real}, {real} -> {z}", complex, "%r = complex.create %a, %b : $R"
    )
    yield Case(
        "complex.powi",
        f"{z} -> {z}",
        lambda a, run: a ** (-3 if run else 2),
        """%run = arith.index_cast %i : index to i32
           %minus_five = arith.constant -5 : i32
           %two = arith.constant 2 : i32
           %step = arith.muli %run, %minus_five : i32
           %n = arith.addi %step, %two : i32
           %r = complex.powi %a, %n : $A, i32""",
        takes_run=True,
    )


Z = "complex<f64>"

COMPLEX = [
    *ops("f64"),
    *ops("f32"),
    Case(
        "complex.bitcast",
        "complex<f32> -> complex<f32>",
        lambda a: a * a,
        """%bits = complex.bitcast %a : $A to i64
           %is_run = arith.cmpi ult, %i, %k : index
           %nothing = arith.constant 0 : i64
           %chosen = arith.select %is_run, %bits, %nothing : i64
           %same = complex.bitcast %chosen : i64 to $A
           %r = complex.mul %same, %a : $A""",
    ),
    Case(
        "a choice beside an infinite slope",
        f"{Z}, {Z} -> {Z}",
        lambda a, b: b * (1 + 2j),
        """%zero = complex.constant [0.0, 0.0] : $A
           %factor = complex.constant [1.0, 2.0] : $A
           %none = complex.mul %a, %zero : $A
           %root = complex.sqrt %none : $A
           %differs = complex.neq %none, %zero : $A
           %equals = complex.eq %none, %zero : $A
           %one_way = arith.select %differs, %root, %b : $A
           %either = arith.select %equals, %one_way, %root : $A
           %r = complex.mul %either, %factor : $A""",
    ),
    Case(
        "the origin",
        f"{Z} -> {Z}",
        lambda a: a + 1,
        """%zero = complex.constant [0.0, 0.0] : $A
           %none = complex.mul %a, %zero : $A
           %length = complex.abs %none : $A
           %pair = complex.create %length, %length : $A
           %n = arith.constant 0 : i32
           %one = complex.powi %none, %n : $A, i32
           %sum = complex.add %pair, %one : $A
           %r = complex.add %sum, %a : $A""",
    ),
    Case(
        "complex memory",
        f"{Z}, {Z} -> {Z}",
        lambda a, b: a * b**3 + b * a,
        """%m = memref.alloc(%k) : memref<?x$A>
           %saved = memref.alloca() : memref<2x$A>
           memref.store %a, %m[%c0] : memref<?x$A>
           memref.store %b, %m[%c1] : memref<?x$A>
           memref.copy %m, %saved : memref<?x$A> to memref<2x$A>
           %three = arith.addi %k, %c1 : index
           scf.for %j = %c0 to %three step %c1 {
             %p = memref.load %m[%c0] : memref<?x$A>
             %q = memref.load %m[%c1] : memref<?x$A>
             %pq = complex.mul %p, %q : $A
             memref.store %pq, %m[%c0] : memref<?x$A>
           }
           %power = memref.load %m[%c0] : memref<?x$A>
           memref.dealloc %m : memref<?x$A>
           %old_a = memref.load %saved[%c0] : memref<2x$A>
           %old_b = memref.load %saved[%c1] : memref<2x$A>
           %ab = complex.mul %old_a, %old_b : $A
           %r = complex.add %power, %ab : $A""",
    ),
    Case(
        "an uncounted loop",
        f"{Z} -> {Z}",
        lambda a: (a * a + a) ** 2 + a,
        """%n, %r = scf.while (%j = %c1, %z = %a) : (index, $A) -> (index, $A) {
             %goes_on = arith.cmpi ule, %j, %k : index
             scf.condition(%goes_on) %j, %z : index, $A
           } do {
           ^bb0(%j: index, %z: $A):
             %square = complex.mul %z, %z : $A
             %next = complex.add %square, %a : $A
             %twice = arith.muli %j, %c2 : index
             scf.yield %twice, %next : index, $A
           }""",
    ),
]
