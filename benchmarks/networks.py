"""Trains two networks that are written in linalg on tensors, and times their gradients."""

import math
from pathlib import Path

from .program import FLAGS, SOURCES, TIMEOUT, Compiler, WrongResultError, execute

NETWORKS = ("dense", "convolutional")
STEPS, QUICK_STEPS = 300, 40
# A difference of losses in f32, across the kinks of many ReLUs.
DIFFERENCE_TOLERANCE = 0.01


def build(compiler: Compiler, folder: Path) -> Path:
    ir, program = folder / "networks.ll", folder / "networks"
    source = SOURCES / "networks.mlir"
    execute([compiler.tool, source, "--autodiff-to-llvm", "--emit-llvm", "-o", ir])
    execute([compiler.clang, *FLAGS, "-w", ir, SOURCES / "networks.c", "-lm", "-o", program])
    return program


def bench(compiler: Compiler, folder: Path, quick: bool) -> None:
    program, steps = build(compiler, folder), QUICK_STEPS if quick else STEPS
    print(f"\nNetworks in linalg on tensors: {steps} steps of training on batches of 64")
    print(f"{'':<16}{'loss before':>12}{'after':>8}{'objective':>13}{'gradient':>13}{'ratio':>8}")
    for name in NETWORKS:
        output = execute([program, name, str(steps)], timeout=TIMEOUT)
        before, slope, difference, objective, gradient, after = map(float, output.split())
        if not math.isclose(slope, difference, rel_tol=DIFFERENCE_TOLERANCE):
            raise WrongResultError(f"{name}: the slope is {slope}, but a difference {difference}")
        if not after < before / 10:
            raise WrongResultError(f"{name}: the loss went from {before} only to {after}")
        times = f"{1000 * objective:10.3f} ms{1000 * gradient:10.3f} ms"
        print(f"{name:<16}{before:12.3f}{after:8.3f}{times}{gradient / objective:8.2f}")
