"""Runs a range of seeds, counts the outcomes and saves the findings."""

import argparse
import shlex
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path
from random import Random

from ..campaign import natural, positive
from . import corpus, llvm_edits, mlir_edits
from .corpus import Sample
from .judge import FINDINGS, Outcome, judge
from .text import NoPlaceError, damage
from .tools import Tools

# So many consecutive seeds mutate the same sample.
BATCH = 10
RAW_SHARE = 0.06


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--seed", type=natural, default=0, help="of the first mutation (default: 0)")
    add("--count", type=positive, default=3000, help="how many mutations (default: 3000)")
    add("--jobs", type=positive, default=1, help="how many processes (default: 1)")
    add("--verbose", action="store_true", help="print a line for every mutation")


def mutate(rng: Random, sample: Sample, tools: Tools) -> tuple[bytes, list[str]]:
    """Also returns the names of the edits."""
    if rng.random() < RAW_SHARE:
        if rng.random() < 0.7 and (binary := corpus.to_binary(sample, tools)):
            return damage(rng, binary), ["damage_binary"]
        return damage(rng, "\n".join(sample.lines).encode()), ["damage_text"]
    edits = mlir_edits.EDITS if sample.is_mlir else llvm_edits.EDITS
    lines, wanted = sample.lines, rng.choice([1, 1, 2, 2, 3])
    names: list[str] = []
    for edit in rng.choices(list(edits), list(edits.values()), k=50):
        edited = list(lines)
        try:
            edit(rng, edited)
        except NoPlaceError:
            continue
        if edited != lines:
            lines = edited
            names.append(edit.__name__)
        if len(names) == wanted:
            break
    return "\n".join(lines).encode(), names


def run_batch(tools: Tools, output: Path, seeds: range) -> list[tuple[Outcome, str]]:
    sample = corpus.draw(Random(f"sample {seeds.start // BATCH}"), tools)
    results = []
    for seed in seeds:
        rng = Random(seed)
        command = rng.choice(sample.commands)
        data, edits = mutate(rng, sample, tools)
        outcome, message = judge(tools, sample.is_mlir, command, data)
        line = f"{seed}: {outcome.value}: {sample.origin}, {' '.join(edits)}: {message}"
        if outcome in (*FINDINGS, Outcome.UPSTREAM):
            path = output / f"{seed}.{'mlir' if sample.is_mlir else 'll'}"
            path.write_bytes(data)
            line += f"\n  {shlex.join([*command, str(path)])}"
        results.append((outcome, line))
    return results


def run(args: argparse.Namespace, tools: Tools, output: Path) -> bool:
    """Prints progress, and says whether nothing was found."""
    output.mkdir(parents=True, exist_ok=True)
    end = args.seed + args.count
    starts = range(args.seed - args.seed % BATCH, end, BATCH)
    batches = [range(max(start, args.seed), min(start + BATCH, end)) for start in starts]
    counts: Counter[Outcome] = Counter()
    with ProcessPoolExecutor(args.jobs) as pool:
        for results in pool.map(partial(run_batch, tools, output), batches):
            for outcome, line in results:
                counts[outcome] += 1
                if args.verbose or outcome in (*FINDINGS, Outcome.UPSTREAM):
                    print(line, flush=True)
                if counts.total() % 100 == 0 or counts.total() == args.count:
                    tally = ", ".join(f"{counts[each]} {each.value}" for each in Outcome)
                    print(f"{counts.total()} of {args.count}: {tally}", flush=True)
    return not any(counts[each] for each in FINDINGS)
