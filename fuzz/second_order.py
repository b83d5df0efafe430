"""The second-order part of a dual number: its Hessian, with a bound on the rounding error."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import product
from typing import Protocol

# How much faster than a first derivative a second one can change, away from singular points.
STEEPNESS = 8


@dataclass(slots=True)
class Hessian:
    # Row by row.
    entries: Sequence[float]
    # What the entries would add up to if nothing cancelled.
    reach: float = 0.0
    error: float = 0.0


class Operand(Protocol):
    value: float
    slopes: Sequence[float]
    reach: float
    slope_error: float
    hessian: Hessian | None


def of_power(x: float, y: float) -> tuple[float, ...]:
    mixed = x ** (y - 1) * (1 + y * math.log(x))
    return y * (y - 1) * x ** (y - 2), mixed, mixed, x**y * math.log(x) ** 2


# The second partial derivatives, row by row, of each function that is not linear.
CURVATURES: dict[str, Callable[..., tuple[float, ...]]] = {
    "*": lambda x, y: (0, 1, 1, 0),
    "/": lambda x, y: (0, -1 / y**2, -1 / y**2, 2 * x / y**3),
    "sin": lambda x: (-math.sin(x),),
    "cos": lambda x: (-math.cos(x),),
    "tanh": lambda x: (-2 * math.tanh(x) * (1 - math.tanh(x) ** 2),),
    "atan": lambda x: (-2 * x / (1 + x * x) ** 2,),
    "exp": lambda x: (math.exp(x),),
    "log": lambda x: (-1 / x**2,),
    "sqrt": lambda x: (-0.25 / x**1.5,),
    "pow": of_power,
}


def add_curvature(total: Hessian, name: str, operands: Sequence[Operand], drift: float) -> None:
    curvatures = CURVATURES[name](*(x.value for x in operands))
    drift *= 0 if name == "*" else STEEPNESS
    for curvature, (x, y) in zip(curvatures, product(operands, repeat=2), strict=True):
        if curvature and x.slopes and y.slopes:
            outer = [curvature * p * q for p in x.slopes for q in y.slopes]
            total.entries = [old + new for old, new in zip(total.entries, outer, strict=True)]
        total.reach += abs(curvature) * x.reach * y.reach
        total.error += abs(curvature) * (x.slope_error * y.reach + x.reach * y.slope_error)
        total.error += drift * x.reach * y.reach


def chain(
    name: str, operands: Sequence[Operand], partials: Sequence[float], drift: float, rounding: float
) -> Hessian:
    """The Hessian of a function whose `partials` are off by at most `drift`."""
    terms = [
        (partial, x.hessian) for partial, x in zip(partials, operands, strict=True) if x.hessian
    ]
    total = Hessian([0.0] * len(terms[0][1].entries))
    for partial, each in terms:
        pairs = zip(total.entries, each.entries, strict=True)
        total.entries = [old + partial * new for old, new in pairs]
        total.reach += abs(partial) * each.reach
        total.error += abs(partial) * each.error + drift * each.reach
    if name in CURVATURES:
        add_curvature(total, name, operands, drift)
    total.error += rounding * total.reach
    return total
