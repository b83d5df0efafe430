"""Prints the output of `./dev demo` and `./dev bench`."""

import argparse
import math
import statistics
from pathlib import Path
from tempfile import TemporaryDirectory

from . import (
    cases,
    chart,
    checkpoint,
    compile_time,
    gpu,
    languages,
    modes,
    networks,
    scaling,
    suite,
    summary,
    table,
    tools,
)
from .inputs import InputError
from .program import FLAGS, TOLERANCE, Compiler, measure
from .tools import Builder

NORMALIZE_SIZES = (500, 1000, 2000, 4000)
NORMALIZE_ORDERS = {
    "optimized first": tools.ours,
    "differentiated first": tools.differentiating_first,
}


def milliseconds(seconds: float) -> str:
    return f"{1000 * seconds:.4f} ms"


def demo_case(file: Path | None) -> cases.Case:
    return cases.from_file("gmm", file) if file else cases.adbench("gmm_d10_K25", None)


def demo(compiler: Compiler, case: cases.Case) -> None:
    print(f"Differentiating benchmarks/programs/gmm.c with clang {' '.join(FLAGS)}")
    with TemporaryDirectory() as folder:
        executable = Builder(compiler, Path(folder)).build(tools.ours(compiler), "gmm").path
        objective = measure(executable, case, seconds=0.5, what="objective").seconds
        result = measure(executable, case, seconds=0.5)
    ratio = result.seconds / objective
    print(f"input           {case.name} ({len(case.expected) - 1} parameters)")
    print(f"checked with    {case.expected_from}")
    print(f"relative error  {result.error:.1e} (at most {TOLERANCE:.0e} passes)")
    print(f"objective time  {milliseconds(objective)}")
    print(f"gradient time   {milliseconds(result.seconds)} ({ratio:.1f} objectives)")


def growth_exponent(times: list[float]) -> float:
    """The slope of log time against log n."""
    sizes = [math.log(n) for n in NORMALIZE_SIZES]
    return statistics.linear_regression(sizes, [math.log(time) for time in times]).slope


def bench_normalize(builder: Builder) -> None:
    inputs = [cases.generated("normalize", (n,)) for n in NORMALIZE_SIZES]
    sizes = "".join(f"{f'n = {n}':>14}" for n in NORMALIZE_SIZES)
    print(f"\n{'normalize, gradient':<24}{sizes}{'growth':>10}")
    for order, tool in NORMALIZE_ORDERS.items():
        executable = builder.build(tool(builder.compiler), "normalize").path
        times = [measure(executable, case, seconds=0.5).seconds for case in inputs]
        cells = "".join(f"{milliseconds(time):>14}" for time in times)
        print(f"{order:<24}{cells}{f'n^{growth_exponent(times):.2f}':>10}")


def bench_suite(builder: Builder, names: list[str], args: argparse.Namespace) -> None:
    compiler = builder.compiler
    peers = [tools.HAND, *([] if args.no_adolc else [tools.ADOLC])]
    if args.enzyme:
        peers.insert(0, tools.enzyme(args.enzyme, args.enzyme_clang))
    if args.differentiate_first:
        peers.append(tools.differentiating_first(compiler))
    plan = suite.QUICK if args.quick else suite.FULL
    runner = suite.Runner(builder, [tools.ours(compiler), *peers], plan)
    results = runner.run(names, args.data, tuple(args.sizes))
    print(f"clang {' '.join(FLAGS)}; shortest times; every result checked to {TOLERANCE:.0e}")
    print(table.render(results))
    if args.json:
        write(args.json, summary.to_json(results))
    if args.chart:
        write(args.chart, chart.render(results))


def write(path: Path, text: str) -> None:
    try:
        path.write_text(text)
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror}") from error


def bench(compiler: Compiler, names: list[str], args: argparse.Namespace) -> None:
    with TemporaryDirectory() as folder:
        builder = Builder(compiler, Path(folder))
        if chosen := [name for name in names if name in suite.NAMES]:
            bench_suite(builder, chosen, args)
        if "normalize" in names:
            bench_normalize(builder)
        if "checkpoint" in names:
            checkpoint.bench(compiler, Path(folder), args.quick)
        if "networks" in names:
            networks.bench(compiler, Path(folder), args.quick)
        if "languages" in names:
            languages.bench(builder, args.data, args.quick)
        if "scaling" in names:
            scaling.bench(builder, args.data, args.quick)
        if "gpu" in names:
            gpu.list_costs(compiler, Path(folder), gpu.programs())
        modes.bench(builder, names, args)
        if compiled := [name for name in names if name in compile_time.NAMES]:
            compile_time.bench(compiler, Path(folder), compiled)
