"""Prints the output of `./dev demo` and `./dev bench`."""

import functools
import math
import statistics
from pathlib import Path
from tempfile import TemporaryDirectory

from . import cases, compile_time
from .inputs import InputError
from .program import FLAGS, TOLERANCE, Compiler, measure

NAMES = [*cases.ADBENCH, "normalize", *compile_time.NAMES]
NORMALIZE_SIZES = (500, 1000, 2000, 4000)
NORMALIZE_ORDERS = {
    "optimized first": FLAGS,
    "differentiated first": (*FLAGS, "-mllvm", "-enzyme-optimize=false"),
}


def milliseconds(seconds: float) -> str:
    return f"{1000 * seconds:.4f} ms"


def demo_case(file: Path | None) -> cases.Case:
    return cases.from_file("gmm", file) if file else cases.adbench("gmm_d10_K25", None)


def demo(compiler: Compiler, case: cases.Case) -> None:
    print(f"Differentiating benchmarks/programs/gmm.c with clang {' '.join(FLAGS)}")
    with TemporaryDirectory() as folder:
        result = measure(compiler.compile("gmm", Path(folder)), case, seconds=1)
    print(f"input           {case.name} ({len(case.expected) - 1} parameters)")
    print(f"checked with    {case.expected_from}")
    print(f"relative error  {result.error:.1e} (at most {TOLERANCE:.0e} passes)")
    print(f"objective time  {milliseconds(result.objective_seconds)}")
    print(
        f"gradient time   {milliseconds(result.gradient_seconds)} ({result.ratio:.1f} objectives)"
    )


def select(prefixes: list[str]) -> list[str]:
    for prefix in prefixes:
        if not any(name.startswith(prefix) for name in NAMES):
            raise InputError(f"no benchmark starts with {prefix!r}; they are {', '.join(NAMES)}")
    return [name for name in NAMES if not prefixes or name.startswith(tuple(prefixes))]


def bench_adbench(compiler: Compiler, folder: Path, names: list[str], data: Path | None) -> None:
    executable = functools.cache(lambda program: compiler.compile(program, folder))
    print(f"\n{f'inputs from {data}' if data else 'generated inputs'}")
    print(f"{'benchmark':<24}{'objective':>14}{'gradient':>14}{'ratio':>8}{'error':>10}")
    for name in names:
        case = cases.adbench(name, data)
        result = measure(executable(case.program), case, seconds=3)
        print(
            f"{name:<24}{milliseconds(result.objective_seconds):>14}"
            f"{milliseconds(result.gradient_seconds):>14}{result.ratio:>8.2f}{result.error:>10.1e}"
        )


def growth_exponent(times: list[float]) -> float:
    """The slope of log time against log n."""
    sizes = [math.log(n) for n in NORMALIZE_SIZES]
    return statistics.linear_regression(sizes, [math.log(time) for time in times]).slope


def bench_normalize(compiler: Compiler, folder: Path) -> None:
    inputs = [cases.generated("normalize", (n,)) for n in NORMALIZE_SIZES]
    sizes = "".join(f"{f'n = {n}':>14}" for n in NORMALIZE_SIZES)
    print(f"\n{'normalize, gradient':<24}{sizes}{'growth':>10}")
    for order, flags in NORMALIZE_ORDERS.items():
        executable = compiler.compile("normalize", folder, flags)
        times = [measure(executable, case, seconds=0.5).gradient_seconds for case in inputs]
        cells = "".join(f"{milliseconds(time):>14}" for time in times)
        print(f"{order:<24}{cells}{f'n^{growth_exponent(times):.2f}':>10}")


def bench(compiler: Compiler, names: list[str], data: Path | None) -> None:
    compiled = [name for name in names if name in compile_time.NAMES]
    if compiled != names:
        print(f"clang {' '.join(FLAGS)}; shortest times; every result checked to {TOLERANCE:.0e}")
    with TemporaryDirectory() as folder:
        if adbench := [name for name in names if name in cases.ADBENCH]:
            bench_adbench(compiler, Path(folder), adbench, data)
        if "normalize" in names:
            bench_normalize(compiler, Path(folder))
        if compiled:
            compile_time.bench(compiler, Path(folder), compiled)
