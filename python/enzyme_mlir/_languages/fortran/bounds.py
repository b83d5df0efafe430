"""Evaluates and prints the extents in Fortran's declarations, which Python's parser can read."""

import ast
import math
import operator
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from .symbols import split


def divide(a: int, b: int) -> int:
    return abs(a) // abs(b) * (1 if (a < 0) == (b < 0) else -1)


OPERATORS: dict[type, Callable[[int, int], int]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: divide,
    ast.Pow: lambda a, b: a**b if 0 <= b < 64 else divide(1, 0),
}
FUNCTIONS: dict[str, Callable[..., int]] = {
    "MAX": max,
    "MIN": min,
    "ABS": abs,
    "MOD": lambda a, b: a - b * divide(a, b),
}


@dataclass(frozen=True)
class Sample:
    """One choice of sizes. Names are those of dummies."""

    integers: Mapping[str, int]
    shapes: Mapping[str, Sequence[int]]


class WithoutKinds(ast.NodeTransformer):
    def visit_Call(self, node: ast.Call) -> ast.expr:
        self.generic_visit(node)
        node.keywords = [keyword for keyword in node.keywords if keyword.arg != "KIND"]
        return node.args[0] if ast.unparse(node.func) == "INT" else node


def parse(text: str) -> ast.expr | None:
    """In capitals, no name is a keyword of Python."""
    plain = re.sub(r"\b(\d+)_\d+\b", r"\1", text).upper()
    try:
        expression: ast.expr = WithoutKinds().visit(ast.parse(plain, mode="eval").body)
    except SyntaxError:
        return None
    return expression


def extent_of(axis: str) -> ast.expr | None:
    """Of explicit bounds."""
    lower, upper = split(axis, ":")
    return parse(upper if lower == "1_8" else f"({upper})-({lower})+1")


def spell(axes: Sequence[str]) -> str:
    def bound(text: str) -> str:
        expression = parse(text)
        return ast.unparse(expression).lower() if expression else text

    def axis(text: str) -> str:
        bounds = [bound(part) for part in split(text, ":")]
        return (bounds[1] or ":") if bounds[0] == "1" else ":".join(bounds)

    return ", ".join(map(axis, axes))


def is_polynomial(expression: ast.expr) -> bool:
    calls = [node for node in ast.walk(expression) if isinstance(node, ast.Call)]
    divides = any(isinstance(node, ast.Div) for node in ast.walk(expression))
    return not divides and all(ast.unparse(call.func) == "SIZE" for call in calls)


def evaluate(expression: ast.expr, sample: Sample) -> int:
    """Raises LookupError for what only the running program knows."""
    match expression:
        case ast.Constant(value=int(value)):
            return value
        case ast.Name(id=name):
            return sample.integers[name.lower()]
        case ast.UnaryOp(op=ast.USub(), operand=operand):
            return -evaluate(operand, sample)
        case ast.BinOp(left=left, op=op, right=right):
            return OPERATORS[type(op)](evaluate(left, sample), evaluate(right, sample))
        case ast.Call(func=ast.Name(id="SIZE"), args=[ast.Name(id=array)], keywords=keywords):
            shape = sample.shapes[array.lower()]
            return shape[evaluate(keywords[0].value, sample) - 1] if keywords else math.prod(shape)
        case ast.Call(func=ast.Name(id=name), args=arguments):
            return FUNCTIONS[name](*(evaluate(argument, sample) for argument in arguments))
    raise LookupError(ast.unparse(expression))
