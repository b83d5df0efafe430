"""Compares what a compiled program prints with what the oracle expects."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import compress

from .datatypes import VOID
from .dual import Dual
from .oracle import Truth
from .tree import Program

# The error bounds are to first order, and take each operation to round only once.
MARGIN = 16
FLOOR = 1e-11

# For each line of output, its numbers with their error bounds.
Expected = dict[str, list[tuple[float, float]]]


def values(numbers: Iterable[Dual]) -> list[tuple[float, float]]:
    return [(number.value, number.error) for number in numbers]


def weighted(weights: Sequence[float], terms: Sequence[float]) -> float:
    return sum(weight * term for weight, term in zip(weights, terms, strict=True))


def derivatives(program: Program, truth: Truth, mode: str) -> Expected:
    point, size = program.point, len(truth.memory)
    outputs = [*truth.memory, truth.result]
    jacobian = [each.slopes or [0.0] * len(point.direction) for each in outputs]
    errors = [each.slope_error for each in outputs]
    if mode == "forward":
        rows = zip(jacobian, errors, strict=True)
        found = [(weighted(point.direction, row), error) for row, error in rows]
        returned = found[size:] * (program.entry.result != VOID)
    else:
        columns = zip(*jacobian, strict=True)
        found = [(weighted((*point.weights, 1), column), sum(errors)) for column in columns]
        returned = list(compress(found[size:], point.active))
    return {"shadow": found[:size], "derivative": returned}


def expect(program: Program, truth: Truth, mode: str) -> Expected:
    point, is_plain = program.point, mode == "plain"
    has_result = program.entry.result != VOID and (is_plain or point.with_primal)
    expected = {
        "result": values([truth.result] * has_result),
        "memory": values(truth.memory[: point.defined]),
        "constants": values(map(Dual, point.constants)),
        "globals": values(truth.globals),
    }
    return expected if is_plain else expected | derivatives(program, truth, mode)


def difference(output: str, expected: Expected) -> str | None:
    """Describes the first number that is wrong. Lines with the same name make one list."""
    printed: dict[str, list[str]] = defaultdict(list)
    for name, *words in map(str.split, filter(str.strip, output.splitlines())):
        printed[name] += words
    for name, numbers in expected.items():
        if len(printed[name]) != len(numbers):
            return f"{name} has {len(printed[name])} numbers, not {len(numbers)}"
        for position, (value, error) in enumerate(numbers):
            actual = float(printed[name][position])
            if not abs(actual - value) <= MARGIN * error + FLOOR:
                return f"{name}[{position}] is {actual:.12g}, not {value:.12g}"
    return None
