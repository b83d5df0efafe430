"""Compares the declared extents with those in the source, since too few would corrupt memory."""

import ast
import math
from collections.abc import Iterator
from dataclasses import dataclass

from ... import _extent
from ..._extent import Extent
from ..._signature import Formula, formulas_of, plan
from . import bounds
from .bounds import Sample
from .dummies import Argument, Call

# The first are far apart, so that no two polynomials agree on them by chance. The others are small
# and of all remainders, for `min`, `mod` and divisions.
FIRST_SIZES = (1_000_003, 70_001, *range(3, 15))
SPACING = (100_019, 9_973, *(5, 7, 10) * 4)


@dataclass(frozen=True)
class Check:
    argument: Argument
    axis: int | None
    """None compares the numbers of elements."""

    @property
    def declared(self) -> Extent:
        return self.argument.product() if self.axis is None else self.argument.shape[self.axis]

    @property
    def axes(self) -> list[str]:
        axes = self.argument.dummy.axes
        return axes if self.axis is None else [axes[self.axis]]


def open_checks(call: Call) -> list[Check]:
    """Refuses what never fits, and returns what only the running program can settle."""
    samples = [*samples_of(call)]
    checks = [check for argument in call.everything for check in checks_of(argument, call)]
    unsettled = [check for check in checks if not is_proved(call, check, samples)]
    # The shape of a result is always checked after the call.
    return [check for check in unsettled if check.argument is not call.result]


def checks_of(argument: Argument, call: Call) -> list[Check]:
    axes = argument.dummy.axes
    if not argument.dummy.has_bounds:
        return []
    # Before there was `x(*)`, it was written `x(1)`.
    is_open = axes[-1].endswith(":*") or (axes[-1] == "1_8:1_8" and argument is not call.result)
    is_open &= not argument.is_component
    if len(axes) == len(argument.shape):
        return [Check(argument, axis) for axis in range(len(axes) - is_open)]
    return [] if is_open else [Check(argument, None)]


def samples_of(call: Call) -> Iterator[tuple[dict[str, int], Sample]]:
    """Values for the sizes, and what the procedure then sees."""
    formulas = [step for step in plan(call.declaration)[1] if isinstance(step, Formula)]
    dummies = [argument for argument in call.arguments if not argument.is_component]
    for first, spacing in zip(FIRST_SIZES, SPACING, strict=True):
        names = enumerate(call.declaration.sizes)
        sizes = {name: first + spacing * index * index for index, name in names}
        try:
            for formula in formulas:
                sizes[formula.size] = _extent.evaluate(formula.extent, sizes)
            shapes = {
                argument.dummy.name: [_extent.evaluate(e, sizes) for e in argument.shape]
                for argument in dummies
                if len(argument.shape) == len(argument.dummy.axes)
            }
        except ZeroDivisionError:
            continue
        given = [argument for argument in dummies if argument.parameter.role == "size"]
        yield sizes, Sample({a.dummy.name: sizes[a.parameter.name] for a in given}, shapes)


def divides(call: Call, check: Check) -> bool:
    """Whether a `//` of the declaration may enter the comparison."""
    terms: list[object] = [check.declared, *formulas_of(call.declaration).values()]
    measured = " ".join(check.axes)
    terms += [a.declared for a in call.arguments if f"size({a.dummy.name}" in measured]
    return any("//" in str(term) for term in terms)


def is_proved(call: Call, check: Check, samples: list[tuple[dict[str, int], Sample]]) -> bool:
    extents: list[ast.expr] = [*filter(None, map(bounds.extent_of, check.axes))]
    if len(extents) < len(check.axes) or not samples:
        return False
    try:
        agrees = [
            math.prod(bounds.evaluate(extent, sample) for extent in extents)
            == _extent.evaluate(check.declared, sizes)
            for sizes, sample in samples
        ]
    except (LookupError, ZeroDivisionError):
        return False
    is_exact = all(map(bounds.is_polynomial, extents)) and not divides(call, check)
    if not any(agrees) or (is_exact and not all(agrees)):
        argument = check.argument
        hint = "its extents must be those of the source, in the same order"
        call.declaration.fail(f"{argument.about}, but is declared as {argument.declared}; {hint}")
    return is_exact
