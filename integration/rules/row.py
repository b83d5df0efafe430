"""What a row of the rule table says, and the ways to write one."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

LANES = 4

Range = tuple[float, float]


@dataclass(frozen=True)
class Row:
    """An op or a libm function, applied to floats drawn from `ranges`, one range each.

    `body` is MLIR that computes %r from the operands %a, %b and %c. It may use:
      $F          the float type
      $Z          the integer type of the same width
      $V          a vector of $F
      $T          the type of %a
      $B, $I      the shape of $T, of i1 and of i32
      $N, $W      the shape of $T, of f32 and of f64
      $(literal)  a constant in the shape of $T
      $f          the suffix of libm's names

    A shape such as "vs>v" lists the operands and the result: "s" is a scalar and "v" a vector.
    `reference` takes a float for each scalar and a list for each vector, and returns either.
    """

    name: str
    reference: Callable[..., Any]
    ranges: Sequence[Range]
    body: str
    shape: str
    is_elementwise: bool = False
    types: Sequence[str] = ("f32", "f64")
    is_single_precision: bool = False
    """Whether values pass through f32 whatever the type."""
    declaration: str = ""
    c_expression: str = ""
    """The same in C, on a, b, c and `one`, an int that the optimizer does not know."""


def scalar_shape(arity: int) -> str:
    return "s" * arity + ">s"


def each(
    name: str, reference: Callable[..., float], *ranges: Range, body: str = "", **rest: Any
) -> Row:
    """An elementwise op. It runs on scalars and on vectors."""
    operands = ", ".join(["%a", "%b", "%c"][: len(ranges)])
    types = ", ".join(["$T"] * len(ranges))
    body = body or f'%r = "{name}"({operands}) : ({types}) -> $T'
    return Row(name, reference, ranges, body, scalar_shape(len(ranges)), True, **rest)


def shaped(name: str, shape: str, reference: Callable[..., Any], body: str, **rest: Any) -> Row:
    """An op that runs in one shape, on any floats."""
    return Row(name, reference, [(-2, 2)] * shape.index(">"), body, shape, **rest)


def libm(
    name: str,
    reference: Callable[..., float],
    *ranges: Range,
    integer: int | None = None,
    integer_type: str = "i32",
    integer_first: bool = False,
) -> Row:
    """A function of libm, called from MLIR and from C. `integer` is a further argument."""
    c_operands = list("abc"[: len(ranges)])
    operands, types = [f"%{operand}" for operand in c_operands], ["$F"] * len(ranges)
    body = ""
    if integer is not None:
        literal = float(integer) if integer_type.startswith("f") else integer
        body = f"%n = llvm.mlir.constant({literal} : {integer_type}) : {integer_type}\n"
        position = 0 if integer_first else len(ranges)
        c_operands.insert(position, f"one * {integer}")
        operands.insert(position, "%n")
        types.insert(position, integer_type)
    signature = f"({', '.join(types)}) -> $F"
    return Row(
        name,
        reference,
        ranges,
        body + f"%r = llvm.call @{name}$f({', '.join(operands)}) : {signature}",
        scalar_shape(len(ranges)),
        declaration=f"llvm.func @{name}$f{signature}",
        c_expression=f"{name}$f({', '.join(c_operands)})",
    )
