"""Measures how the cost of compiling grows with a program, and checks each gradient."""

import argparse
import math
import os
import resource
import shlex
import signal
import statistics
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory

from .inputs import Vector
from .program import SOURCES, Compiler, ProgramError, execute
from .shapes import INPUTS, SHAPES, Shape

NAMES = [*(f"compile_{shape}" for shape in SHAPES), "compile_no_request"]
GROWTH = 10
SECONDS = 600
# Clang's own time is quadratic in some shapes, and only serves as a yardstick.
PLAIN_SECONDS = 10
STEP = 1e-7
TOLERANCE = 1e-5

Command = list[str | Path]


@dataclass(frozen=True)
class Cost:
    seconds: float
    megabytes: float


def cost_of(command: Command, seconds: int = SECONDS) -> Cost | None:
    """The CPU time and the peak memory of a command; nothing if it takes over `seconds`."""
    with subprocess.Popen(command) as process:
        resource.prlimit(process.pid, resource.RLIMIT_CPU, (seconds, seconds))
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode == -signal.SIGKILL:
        return None
    if process.returncode != 0:
        raise ProgramError(f"{shlex.join(map(str, command))} ended with {process.returncode}")
    return Cost(usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024)


class Program:
    """One shape at one length, in `folder`."""

    def __init__(self, compiler: Compiler, folder: Path, name: str, lines: int) -> None:
        self.compiler = compiler
        self.shape: Shape = SHAPES[name]
        self.source = folder / f"{name}{lines}.{'mlir' if self.shape.is_mlir else 'c'}"
        self.source.write_text(self.shape.source(lines))
        self.output = self.source.with_suffix(".ll" if self.shape.is_mlir else ".o")

    def command(self, with_request: bool, level: str = "-O2") -> Command:
        files: Command = [self.source, "-o", self.output]
        if self.shape.is_mlir:
            request = ["--autodiff-grad=func=objective"] if with_request else []
            return [self.compiler.tool, *request, "--autodiff-to-llvm", "--emit-llvm", *files]
        request = [f"-fpass-plugin={self.compiler.plugin}" if with_request else "-DNO_REQUEST"]
        return [self.compiler.clang, level, "-c", *request, *files]

    def link(self, name: str, *flags: str) -> Path:
        executable = self.source.with_suffix(f".{name}")
        flags += ("-DMEMREF", "-Wno-override-module") if self.shape.is_mlir else ()
        inputs = [self.output, SOURCES / "print_gradient.c"]
        execute([self.compiler.clang, *flags, *inputs, "-lm", "-o", executable])
        return executable

    def compile(self) -> Cost:
        cost = cost_of(self.command(with_request=True))
        if not cost:
            raise ProgramError(f"{self.source.name}: not compiled after {SECONDS} s")
        return cost

    def differentiate(self) -> Cost:
        """Compiles the gradient, and compares it with a finite difference of the plain program."""
        cost = self.compile()
        gradient = self.link("gradient")
        execute(self.command(with_request=False, level="-O0"))
        error = gradient_error(gradient, self.link("objective", "-DNO_REQUEST"))
        if not error <= TOLERANCE:
            raise ProgramError(f"{self.source.name}: the gradient has an error of {error:.1e}")
        return cost


def gradient_error(gradient: Path, objective: Path) -> float:
    def run(executable: Path, inputs: Vector) -> Vector:
        return list(map(float, execute([executable, *map(repr, inputs)]).split()))

    rng = Random(1)
    point = [rng.uniform(0.1, 0.9) for _ in range(INPUTS)]
    direction = [rng.uniform(0.5, 1.5) for _ in range(INPUTS)]
    above, below = (
        run(objective, [x + step * d for x, d in zip(point, direction, strict=True)])[0]
        for step in (STEP, -STEP)
    )
    slope = math.fsum(g * d for g, d in zip(run(gradient, point), direction, strict=True))
    expected = (above - below) / (2 * STEP)
    return abs(slope - expected) / abs(expected)


def bench_shape(compiler: Compiler, folder: Path, name: str) -> None:
    lines = SHAPES[name].lines
    programs = [Program(compiler, folder, name, size) for size in (lines, GROWTH * lines)]
    row = f"{name:<12}{lines:>6}"
    # A machine's speed drifts, so the short runs go on both sides of the long one.
    before, long = [program.differentiate() for program in programs]
    runs = [before, programs[0].compile(), programs[0].compile()]
    short = Cost(statistics.mean(run.seconds for run in runs), before.megabytes)
    for program, cost in zip(programs, (short, long), strict=True):
        plain = cost_of(program.command(with_request=False), PLAIN_SECONDS)
        alone = f"{plain.seconds:.1f} s" if plain else f"> {PLAIN_SECONDS} s"
        row += f"{cost.seconds:>9.1f} s{cost.megabytes:>7.0f} MB{alone:>9}"
    growth = f"{long.seconds / short.seconds:>8.1f}{long.megabytes / short.megabytes:>8.1f}"
    print(row + growth, flush=True)


def bench_no_request(compiler: Compiler, folder: Path) -> None:
    plain = Program(compiler, folder, "tree", 50).command(with_request=False)
    loaded = [*plain, f"-fpass-plugin={compiler.plugin}"]
    pairs = [(cost_of(plain), cost_of(loaded)) for _ in range(21)]
    extra = statistics.median(b.seconds - a.seconds for a, b in pairs if a and b)
    print(f"\nthe plugin adds {1000 * extra:.0f} ms to a file without a request")


def bench(compiler: Compiler, folder: Path, names: list[str]) -> None:
    shapes = [name for name in SHAPES if f"compile_{name}" in names]
    if shapes:
        print(f"\ncompiling with -O2; CPU time; every gradient checked to {TOLERANCE:.0e}")
        print(f"{'':<18}{'at that length':>30}{f'{GROWTH} times as long':>30}{'growth':>16}")
        columns = f"{'time':>11}{'memory':>10}{'plain':>9}"
        print(f"{'shape':<12}{'lines':>6}{columns}{columns}{'time':>8}{'memory':>8}")
    for name in shapes:
        bench_shape(compiler, folder, name)
    if "compile_no_request" in names:
        bench_no_request(compiler, folder)


def main() -> None:
    parser = argparse.ArgumentParser(description="Checks the gradients of shapes, without timing.")
    parser.add_argument("--plugin", type=Path, required=True)
    parser.add_argument("--lines", type=int, required=True)
    parser.add_argument("shapes", nargs="+", choices=SHAPES)
    args = parser.parse_args()
    with TemporaryDirectory() as folder:
        for name in args.shapes:
            compiler = Compiler(Path("clang"), args.plugin)
            Program(compiler, Path(folder), name, args.lines).differentiate()


if __name__ == "__main__":
    try:
        main()
    except ProgramError as failure:
        sys.exit(f"error: {failure}")
