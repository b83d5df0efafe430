"""Runs a range of seeds, counts the outcomes and saves the failures."""

import argparse
import shlex
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from .checks import CHECKS, GROUPS
from .generate import Case, generate
from .languages import LANGUAGES, Tools
from .planted import FAULTS, plant
from .reduce import reduce
from .trial import Outcome, Trial, Verdict

# How many programs share a file.
BATCH = 10
PROGRESS = 100


class UsageError(Exception):
    pass


@dataclass(frozen=True)
class Batch:
    trial: Trial
    seeds: range
    tries: int
    output: Path
    checkpoint: bool = False


@dataclass(frozen=True)
class Result:
    language: str
    outcome: Outcome
    # All that passed, or the one that failed, if that is known.
    checks: tuple[str, ...]
    failure: str = ""


Mapper = Callable[[Callable[[Batch], list[Result]], Iterable[Batch]], Iterable[list[Result]]]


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
    add("--language", choices=LANGUAGES, help="of the programs (default: each in turn)")
    names = dict.fromkeys(name for each in LANGUAGES.values() for name in each.configurations)
    add("--config", choices=[*names, "all"], help="how to compile (default: each way in turn)")
    add(
        "--check",
        action="append",
        default=[],
        choices=[*CHECKS, *GROUPS, "all"],
        metavar="NAME",
        help="one of %(choices)s; may be repeated (default: scalar, and one more for each seed)",
    )
    add(
        "--reduce",
        type=natural,
        default=300,
        metavar="N",
        help="compile at most N smaller versions of a failure (default: 300)",
    )
    add(
        "--stop",
        action="store_true",
        help="end each language at its first failure; uses one process",
    )
    add("--checkpoint", action="store_true", help="mark random loops for checkpointing")
    add("--plant", choices=FAULTS, help="test a copy of the engine that has this fault")
    add("flags", nargs="*", help="after --, more flags for Clang or for enzyme-mlir-opt")


def trials(args: argparse.Namespace, tools: Tools) -> list[list[Trial]]:
    """For each chosen language, the chosen ways to build it."""
    if args.flags and not args.language:
        raise UsageError("flags belong to one language; choose it with --language")
    chosen = [
        [
            Trial(language, tools, name, tuple(args.flags), tuple(args.check))
            for name in language.configurations
            if args.config in (None, "all", name)
        ]
        for language in LANGUAGES.values()
        if args.language in (None, language.name)
    ]
    if not any(chosen):
        raise UsageError(f"{args.language} has no configuration {args.config}")
    return [each for each in chosen if each]


