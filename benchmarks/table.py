"""Lays out the suite's results as text."""

from collections.abc import Callable
from dataclasses import dataclass

from . import summary
from .suite import Result
from .summary import MEGABYTE, Figure
from .tools import OURS

Column = list[str]
"""Two lines of heading, a cell for each result, and the mean."""


def number(value: float | None) -> str:
    if value is None:
        return "-"
    return f"{value:.0f}" if value >= 100 else f"{value:#.3g}".rstrip(".")


@dataclass(frozen=True)
class Columns:
    results: list[Result]

    def plain(self, heading: str, cell: Callable[[Result], float]) -> Column:
        return ["objective", heading, *(number(cell(result)) for result in self.results), ""]

    def of(self, tool: str, heading: str, figure: Figure, has_mean: bool = False) -> Column:
        cells = [
            "failed" if tool in result.failures else number(summary.value(figure, result, tool))
            for result in self.results
        ]
        mean = number(summary.mean(figure, self.results, tool)) if has_mean else ""
        return [tool, heading, *cells, mean]

    def for_each_tool(
        self, unit: str, absolute: Figure, heading: str, relative: Figure
    ) -> list[Column]:
        columns = []
        for tool in summary.tool_names(self.results):
            columns.append(self.of(tool, unit, absolute))
            if tool != OURS:
                columns.append(["", *self.of(tool, heading, relative, has_mean=True)[1:]])
        return columns

    def layout(self, title: str, columns: list[Column]) -> str:
        names = [title, "", *(result.name for result in self.results), "geometric mean"]
        lines = [name.ljust(max(map(len, names))) for name in names]
        for column in columns:
            width = max(map(len, column)) + 2
            lines = [line + cell.rjust(width) for line, cell in zip(lines, column, strict=True)]
        return "".join(f"\n{line.rstrip()}" for line in lines)


def failure_lines(results: list[Result]) -> list[str]:
    lines = []
    for result in results:
        for tool, failure in result.failures.items():
            message = failure.message.splitlines()
            reason = next((line for line in message if "error:" in line), message[0])
            lines.append(f"{tool} {failure.kind} on {result.name}: {reason[-200:]}")
    return lines


def render(results: list[Result]) -> str:
    columns = Columns(results)
    each = columns.for_each_tool
    sections = {
        "Repeated call": [
            columns.plain("ms", lambda result: 1e3 * result.objective_seconds),
            *each("ms", lambda _, cost: 1e3 * cost.seconds, "/ours", summary.speedup),
        ],
        "First call": [
            columns.plain("ms", lambda result: 1e3 * result.objective_first_seconds),
            *each("ms", lambda _, c: 1e3 * c.first_seconds, "/ours", summary.first_call_speedup),
        ],
        "Gradient/objective": [
            columns.of(tool, "", summary.objectives, has_mean=True)
            for tool in summary.tool_names(results)
        ],
        "Memory above objective": each(
            "MB", lambda _, cost: cost.extra_bytes / MEGABYTE, "ours/", summary.memory_share
        ),
        "Compile time": each(
            "s", lambda _, cost: cost.compile_seconds, "ours/", summary.compile_share
        ),
    }
    parts = [columns.layout(title, section) for title, section in sections.items()]
    failures = failure_lines(results)
    return "\n".join([*parts, *(["", *failures] if failures else [])])
