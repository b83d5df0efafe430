"""Draws gradient time over objective time as SVG: a row of bars for each program."""

import math
from dataclasses import dataclass
from html import escape

from . import summary
from .suite import Result

# Okabe and Ito's palette, which stays distinct under color blindness.
COLORS = ("#0072b2", "#e69f00", "#009e73", "#999999", "#cc79a7")
WIDTH, LEFT, RIGHT, TOP = 720, 120, 50, 72
BAR, GAP = 11, 10


@dataclass(frozen=True)
class Axis:
    """A logarithmic scale between two powers of two."""

    low: int
    high: int

    def x(self, value: float) -> float:
        share = (math.log2(value) - self.low) / (self.high - self.low)
        return LEFT + share * (WIDTH - LEFT - RIGHT)


def text(x: float, y: float, words: str, anchor: str = "start", size: int = 12) -> str:
    place = f'x="{x:.1f}" y="{y:.1f}" text-anchor="{anchor}"'
    return f'<text {place} font-size="{size}">{escape(words)}</text>'


def box(x: float, y: float, width: float, height: float, color: str) -> str:
    return f'<rect x="{x:.1f}" y="{y:.1f}" width="{width:.1f}" height="{height}" fill="{color}"/>'


def rows_of(results: list[Result]) -> dict[str, dict[str, float | None]]:
    """For each program, each tool's ratio, or None if it failed."""
    tools = summary.tool_names(results)
    rows: dict[str, dict[str, float | None]] = {result.program: {} for result in results}
    for tool in tools:
        for program, ratio in summary.by_program(summary.objectives, results, tool).items():
            rows[program][tool] = ratio
        for result in results:
            if tool in result.failures:
                rows[result.program][tool] = None
    # A mean over fewer programs could not be compared with the others.
    complete = [tool for tool in tools if all(row.get(tool) for row in rows.values())]
    rows["geometric mean"] = {t: summary.mean(summary.objectives, results, t) for t in complete}
    return rows


def frame(axis: Axis, colors: dict[str, str], bottom: float) -> list[str]:
    shapes = [text(LEFT, 20, "Gradient time over objective time (log scale)", size=14)]
    for index, (tool, color) in enumerate(colors.items()):
        left = LEFT + 110 * index
        shapes += [box(left, 32, BAR, BAR, color), text(left + BAR + 4, 42, tool)]
    for power in range(axis.low, axis.high + 1):
        x = axis.x(2**power)
        shapes += [box(x, TOP - 4, 1, bottom - TOP, "#e0e0e0")]
        shapes += [text(x, TOP - 8, f"{2**power:g}", "middle", 10)]
    return shapes


def bar(axis: Axis, y: float, ratio: float | None, color: str) -> list[str]:
    if ratio is None:
        return [box(LEFT, y, 2, BAR - 1, color), text(LEFT + 6, y + BAR - 2, "failed", size=10)]
    end = axis.x(ratio)
    label = text(end + 4, y + BAR - 2, f"{ratio:.1f}", size=10)
    return [box(LEFT, y, end - LEFT, BAR - 1, color), label]


def render(results: list[Result]) -> str:
    rows = rows_of(results)
    colors = dict(zip(summary.tool_names(results), COLORS, strict=False))
    powers = [math.log2(ratio) for row in rows.values() for ratio in row.values() if ratio]
    axis = Axis(min(-1, math.floor(min(powers))), max(1, math.ceil(max(powers))))
    shapes, y = [], TOP
    for program, row in rows.items():
        shapes.append(text(LEFT - 8, y + BAR * len(row) / 2 + 4, program, "end"))
        for tool, ratio in row.items():
            shapes += bar(axis, y, ratio, colors[tool])
            y += BAR
        y += GAP
    size = f'width="{WIDTH}" height="{y}" viewBox="0 0 {WIDTH} {y}"'
    head = f'<svg xmlns="http://www.w3.org/2000/svg" {size} font-family="sans-serif">'
    background = box(0, 0, WIDTH, y, "white")
    return "\n".join([head, background, *frame(axis, colors, y), *shapes, "</svg>\n"])
