"""A case is one input of one program, with the results that it should give."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from random import Random
from typing import Protocol

from . import ba, gmm, lstm, normalize
from .inputs import InputError, Reader, Vector, read_text

SEED = 1


class Problem(Protocol):
    def result_size(self) -> int: ...

    def reference(self) -> Vector:
        """The objective and its derivatives, computed without the differentiator."""


@dataclass(frozen=True)
class Format:
    parse: Callable[[Reader], Problem]
    generate: Callable[..., str]


FORMATS = {
    "gmm": Format(gmm.parse, gmm.generate),
    "ba": Format(ba.parse, ba.generate),
    "lstm": Format(lstm.parse, lstm.generate),
    "normalize": Format(normalize.parse, normalize.generate),
}

# ADBench's inputs by the names of their files, with their programs and sizes.
ADBENCH = {
    "gmm_d2_K5": ("gmm", (2, 5, 1000)),
    "gmm_d10_K25": ("gmm", (10, 25, 1000)),
    "gmm_d32_K25": ("gmm", (32, 25, 1000)),
    "lstm_l2_c1024": ("lstm", (2, 1024, 14)),
    "lstm_l4_c4096": ("lstm", (4, 4096, 14)),
    "ba1_n49_m7776_p31843": ("ba", (49, 7776, 31843)),
    "ba4_n372_m47423_p204472": ("ba", (372, 47423, 204472)),
}

# The programs that make their own inputs, with the sizes that the suite gives them.
SEEDED = {
    "euler": (1_000_000,),
    "rk4": (1_000_000,),
    "fft": (20,),
    "bruss": (32,),
    "stencil": (4000, 2500),
    "cholesky": (300,),
    "mlp": (2000, 32, 48),
    "sparse": (10_000, 50),
    "tree": (20_000, 8),
    "nbody": (64, 400),
}


@dataclass(frozen=True)
class Case:
    name: str
    program: str
    text: str
    """The program's standard input."""
    expected: Vector
    expected_from: str
    sizes: tuple[int, ...] = ()
    """The program's arguments."""


def make_case(name: str, program: str, text: str, expected_file: Path | None = None) -> Case:
    reader = Reader(name, text)
    problem = FORMATS[program].parse(reader)
    reader.finish()
    if expected_file:
        reader = Reader(str(expected_file), read_text(expected_file))
        expected = reader.vector(problem.result_size(), "the expected results")
        reader.finish()
        return Case(name, program, text, expected, str(expected_file))
    try:
        return Case(name, program, text, problem.reference(), f"benchmarks/{program}.py")
    except (ArithmeticError, ValueError) as error:
        raise InputError(f"{name}: the objective is not finite for this input") from error


def generated(program: str, sizes: tuple[int, ...]) -> Case:
    name = f"generated {program} {' '.join(map(str, sizes))}"
    return make_case(name, program, FORMATS[program].generate(Random(SEED), *sizes))


def from_file(program: str, path: Path) -> Case:
    """Expects the results in the .expected file beside `path`, if there is one."""
    text = read_text(path)
    expected = path.with_suffix(".expected")
    return make_case(str(path), program, text, expected if expected.exists() else None)


def adbench(name: str, folder: Path | None) -> Case:
    """ADBench's input `name` from `folder`, or a generated input of the same sizes."""
    program, sizes = ADBENCH[name]
    return from_file(program, folder / f"{name}.txt") if folder else generated(program, sizes)
