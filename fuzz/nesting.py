"""What the oracle knows of a function that makes a request, which an outer request differentiates.

That function takes the program's arguments and the inner shadow, and returns the sum of the inner
record. Its derivatives are by the memory, the inner shadow, `a` and `b`, in that order.
"""

from collections.abc import Sequence
from dataclasses import replace
from itertools import compress

from .datatypes import VOID
from .dual import Dual, weighted
from .generate import INPUTS
from .oracle import Interpreter, Truth
from .second_order import Hessian
from .tree import Program

SIZE = INPUTS + 2


def slopes(output: Dual) -> Sequence[float]:
    return output.slopes or [0.0] * SIZE


def hessian(output: Dual) -> Hessian:
    return output.hessian or Hessian([0.0] * SIZE**2)


def row(output: Dual, position: int) -> Sequence[float]:
    return hessian(output).entries[position * SIZE : (position + 1) * SIZE]


def widened(by_arguments: Sequence[float], by_shadow: Sequence[float]) -> list[float]:
    return [*by_arguments[:INPUTS], *by_shadow, *by_arguments[INPUTS:]]


def primal(output: Dual) -> Dual:
    return replace(output, slopes=widened(slopes(output), [0.0] * INPUTS))


def tangent(output: Dual, direction: Sequence[float]) -> Dual:
    product = [weighted(direction, row(output, i)) for i in range(SIZE)]
    return Dual(
        weighted(direction, slopes(output)),
        output.slope_error,
        widened(product, slopes(output)[:INPUTS]),
        slope_error=hessian(output).error + output.slope_error,
    )


def gradient(outputs: Sequence[Dual], seeds: Sequence[float], position: int) -> Dual:
    column = [slopes(each)[position] for each in outputs]
    rows = [row(each, position) for each in outputs]
    error = sum(each.slope_error for each in outputs)
    return Dual(
        weighted(seeds, column),
        error,
        widened([weighted(seeds, each) for each in zip(*rows, strict=True)], column[:INPUTS]),
        slope_error=sum(hessian(each).error for each in outputs) + error,
    )


def total(terms: Sequence[Dual]) -> Dual:
    return Dual(
        sum(each.value for each in terms),
        sum(each.error for each in terms),
        [sum(column) for column in zip(*(each.slopes for each in terms), strict=True)],
        slope_error=sum(each.slope_error for each in terms),
    )


def truth_of_request(program: Program, mode: str) -> Truth:
    point, truth = program.point, Interpreter(program).run(second_order=True)
    outputs, has_result = [*truth.memory, truth.result], program.entry.result != VOID
    if mode == "forward":
        found = [tangent(each, point.direction) for each in outputs]
        record = found[INPUTS:] * has_result
    else:
        found = [gradient(outputs, (*point.weights, 1), i) for i in range(SIZE)]
        record = list(compress(found[INPUTS:], point.active))
    record += [primal(truth.result)] * (has_result and point.with_primal)
    memory = [*map(primal, truth.memory), *found[:INPUTS]]
    return replace(truth, result=total(record), memory=memory)
