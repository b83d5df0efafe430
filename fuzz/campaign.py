"""Runs a range of seeds, counts the outcomes and saves the failures."""

import argparse
import shlex
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass, replace
from pathlib import Path

from .generate import generate
from .reduce import reduce
from .tree import Program
from .trial import CONFIGURATIONS, MODES, Outcome, Trial, Verdict

BATCH = 5


@dataclass(frozen=True)
class Batch:
    trial: Trial
    seeds: range
    tries: int
    output: Path


def natural(text: str) -> int:
    if (value := int(text)) < 0:
        raise argparse.ArgumentTypeError("must not be negative")
    return value


def positive(text: str) -> int:
    if (value := int(text)) < 1:
        raise argparse.ArgumentTypeError("must be at least 1")
    return value


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--seed", type=natural, default=0, help="of the first program (default: 0)")
    add("--count", type=positive, default=1000, help="how many programs (default: 1000)")
    add("--jobs", type=positive, default=1, help="how many processes (default: 1)")
    add(
        "--config",
        choices=[*CONFIGURATIONS, "all"],
        help="how to compile (default: each way in turn, one for each program)",
    )
    add(
        "--reduce",
        type=natural,
        default=300,
        metavar="N",
        help="compile at most N smaller versions of a failure (default: 300)",
    )
    add("flags", nargs="*", help="more flags for Clang, after --")


def batches(args: argparse.Namespace, trial: Trial, output: Path) -> Iterator[Batch]:
    """A seed has the same configuration in every range."""
    names, end = list(CONFIGURATIONS), args.seed + args.count
    for group in range(args.seed // BATCH, (end - 1) // BATCH + 1):
        seeds = range(max(group * BATCH, args.seed), min((group + 1) * BATCH, end))
        for name in names if args.config == "all" else [args.config or names[group % len(names)]]:
            configured = replace(trial, configuration=name, flags=tuple(args.flags))
            yield Batch(configured, seeds, args.reduce, output)


def shrink(trial: Trial, program: Program, verdict: Verdict, tries: int) -> Verdict:
    """The verdict on a smaller program that fails in the same way."""
    if verdict.stage in MODES:
        trial = replace(trial, modes=(verdict.stage,))
    smallest = verdict

    def fails(candidate: Program) -> bool:
        nonlocal smallest
        [new] = trial.judge([candidate])
        if new.kind == verdict.kind:
            smallest = new
        return new is smallest

    # Each try at a timeout would take as long again.
    if fails(program) and verdict.outcome is not Outcome.TIMEOUT:
        reduce(program, fails, tries)
    return smallest


def save(batch: Batch, program: Program, verdict: Verdict) -> str:
    """Returns a line that describes the failure."""
    trial = batch.trial
    verdict = shrink(trial, program, verdict, batch.tries)
    path = batch.output / f"{program.seed}-{trial.configuration}.c"
    summary = f"{verdict.outcome.value} ({verdict.stage}): {verdict.detail}"
    command = shlex.join(trial.command(path, Path("a.out")))
    if verdict.stage != "compile":
        command += f" && ./a.out {program.seed} {verdict.stage}"
    path.write_text(f"// {summary}\n// {command}\n{verdict.source}")
    return f"{path}: {summary}"


def run_batch(batch: Batch) -> list[tuple[Outcome, str]]:
    programs = [generate(seed) for seed in batch.seeds]
    return [
        (verdict.outcome, "" if verdict.outcome is Outcome.RIGHT else save(batch, program, verdict))
        for program, verdict in zip(programs, batch.trial.judge(programs), strict=True)
    ]


def run(args: argparse.Namespace, trial: Trial, output: Path) -> bool:
    """Prints progress, and says whether every program was right."""
    output.mkdir(parents=True, exist_ok=True)
    work = list(batches(args, trial, output))
    total = sum(len(batch.seeds) for batch in work)
    counts: Counter[Outcome] = Counter()
    with ProcessPoolExecutor(args.jobs) as pool:
        for results in pool.map(run_batch, work):
            for outcome, line in results:
                counts[outcome] += 1
                if line:
                    print(line, flush=True)
                if counts.total() % 25 == 0 or counts.total() == total:
                    tally = ", ".join(f"{counts[each]} {each.value}" for each in Outcome)
                    print(f"{counts.total()} of {total}: {tally}", flush=True)
    return counts[Outcome.RIGHT] == total
