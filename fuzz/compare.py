"""Compares what a compiled program prints with what the oracle expects."""

from collections.abc import Iterable, Sequence

from .dual import Dual
from .oracle import Truth
from .tree import Point

# The error bounds are to first order, and take each operation to round only once.
MARGIN = 16
FLOOR = 1e-11

# For each line of output, its numbers with their error bounds.
Expected = dict[str, list[tuple[float, float]]]


def values(numbers: Iterable[Dual]) -> list[tuple[float, float]]:
    return [(number.value, number.error) for number in numbers]


def weighted(weights: Sequence[float], terms: Sequence[float]) -> float:
    return sum(weight * term for weight, term in zip(weights, terms, strict=True))


def expect(point: Point, truth: Truth, mode: str) -> Expected:
    expected = {
        "result": values([truth.result]),
        "memory": values(truth.memory),
        "constants": values(map(Dual, point.constants)),
        "globals": values(truth.globals),
    }
    outputs = [*truth.memory, truth.result]
    jacobian = [each.slopes or [0.0] * len(point.direction) for each in outputs]
    errors = [each.slope_error for each in outputs]
    if mode == "forward":
        derivatives = list(
            zip((weighted(point.direction, r) for r in jacobian), errors, strict=True)
        )
    elif mode == "reverse":
        columns = zip(*jacobian, strict=True)
        derivatives = [(weighted((*point.weights, 1), column), sum(errors)) for column in columns]
    else:
        return expected
    return expected | {"shadow": derivatives[:-1], "derivative": derivatives[-1:]}


def difference(output: str, expected: Expected) -> str | None:
    """Describes the first number that is wrong."""
    printed = {words[0]: words[1:] for words in map(str.split, output.splitlines()) if words}
    for name, numbers in expected.items():
        if len(printed.get(name, [])) != len(numbers):
            return f"{name} is missing"
        for position, (value, error) in enumerate(numbers):
            actual = float(printed[name][position])
            if not abs(actual - value) <= MARGIN * error + FLOOR:
                return f"{name}[{position}] is {actual:.12g}, not {value:.12g}"
    return None
