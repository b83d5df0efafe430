"""Nested lists as arrays, for the references of cases."""

import functools
import itertools
import operator
from collections.abc import Callable, Sequence
from typing import Any

from .case import grouped

# What each kind of reduction computes.
KINDS: dict[str, Callable[[Any, Any], Any]] = {
    "add": operator.add,
    "mul": operator.mul,
    "maxnumf": max,
    "minnumf": min,
    "maximumf": max,
    "minimumf": min,
}


def array(shape: Sequence[int], element: Callable[..., Any]) -> Any:
    """The array whose element at each position is `element(*position)`."""
    return grouped([element(*at) for at in itertools.product(*map(range, shape))], shape)


def updated(old: Any, changes: dict[tuple[int, ...], Any], at: tuple[int, ...] = ()) -> Any:
    """A copy with other elements at some positions. Those outside it are left out."""
    if not isinstance(old, list):
        return changes.get(at, old)
    return [updated(part, changes, (*at, k)) for k, part in enumerate(old)]


def combined(kind: str, values: Sequence[Any]) -> Any:
    return functools.reduce(KINDS[kind], values)
