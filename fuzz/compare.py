"""Compares what a compiled program prints with what the oracle expects."""

from collections import defaultdict
from collections.abc import Iterable
from itertools import compress

from .datatypes import VOID
from .dual import Dual, weighted
from .generate import INPUTS, Case
from .nesting import truth_of_request
from .oracle import Truth
from .requests import SCRIBBLE, Direction, Request

# The error bounds are to first order, and take each operation to round only once.
MARGIN = 16
FLOOR = 1e-11
# Two derivatives of one compiled function must agree this much better than either with the oracle.
TWIN_SHARE = 0.25

# Numbers with their error bounds.
Numbers = list[tuple[float, float]]
# For each name of a line of output, its numbers.
Expected = dict[str, Numbers]
Printed = dict[str, list[float]]


def values(numbers: Iterable[Dual]) -> Numbers:
    return [(number.value, number.error) for number in numbers]


def derivatives(truth: Truth, is_forward: bool, direction: Direction) -> Numbers:
    """The tangents of the memory and the result, or the gradients of the memory, `a` and `b`."""
    outputs, tangents = [*truth.memory, truth.result], (*direction.shadow, *direction.tangents)
    jacobian = [each.slopes or [0.0] * len(tangents) for each in outputs]
    errors = [each.slope_error for each in outputs]
    if is_forward:
        rows = zip(jacobian, errors, strict=True)
        return [(weighted(tangents, row), error) for row, error in rows]
    seeds = (*direction.shadow, direction.seed)
    return [(weighted(seeds, column), sum(errors)) for column in zip(*jacobian, strict=True)]


def effects(case: Case, truth: Truth, shows_result: bool) -> Expected:
    return {
        "result": values([truth.result] * shows_result),
        "memory": values(truth.memory[: case.program.point.defined]),
        "inner": values(truth.memory[INPUTS:]),
        "constants": values(map(Dual, case.program.point.constants)),
        "globals": values(truth.globals),
    }


def expect_plain(case: Case) -> Expected:
    return effects(case, case.truth, case.program.entry.result != VOID)


def expect(case: Case, request: Request) -> Expected:
    point, inner = case.program.point, request.check.inner
    truth = truth_of_request(case.program, inner) if inner else case.truth
    has_result = bool(inner) or case.program.entry.result != VOID
    expected = effects(case, truth, has_result and point.with_primal)
    truths = [truth] * len(request.directions)
    if request.other:
        truths[-1] = request.other.truth
        second = effects(case, truths[-1], has_result and point.with_primal)
        expected = second | {name: expected[name] + second[name] for name in ("result", "memory")}
    if request.check.group == "split":
        expected["memory"] += [(SCRIBBLE, 0.0)] * point.defined
        expected["constants"] += [(SCRIBBLE, 0.0)] * len(point.constants)
    expected |= {"shadow": [], "derivative": []}
    returned, size = [has_result] if request.is_forward else point.active, len(truth.memory)
    for each, direction in zip(truths, request.directions, strict=True):
        found = derivatives(each, request.is_forward, direction)
        expected["shadow"] += found[:size]
        expected["derivative"] += compress(found[size:], returned)
    return expected


def parse(output: str) -> Printed:
    """Lines with the same name make one list."""
    printed: Printed = defaultdict(list)
    for name, *words in map(str.split, filter(str.strip, output.splitlines())):
        printed[name] += map(float, words)
    return printed


def tolerance(error: float) -> float:
    return MARGIN * error + FLOOR


def difference(printed: Printed, expected: Expected) -> str | None:
    """Describes the first number that is wrong."""
    for name, numbers in expected.items():
        if len(printed[name]) != len(numbers):
            return f"{name} has {len(printed[name])} numbers, not {len(numbers)}"
        for position, (value, error) in enumerate(numbers):
            if not abs((actual := printed[name][position]) - value) <= tolerance(error):
                return f"{name}[{position}] is {actual:.12g}, not {value:.12g}"
    return None


def disagreement(printed: Printed, twin: Printed, expected: Expected) -> str | None:
    """Describes the first derivative that differs from that of a plain request."""
    for name in ("shadow", "derivative"):
        for position, value in enumerate(twin[name]):
            actual, (_, error) = printed[name][position], expected[name][position]
            if not abs(actual - value) <= TWIN_SHARE * tolerance(error):
                return f"{name}[{position}] is {actual:.15g}, but {value:.15g} in a plain request"
    return None
