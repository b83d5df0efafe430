"""Dual numbers that also bound the rounding error of any order of evaluation."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from .datatypes import Type
from .second_order import Hessian, chain

LARGEST = 1e3


class UnfitError(Exception):
    """The run is undefined, too long, ill conditioned or near a tie."""


@dataclass(slots=True)
class Dual:
    value: float
    error: float = 0.0
    # One for each input, or none for a constant.
    slopes: Sequence[float] = ()
    # What the slopes would add up to if nothing cancelled.
    reach: float = 0.0
    slope_error: float = 0.0
    # Only in a run to second order, and not for a constant.
    hessian: Hessian | None = None


def weighted(weights: Sequence[float], terms: Sequence[float]) -> float:
    return sum(weight * term for weight, term in zip(weights, terms, strict=True))


def sign(x: float) -> float:
    return math.copysign(1, x)


# Each gives its value and then its partial derivatives.
FUNCTIONS: dict[str, Callable[..., tuple[float, ...]]] = {
    "cast": lambda x: (x, 1),
    "+": lambda x, y: (x + y, 1, 1),
    "-": lambda x, y: (x - y, 1, -1),
    "*": lambda x, y: (x * y, y, x),
    "/": lambda x, y: (x / y, 1 / y, -x / y**2),
    "sin": lambda x: (math.sin(x), math.cos(x)),
    "cos": lambda x: (math.cos(x), -math.sin(x)),
    "tanh": lambda x: (math.tanh(x), 1 - math.tanh(x) ** 2),
    "atan": lambda x: (math.atan(x), 1 / (1 + x * x)),
    "exp": lambda x: (math.exp(x), math.exp(x)),
    "log": lambda x: (math.log(x), 1 / x),
    "sqrt": lambda x: (math.sqrt(x), 0.5 / math.sqrt(x)),
    "pow": lambda x, y: (x**y, y * x ** (y - 1), x**y * math.log(x)),
    "fabs": lambda x: (abs(x), sign(x)),
    "fmax": lambda x, y: (max(x, y), x > y, x < y),
    "fmin": lambda x, y: (min(x, y), x < y, x > y),
}
LINEAR = ("cast", "+", "-", "fabs", "fmax", "fmin")


def require_apart(x: Dual, y: Dual) -> None:
    if abs(x.value - y.value) <= 1e-6 + 100 * (x.error + y.error):
        raise UnfitError("a near tie")


def require_smooth(name: str, operands: Sequence[Dual]) -> None:
    if name == "fabs":
        require_apart(operands[0], Dual(0))
    elif name in ("fmax", "fmin"):
        require_apart(*operands)
    elif name in ("/", "log", "sqrt", "pow") and operands[name == "/"].value < 0.5:
        raise UnfitError("near a singular point")


def apply(name: str, type: Type, operands: Sequence[Dual]) -> Dual:
    require_smooth(name, operands)
    try:
        value, *partials = FUNCTIONS[name](*(x.value for x in operands))
    except OverflowError as overflow:
        raise UnfitError("too large") from overflow
    rounding = 2.0**-52 if type.size == 8 else 2.0**-23
    # How far off a partial can be: away from singular points, the value limits the curvature.
    drift = 0.0
    if name not in LINEAR:
        curvature = 1 if name == "*" else 2 + 2 * abs(value)
        drift = curvature * sum(x.error for x in operands) + rounding
    slopes: Sequence[float] = ()
    error, reach, slope_error = rounding * abs(value), 0.0, 0.0
    for partial, x in zip(partials, operands, strict=True):
        error += abs(partial) * x.error
        if x.slopes:
            reach += abs(partial) * x.reach
            slope_error += abs(partial) * x.slope_error + drift * x.reach
            so_far = slopes or [0.0] * len(x.slopes)
            slopes = [old + partial * new for old, new in zip(so_far, x.slopes, strict=True)]
    if abs(value) > LARGEST or reach > 10 * LARGEST or slope_error > 1e-3:
        raise UnfitError("ill conditioned")
    is_second_order = operands[0].hessian or operands[-1].hessian
    hessian = chain(name, operands, partials, drift, rounding) if is_second_order else None
    return Dual(value, error, slopes, reach, slope_error + rounding * reach, hessian)


def truncate(x: Dual) -> int:
    require_apart(x, Dual(round(x.value)))
    return int(x.value)
