"""Runs the suite: on each input, the objective and the tools take turns."""

import statistics
import sys
import time
from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path

from . import cases
from .cases import Case
from .program import Measurement, ProgramError, WrongResultError, measure
from .tools import Build, Builder, Tool

NAMES = [*cases.ADBENCH, *cases.SEEDED]


@dataclass(frozen=True)
class Plan:
    rounds: int
    turn_seconds: float
    patience_seconds: float
    """A baseline that has used this much on an input sits out the remaining rounds."""


FULL = Plan(rounds=5, turn_seconds=0.15, patience_seconds=2.5)
QUICK = Plan(rounds=1, turn_seconds=0.05, patience_seconds=2.5)


@dataclass(frozen=True)
class Cost:
    seconds: float
    first_seconds: float
    extra_bytes: float
    """Peak resident memory above the objective's own."""
    compile_seconds: float
    error: float
    rounds: int


@dataclass(frozen=True)
class Failure:
    kind: str
    message: str


@dataclass
class Result:
    name: str
    program: str
    input: str
    tools: list[str]
    """All tools of the run, even those that lack this program."""
    objective_seconds: float = 0
    objective_first_seconds: float = 0
    costs: dict[str, Cost] = field(default_factory=dict)
    failures: dict[str, Failure] = field(default_factory=dict)


def peak_bytes(turns: list[Measurement]) -> float:
    return statistics.median(turn.peak_bytes for turn in turns)


def combine(turns: list[Measurement], objective: list[Measurement], build: Build) -> Cost:
    return Cost(
        seconds=min(turn.seconds for turn in turns),
        first_seconds=min(turn.first_seconds for turn in turns),
        extra_bytes=max(0, peak_bytes(turns) - peak_bytes(objective)),
        compile_seconds=build.compile_seconds,
        error=max(turn.error for turn in turns),
        rounds=len(turns),
    )


def progress(text: str, end: str = "") -> None:
    print(text, end=end, file=sys.stderr, flush=True)


def record_failure(result: Result, tool: Tool, kind: str, error: ProgramError) -> None:
    if not tool.is_peer:
        raise error
    result.failures[tool.name] = Failure(kind, str(error))


@dataclass(frozen=True)
class Runner:
    builder: Builder
    tools: list[Tool]
    """The first one's executable also times the objective."""
    plan: Plan

    def case(self, name: str, data: Path | None, sizes: tuple[int, ...]) -> Case:
        if name in cases.SEEDED:
            return self.builder.generated_case(name, sizes or cases.SEEDED[name])
        if sizes:
            return cases.generated(cases.ADBENCH[name][0], sizes)
        return cases.adbench(name, data)

    def build_all(self, result: Result) -> dict[Tool, Build]:
        builds = {}
        for tool in self.tools:
            try:
                if tool.source(result.program):
                    builds[tool] = self.builder.build(tool, result.program)
            except ProgramError as error:
                record_failure(result, tool, "does not compile", error)
        return builds

    def take_turn(self, result: Result, tool: Tool, build: Build, case: Case) -> list[Measurement]:
        try:
            return [measure(build.path, case, self.plan.turn_seconds)]
        except ProgramError as error:
            kind = "is wrong" if isinstance(error, WrongResultError) else "crashes or hangs"
            record_failure(result, tool, kind, error)
            return []

    def run_case(self, name: str, case: Case) -> Result:
        result = Result(name, case.program, case.name, [tool.name for tool in self.tools])
        builds = self.build_all(result)
        objective = []
        turns: dict[Tool, list[Measurement]] = defaultdict(list)
        spent: dict[Tool, float] = defaultdict(float)
        for _ in range(self.plan.rounds):
            progress(".")
            own = builds[self.tools[0]].path
            objective.append(measure(own, case, self.plan.turn_seconds, "objective"))
            for tool, build in builds.items():
                # The slow library would take most of the run; a plugin always gets every round.
                tired = tool.baseline and spent[tool] > self.plan.patience_seconds
                if not tired and tool.name not in result.failures:
                    start = time.monotonic()
                    turns[tool] += self.take_turn(result, tool, build, case)
                    spent[tool] += time.monotonic() - start
        result.objective_seconds = min(turn.seconds for turn in objective)
        result.objective_first_seconds = min(turn.first_seconds for turn in objective)
        for tool, build in builds.items():
            if tool.name not in result.failures:
                result.costs[tool.name] = combine(turns[tool], objective, build)
        return result

    def run(self, names: list[str], data: Path | None, sizes: tuple[int, ...]) -> list[Result]:
        results = []
        for number, name in enumerate(names, 1):
            progress(f"[{number}/{len(names)}] {name} ")
            try:
                results.append(self.run_case(name, self.case(name, data, sizes)))
            finally:
                progress("", end="\n")
        return results
