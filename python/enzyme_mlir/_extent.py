"""Integer expressions of sizes, such as `3 * n + 1`."""

import ast
import operator
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

OPERATORS: dict[str, Callable[[Any, Any], Any]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "//": operator.floordiv,
}
SYMBOLS = {ast.Add: "+", ast.Sub: "-", ast.Mult: "*", ast.FloorDiv: "//"}


@dataclass(frozen=True)
class Operation:
    symbol: str
    left: "Extent"
    right: "Extent"

    def __str__(self) -> str:
        left, right = (
            f"({side})" if isinstance(side, Operation) else str(side)
            for side in (self.left, self.right)
        )
        return f"{left} {self.symbol} {right}"


Extent = int | str | Operation
"""A constant, the name of a size, or arithmetic on them."""


def parse(text: str) -> Extent | None:
    try:
        return from_syntax(ast.parse(text.strip(), mode="eval").body)
    except (SyntaxError, ValueError):
        return None


def from_syntax(node: ast.expr) -> Extent:
    if isinstance(node, ast.Name):
        return node.id
    if isinstance(node, ast.Constant) and type(node.value) is int and node.value < 2**63:
        return node.value
    if isinstance(node, ast.BinOp) and type(node.op) in SYMBOLS:
        return Operation(SYMBOLS[type(node.op)], from_syntax(node.left), from_syntax(node.right))
    raise ValueError("not an extent")


def names(extent: Extent) -> list[str]:
    """In order, with repeats."""
    if isinstance(extent, Operation):
        return names(extent.left) + names(extent.right)
    return [extent] if isinstance(extent, str) else []


def evaluate(extent: Extent, sizes: Mapping[str, Any]) -> Any:
    """A size may be an integer, or a framework's symbol for one."""
    if isinstance(extent, Operation):
        return OPERATORS[extent.symbol](evaluate(extent.left, sizes), evaluate(extent.right, sizes))
    return sizes[extent] if isinstance(extent, str) else extent


def degree(extent: Extent, name: str) -> int:
    """As a polynomial in `name`. Under a division that counts as 2, since it cannot be solved."""
    if not isinstance(extent, Operation):
        return int(extent == name)
    left, right = degree(extent.left, name), degree(extent.right, name)
    if extent.symbol == "//":
        return 2 * (left + right)
    return left + right if extent.symbol == "*" else max(left, right)


def to_cpp(extent: Extent, variables: Mapping[str, str]) -> str:
    if not isinstance(extent, Operation):
        return variables[extent] if isinstance(extent, str) else f"Size({extent})"
    left, right = to_cpp(extent.left, variables), to_cpp(extent.right, variables)
    if extent.symbol == "//":
        return f"divide({left}, {right})"
    return f"({left} {extent.symbol} {right})"
