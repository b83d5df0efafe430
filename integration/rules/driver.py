"""Compiles a group of the rule table, and checks each Jacobian in both modes."""

import argparse
import ctypes
import sys
from collections.abc import Iterator
from pathlib import Path
from random import Random

from ..Inputs.commands import PIPELINES, Command, lower_mlir, run_in_turn
from .kernel import C_PRELUDE, Kernel, kernels
from .table import GROUPS

POINTS = 12
STEP = 2**-12
# Not 1, so that a rule that ignores its seed fails.
SEED = -1.5
C_FLAGS = {"O0": ["-O0"], "O2": ["-O2"], "no-errno": ["-O2", "-fno-math-errno"]}

Matrix = list[list[float]]
# Inputs, with the Jacobian there.
Point = tuple[list[float], Matrix]


def is_close(actual: Matrix, expected: Matrix, tolerance: float) -> bool:
    return all(
        abs(a - e) <= tolerance * max(1, abs(e))
        for rows in zip(actual, expected, strict=True)
        for a, e in zip(*rows, strict=True)
    )


def differences(kernel: Kernel, x: list[float], h: float) -> Matrix:
    """The derivatives of the outputs in each input, by central differences of the fourth order."""
    columns = []
    for i in range(len(x)):
        samples = [kernel.reference([*x[:i], x[i] + k * h, *x[i + 1 :]]) for k in (-2, -1, 1, 2)]
        columns.append(
            [(a - 8 * b + 8 * c - d) / (12 * h) for a, b, c, d in zip(*samples, strict=True)]
        )
    return columns


def smooth_points(kernel: Kernel) -> Iterator[Point]:
    """Seeded points away from kinks and jumps, with their Jacobians."""
    random, found = Random(kernel.name), 0
    while found < POINTS:
        x = [ctypes.c_float(random.uniform(*bounds)).value for bounds in kernel.input_ranges()]
        jacobian = differences(kernel, x, STEP)
        if is_close(differences(kernel, x, 2 * STEP), jacobian, 1e-9):
            found += 1
            yield x, jacobian


def run(library: ctypes.CDLL, kernel: Kernel, mode: str, x: list[float]) -> tuple[Matrix, Matrix]:
    """The outputs of each call, and the Jacobian that the calls make up."""
    element = ctypes.c_float if kernel.type == "f32" else ctypes.c_double
    inputs, outputs = element * len(x), element * len(kernel.reference(x))
    values, vectors = [], []
    for i in range(len(inputs() if mode == "forward" else outputs())):
        dx, y, dy = inputs(), outputs(), outputs()
        seeds, derivatives = (dx, dy) if mode == "forward" else (dy, dx)
        seeds[i] = SEED
        library[f"{kernel.name}_{mode}"](inputs(*x), dx, y, dy)
        values.append(list(y))
        vectors.append([derivative / SEED for derivative in derivatives])
    return values, vectors if mode == "forward" else [list(v) for v in zip(*vectors, strict=True)]


def check(library: ctypes.CDLL, kernel: Kernel, mode: str, points: list[Point]) -> bool:
    tolerance = 1e-5 if kernel.type == "f32" or kernel.row.is_single_precision else 1e-8
    for x, expected in points:
        values, jacobian = run(library, kernel, mode, x)
        if not is_close(values, [kernel.reference(x)] * len(values), tolerance):
            print(f"{kernel.name}, {mode}, at {x}: value {values}, expected {kernel.reference(x)}")
            return False
        if not is_close(jacobian, expected, tolerance):
            print(f"{kernel.name}, {mode}, at {x}: Jacobian {jacobian}, expected {expected}")
            return False
    return True


def builds(group: list[Kernel], folder: Path, plugin: Path) -> Iterator[tuple[Path, list[Command]]]:
    """Each library to test, with the commands that build it."""
    link = ["-w", "-shared", "-fPIC", "-fuse-ld=lld", "-lm", "-o"]
    source = folder / "rules.mlir"
    source.write_text("".join(kernel.mlir() for kernel in group))
    # Without optimization no op is rewritten into another before its rule applies.
    for name in ("default", "unoptimized"):
        ir, library = folder / f"{name}.ll", folder / f"{name}.so"
        yield library, [*lower_mlir(source, [PIPELINES[name]], ir), ["clang", ir, *link, library]]

    if all(kernel.row.c_expression for kernel in group):
        source = folder / "rules.c"
        source.write_text(C_PRELUDE + "".join(kernel.c() for kernel in group))
        for name, flags in C_FLAGS.items():
            library = folder / f"{name}.so"
            yield library, [["clang", *flags, f"-fpass-plugin={plugin}", source, *link, library]]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--plugin", type=Path, required=True)
    parser.add_argument("--output", type=Path, required=True)
    parser.add_argument("group", choices=GROUPS)
    args = parser.parse_args()

    args.output.mkdir(parents=True, exist_ok=True)
    group = list(kernels(GROUPS[args.group]))
    points = {kernel.name: list(smooth_points(kernel)) for kernel in group}
    passed = True
    for path, commands in builds(group, args.output.resolve(), args.plugin):
        if not run_in_turn(*commands):
            passed = False
            continue
        library = ctypes.CDLL(str(path))
        results = [
            check(library, k, mode, points[k.name])
            for k in group
            for mode in ("reverse", "forward")
        ]
        print(f"{path.name}: {sum(results)} of {len(results)} derivatives are right")
        passed &= all(results)
    return 0 if passed else 1


if __name__ == "__main__":
    sys.exit(main())
