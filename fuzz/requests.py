"""Draws what a check passes to the engine: its width, its tangents and its seeds."""

import random
from dataclasses import dataclass, replace

from .checks import CHECKS, Check, can_widen
from .dual import UnfitError
from .generate import INPUTS, Case, numbers
from .oracle import Interpreter
from .tree import Point, Program

WIDTHS = (2, 3, 4, 8)
OUTER_WIDTHS = (1, 1, 1, 1, 2, 3)
MOST_POINTS = 5
# What overwrites the arguments' memory between the halves of a split request.
SCRIBBLE = 77.0


@dataclass(frozen=True)
class Direction:
    # The tangents or the seeds of memory. Those of an inner request's shadow come last.
    shadow: tuple[float, ...]
    # Of `a` and `b`, in forward mode.
    tangents: tuple[float, ...]
    # Of the result, in reverse mode.
    seed: float = 1.0

    @property
    def rows(self) -> list[tuple[float, ...]]:
        return [self.shadow[i : i + INPUTS] for i in range(0, len(self.shadow), INPUTS)]


@dataclass(frozen=True)
class Request:
    check: Check
    # A split request has a sweep for each.
    directions: tuple[Direction, ...]
    # The shadows are the rows of one matrix.
    strided: bool = False
    # The run that the second tape records.
    other: Case | None = None

    @property
    def is_forward(self) -> bool:
        return self.check.mode == "forward"

    @property
    def width(self) -> int:
        return 1 if self.check.group == "split" else len(self.directions)


@dataclass(frozen=True)
class Subject:
    """A program and what is asked of it."""

    program: Program
    requests: tuple[Request, ...]


def scalar(point: Point, mode: str) -> Request:
    shadow = point.direction[:INPUTS] if mode == "forward" else point.weights
    return Request(CHECKS[mode], (Direction(shadow, point.direction[INPUTS:]),))


def inner_of(program: Program, mode: str) -> tuple[Program, Request]:
    """The outer request differentiates what the inner one leaves in `y`, so that is needed."""
    point = replace(program.point, needs_y=True)
    return replace(program, point=point), scalar(point, mode)


def direction(point: Point, rng: random.Random, size: int, is_seeded: bool) -> Direction:
    # Sixteenths are exact as a `float`.
    tangents = tuple(rng.randint(-20, 20) / 16 if each else 0.0 for each in point.active)
    return Direction(numbers(rng, size), tangents, numbers(rng, 1)[0] if is_seeded else 1.0)


def elsewhere(case: Case, rng: random.Random) -> Case:
    """The program at another point, if the oracle accepts one."""
    for _ in range(MOST_POINTS):
        point = replace(case.program.point, memory=numbers(rng, INPUTS), n=rng.randint(2, 4))
        program = replace(case.program, point=point)
        try:
            return Case(program, Interpreter(program).run())
        except UnfitError:
            continue
    return case


def draw(case: Case, check: Check, takes_seeds: bool) -> Request:
    """Unless the language `takes_seeds`, only a split request has a seed other than 1."""
    point, rng = case.program.point, random.Random(f"{check.name} {case.program.seed}")
    is_split, strided = check.group == "split", rng.random() < 0.4

    def more(count: int, size: int = INPUTS) -> tuple[Direction, ...]:
        return tuple(direction(point, rng, size, takes_seeds or is_split) for _ in range(count))

    if check.inner:
        width = rng.choice(OUTER_WIDTHS) if can_widen(check, case.program) else 1
        return Request(check, more(width, 2 * INPUTS), strided)
    first = scalar(point, check.mode).directions
    if check.group == "vector":
        return Request(check, first + more(rng.choice(WIDTHS) - 1), strided)
    directions = first + more(check.name in ("two-tapes", "two-sweeps"))
    other = elsewhere(case, rng) if check.name == "two-tapes" else None
    return Request(check, directions, other=other)
