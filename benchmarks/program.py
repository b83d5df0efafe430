"""Compiles a benchmark program, runs it on a case and checks its results."""

import math
import shlex
import subprocess
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from .cases import Case
from .inputs import Vector

SOURCES = Path(__file__).parent / "programs"
FLAGS = ("-O3", "-march=native", "-fno-math-errno")
TOLERANCE = 1e-8
SMALLEST_DIVISOR = 1e-6


class ProgramError(Exception):
    """A program that does not compile, does not run, or gives a wrong result."""


@dataclass(frozen=True)
class Measurement:
    objective_seconds: float
    gradient_seconds: float
    error: float

    @property
    def ratio(self) -> float:
        return self.gradient_seconds / self.objective_seconds


def execute(command: Sequence[str | Path], stdin: str = "") -> str:
    result = subprocess.run(command, input=stdin, capture_output=True, text=True, check=False)
    if result.returncode != 0:
        line = shlex.join(map(str, command))
        raise ProgramError(f"{line} ended with status {result.returncode}\n{result.stderr}")
    return result.stdout


@dataclass(frozen=True)
class Compiler:
    clang: Path
    plugin: Path

    @property
    def tool(self) -> Path:
        return self.plugin.parent.parent / "bin" / "enzyme-mlir-opt"

    def compile(self, program: str, folder: Path, flags: Sequence[str] = FLAGS) -> Path:
        executable = folder / program
        sources = [SOURCES / f"{program}.c", SOURCES / "harness.c"]
        plugin = f"-fpass-plugin={self.plugin}"
        execute([self.clang, *flags, plugin, *sources, "-lm", "-o", executable])
        return executable


def largest_error(case: Case, results: Vector) -> float:
    """Raises an error unless every result is within the tolerance."""
    # BA prints the least and then the greatest of each result over all observations.
    expected = case.expected * (2 if case.program == "ba" else 1)
    if len(results) != len(expected):
        raise ProgramError(f"{case.name}: got {len(results)} results, not {len(expected)}")
    largest = 0.0
    for index, (actual, wanted) in enumerate(zip(results, expected, strict=True)):
        error = abs(actual - wanted) / max(abs(wanted), SMALLEST_DIVISOR)
        if math.isnan(error) or error > TOLERANCE:
            raise ProgramError(
                f"{case.name}: result {index + 1} is {actual!r}, "
                f"but {case.expected_from} gives {wanted!r}"
            )
        largest = max(largest, error)
    return largest


def measure(executable: Path, case: Case, seconds: float) -> Measurement:
    output = execute([executable, str(seconds)], case.text)
    objective, gradient, *results = map(float, output.split())
    return Measurement(objective, gradient, largest_error(case, results))
