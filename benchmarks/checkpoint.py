"""Measures a simulation whose tape would not fit, with its time loop checkpointed."""

import math
from itertools import count
from pathlib import Path

from .program import FLAGS, SOURCES, TIMEOUT, TOLERANCE, Compiler, WrongResultError, execute

INCLUDE = Path(__file__).parent.parent / "include"
CELLS, STEPS, SNAPSHOTS = 10_000, 100_000, 50


def fewest_reruns(steps: int, snapshots: int) -> int:
    """Griewank and Walther's bound on the runs of a step beyond those of a plain call."""
    repeats = next(r for r in count(1) if math.comb(snapshots + r, r) >= steps)
    return repeats * steps - math.comb(snapshots + repeats, repeats - 1)


def bench(compiler: Compiler, folder: Path, quick: bool) -> None:
    program, steps = folder / "checkpoint", STEPS // 20 if quick else STEPS
    sources = [SOURCES / "checkpoint.c", SOURCES / "forcing.c"]
    plugin = f"-fpass-plugin={compiler.plugin}"
    execute([compiler.clang, *FLAGS, plugin, f"-I{INCLUDE}", *sources, "-o", program])
    output = execute([program, str(CELLS), str(steps), str(SNAPSHOTS)], timeout=TIMEOUT)
    plain, gradient, runs, peak, reverse, forward = map(float, output.split())
    if not math.isclose(reverse, forward, rel_tol=TOLERANCE):
        raise WrongResultError(f"checkpoint: reverse mode gives {reverse}, forward mode {forward}")
    reruns, optimum = int(runs) - steps, fewest_reruns(steps, SNAPSHOTS)
    print(f"\ncheckpoint: {steps} steps on {CELLS} cells, with {SNAPSHOTS} snapshots")
    print(f"peak resident memory  {peak / 1e6:.1f} MB")
    print(f"objective time        {plain:.2f} s")
    print(f"gradient time         {gradient:.2f} s ({gradient / plain:.1f} objectives)")
    print(f"recomputed steps      {reruns} ({reruns / optimum:.5f} times the optimum, {optimum})")