def batches(args: argparse.Namespace, tools: Tools, output: Path) -> Iterator[Batch]:
    """A seed has the same configuration in every range.

    Languages alternate, so each needs an odd number of configurations to meet them all.
    """
    languages, end = trials(args, tools), args.seed + args.count
    for group in range(args.seed // BATCH, (end - 1) // BATCH + 1):
        seeds = range(max(group * BATCH, args.seed), min((group + 1) * BATCH, end))
        ways = languages[group % len(languages)]
        for trial in ways if args.config == "all" else [ways[group % len(ways)]]:
            yield Batch(trial, seeds, args.reduce, output, args.checkpoint)


def culprit(trial: Trial, case: Case, verdict: Verdict) -> str | None:
    """The check that fails alone, if one does."""
    if verdict.stage in CHECKS:
        return verdict.stage
    if verdict.stage == "compile" and verdict.outcome is not Outcome.TIMEOUT:
        for check in trial.checks(case):
            if replace(trial, names=(check.name,)).judge([case])[0].kind == verdict.kind:
                return check.name
    return None


def shrink(trial: Trial, case: Case, verdict: Verdict, tries: int) -> Verdict:
    """The verdict on a smaller program that fails in the same way."""
    smallest = verdict

    def fails(candidate: Case) -> bool:
        nonlocal smallest
        [new] = trial.judge([candidate])
        if new.kind == verdict.kind:
            smallest = new
        return new is smallest

    # Each try at a timeout would take as long again.
    if verdict.outcome is not Outcome.TIMEOUT and fails(case):
        reduce(case.program, fails, tries)
    return smallest


def save(batch: Batch, case: Case, verdict: Verdict, check: str | None) -> str:
    """Returns a line that describes the failure."""
    names = (check,) if check else tuple(each.name for each in batch.trial.checks(case))
    trial, seed = replace(batch.trial, names=names), case.program.seed
    verdict = shrink(trial, case, verdict, batch.tries)
    assert verdict.job
    path = batch.output / f"{seed}-{trial.configuration}.{trial.language.name}"
    commands = trial.language.commands(replace(verdict.job, source=path, executable=Path("a.out")))
    if verdict.stage != "compile":
        commands.append(["./a.out", str(seed), trial.language.selector(verdict.stage)])
    summary = f"{verdict.outcome.value} ({verdict.stage}): {verdict.detail}"
    source = trial.language.source(verdict.job.subjects)
    path.write_text(f"// {summary}\n// {' && '.join(map(shlex.join, commands))}\n{source}")
    return f"{path}: {summary}"


def result(batch: Batch, case: Case, verdict: Verdict) -> Result:
    trial, language = batch.trial, batch.trial.language.name
    if verdict.outcome is Outcome.RIGHT:
        return Result(language, verdict.outcome, tuple(each.name for each in trial.checks(case)))
    check = culprit(trial, case, verdict)
    failure = save(batch, case, verdict, check)
    return Result(language, verdict.outcome, (check,) if check else (), failure)


def run_batch(batch: Batch) -> list[Result]:
    drafter = batch.trial.language.drafter
    cases = [generate(seed, drafter, batch.checkpoint) for seed in batch.seeds]
    return [result(batch, *each) for each in zip(cases, batch.trial.judge(cases), strict=True)]


def tally(counts: Counter[Outcome]) -> str:
    return ", ".join(f"{counts[each]} {each.value}" for each in Outcome)


class Progress:
    def __init__(self, total: int) -> None:
        self.total = total
        self.counts: dict[str, Counter[Outcome]] = {}
        self.by_check: dict[str, Counter[Outcome]] = {}

    def add(self, result: Result) -> None:
        self.counts.setdefault(result.language, Counter())[result.outcome] += 1
        for check in result.checks:
            self.by_check.setdefault(f"{result.language} {check}", Counter())[result.outcome] += 1
        if result.failure:
            print(result.failure, flush=True)
        overall = sum(self.counts.values(), Counter[Outcome]())
        if overall.total() % PROGRESS == 0:
            print(f"{overall.total()} of {self.total}: {tally(overall)}", flush=True)

    def has_failed(self, language: str) -> bool:
        return any(each is not Outcome.RIGHT for each in self.counts.get(language, ()))


@contextmanager
def mapper(jobs: int) -> Iterator[Mapper]:
    if jobs == 1:
        yield map
        return
    pool = ProcessPoolExecutor(jobs)
    try:
        yield pool.map
    finally:
        # An interrupt must not wait for the batches that have not begun.
        pool.shutdown(cancel_futures=True)


def run(args: argparse.Namespace, tools: Tools, output: Path) -> bool:
    """Ends with tallies by check and by language, and says whether every program was right."""
    work = list(batches(args, plant(args.plant, tools) if args.plant else tools, output))
    output.mkdir(parents=True, exist_ok=True)
    progress = Progress(sum(len(batch.seeds) for batch in work))
    # A pool would take all batches at once, before any has failed.
    wanted = (b for b in work if not (args.stop and progress.has_failed(b.trial.language.name)))
    with mapper(1 if args.stop else args.jobs) as apply:
        for results in apply(run_batch, wanted):
            for each in results:
                progress.add(each)
    for name, counts in sorted(progress.by_check.items()) + sorted(progress.counts.items()):
        print(f"{name}: {tally(counts)}", flush=True)
    return not any(map(progress.has_failed, progress.counts))
