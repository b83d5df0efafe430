"""Derives ratios and their geometric means from the suite's results."""

import json
from collections import defaultdict
from collections.abc import Callable
from dataclasses import asdict
from statistics import geometric_mean

from .program import FLAGS
from .suite import Cost, Result
from .tools import OURS

MEGABYTE = 1e6
# The kernel's count of resident memory is not finer than this.
MEMORY_RESOLUTION = 0.1 * MEGABYTE

Figure = Callable[[Result, Cost], float | None]
"""A number for one tool's cost on one input, if it has a meaning there."""


def objectives(result: Result, cost: Cost) -> float:
    return cost.seconds / result.objective_seconds


def speedup(result: Result, cost: Cost) -> float:
    return cost.seconds / result.costs[OURS].seconds


def first_call_speedup(result: Result, cost: Cost) -> float:
    return cost.first_seconds / result.costs[OURS].first_seconds


def memory_share(result: Result, cost: Cost) -> float | None:
    if cost.extra_bytes <= MEGABYTE:
        return None
    return max(result.costs[OURS].extra_bytes, MEMORY_RESOLUTION) / cost.extra_bytes


def compile_share(result: Result, cost: Cost) -> float:
    return result.costs[OURS].compile_seconds / cost.compile_seconds


RATIOS: dict[str, Figure] = {
    "gradient_over_objective": objectives,
    "time_over_ours": speedup,
    "first_time_over_ours": first_call_speedup,
    "our_memory_over_its": memory_share,
    "our_compile_time_over_its": compile_share,
}


def tool_names(results: list[Result]) -> list[str]:
    used = {name for result in results for name in (*result.costs, *result.failures)}
    return [name for name in results[0].tools if name in used]


def value(figure: Figure, result: Result, tool: str) -> float | None:
    return figure(result, result.costs[tool]) if tool in result.costs else None


def by_program(figure: Figure, results: list[Result], tool: str) -> dict[str, float]:
    values = defaultdict(list)
    for result in results:
        if (number := value(figure, result, tool)) is not None:
            values[result.program].append(number)
    return {program: geometric_mean(numbers) for program, numbers in values.items()}


def mean(figure: Figure, results: list[Result], tool: str) -> float | None:
    """Each program counts once, however many inputs it has."""
    values = by_program(figure, results, tool).values()
    return geometric_mean(values) if values else None


def to_json(results: list[Result]) -> str:
    records = [asdict(result) for result in results]
    for record, result in zip(records, results, strict=True):
        for tool, cost in result.costs.items():
            record["costs"][tool] |= {name: ratio(result, cost) for name, ratio in RATIOS.items()}
    means = {
        tool: {name: mean(ratio, results, tool) for name, ratio in RATIOS.items()}
        for tool in tool_names(results)
    }
    return json.dumps({"flags": FLAGS, "results": records, "means": means}, indent=2) + "\n"
