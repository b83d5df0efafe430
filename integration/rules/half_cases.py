"""The rows of arith and math on f16 and bf16, and what else those types need."""

import math
import re
from collections.abc import Iterator
from typing import Any

from .case import Case
from .row import Row
from .table import ARITH, MATH


def on_halves(row: Row, half: str, lanes: int) -> Case:
    def shaped(element: str) -> str:
        return f"vector<{lanes}x{element}>" if lanes else element

    def on_lanes(*operands: Any) -> Any:
        return list(map(row.reference, *operands))

    types = {"T": shaped(half), "B": shaped("i1"), "I": shaped("i32"), "F": half}
    body = re.sub(r"\$\((.*?)\)", r"dense<\1>" if lanes else r"\1", row.body)
    body = re.sub(r"\$(\w)", lambda match: types[match[1]], body)
    signature = f"{', '.join([types['T']] * len(row.ranges))} -> {types['T']}"
    return Case(row.name, signature, on_lanes if lanes else row.reference, body, row.ranges)


def cases(half: str, other: str, turn: int) -> Iterator[Case]:
    """An op runs on scalars of one type, and on vectors of the other."""
    rows = [row for row in ARITH + MATH if row.is_elementwise and len(row.types) == 2]
    for number, row in enumerate(row for row in rows if not re.search(r"\$[NW]", row.body)):
        yield on_halves(row, half, lanes=2 * ((number + turn) % 2))
    yield Case(
        "arith.truncf",
        f"{half} -> {other}",
        lambda a: a**4,
        f"""%square = arith.mulf %a, %a : $A
            %single = arith.extf %square : $A to f32
            %narrow = arith.truncf %single : f32 to {other}
            %r = arith.mulf %narrow, %narrow : $R""",
    )
    yield Case(
        "memory",
        f"{half} -> {half}",
        lambda a: math.sin(math.sin(a)),
        """%m = memref.alloc(%k) : memref<?x$A>
           memref.store %a, %m[%i] : memref<?x$A>
           scf.for %j = %c0 to %k step %c1 {
             %x = memref.load %m[%i] : memref<?x$A>
             %y = math.sin %x : $A
             memref.store %y, %m[%i] : memref<?x$A>
           }
           %r = memref.load %m[%i] : memref<?x$A>
           memref.dealloc %m : memref<?x$A>""",
    )
    yield Case(
        "vector.multi_reduction",
        f"vector<2x3x{half}>, vector<2x{half}> -> vector<2x{half}>",
        lambda a, b: [max(start, *row) for row, start in zip(a, b, strict=True)],
        "%r = vector.multi_reduction <maximumf>, %a, %b [1] : $A to $R",
    )
    yield Case(
        "complex.mul",
        f"complex<{half}> -> complex<{half}>",
        lambda a: a * a,
        "%r = complex.mul %a, %a : $A",
    )


F16 = list(cases("f16", "bf16", 0))
BF16 = list(cases("bf16", "f16", 1))
