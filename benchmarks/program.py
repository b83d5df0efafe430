"""Runs a benchmark program on a case and checks its results."""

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
# Seconds after which a compiler or a program is taken to hang.
TIMEOUT = 300


class ProgramError(Exception):
    """A program that does not compile, does not run, or gives a wrong result."""


class WrongResultError(ProgramError):
    """A program that ran, but missed the expected results."""


@dataclass(frozen=True)
class Measurement:
    first_seconds: float
    seconds: float
    """The shortest of the later calls."""
    peak_bytes: float
    """By how much the calls raised the peak resident memory."""
    error: float


def execute(
    command: Sequence[str | Path],
    stdin: str = "",
    folder: Path | None = None,
    timeout: float | None = None,
    with_errors: bool = False,
) -> str:
    line = shlex.join(map(str, command))
    try:
        result = subprocess.run(
            command,
            input=stdin,
            cwd=folder,
            timeout=timeout,
            capture_output=True,
            text=True,
            errors="replace",
            check=False,
        )
    except subprocess.TimeoutExpired as error:
        raise ProgramError(f"{line} took over {timeout} s") from error
    except OSError as error:
        raise ProgramError(f"cannot run {command[0]}: {error.strerror}") from error
    if result.returncode != 0:
        raise ProgramError(f"{line} ended with status {result.returncode}\n{result.stderr}")
    return result.stdout + result.stderr if with_errors else result.stdout


@dataclass(frozen=True)
class Compiler:
    clang: Path
    plugin: Path

    @property
    def tool(self) -> Path:
        return self.plugin.parent.parent / "bin" / "enzyme-mlir-opt"


def largest_error(case: Case, results: Vector) -> float:
    """Raises an error unless every result is within the tolerance."""
    # BA prints the least and then the greatest of each result over all observations.
    expected = case.expected * (2 if case.program == "ba" else 1)
    if len(results) != len(expected):
        raise WrongResultError(f"{case.name}: got {len(results)} results, not {len(expected)}")
    largest = 0.0
    for index, (actual, wanted) in enumerate(zip(results, expected, strict=True)):
        error = abs(actual - wanted) / max(abs(wanted), SMALLEST_DIVISOR)
        if math.isnan(error) or error > TOLERANCE:
            raise WrongResultError(
                f"{case.name}: result {index + 1} is {actual!r}, "
                f"but {case.expected_from} gives {wanted!r}"
            )
        largest = max(largest, error)
    return largest


def measure(
    executable: Path,
    case: Case,
    seconds: float,
    what: str = "gradient",
    launcher: Sequence[str] = (),
) -> Measurement:
    """Times the "objective" or the "gradient", and checks the results of both."""
    command: list[str | Path] = [*launcher, executable, what, str(seconds), *map(str, case.sizes)]
    # ADOL-C writes a tape that outgrows its buffers to the current folder.
    output = execute(command, case.text, executable.parent, TIMEOUT + seconds)
    try:
        first, best, peak, *results = map(float, output.split())
    except ValueError as error:
        raise WrongResultError(f"{case.name}: unexpected output {output[:80]!r}") from error
    return Measurement(first, best, peak, largest_error(case, results))
