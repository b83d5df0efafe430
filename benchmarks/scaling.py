"""Compares how a gradient and its objective gain from a second thread or rank."""

from dataclasses import dataclass
from pathlib import Path

from scripts import libomp
from scripts.mpi import OPEN_MPI

from . import cases, ranks, suite, tools
from .cases import Case
from .program import FLAGS, measure
from .tools import Builder

HEADINGS = ("objective", "on 2", "speed-up", "gradient", "on 2", "speed-up", "kept", "over serial")
WAVE, QUICK_WAVE = (512, 100), (32, 5)


@dataclass(frozen=True)
class Variant:
    """One way to run a program: `launcher` goes before it on the command line."""

    program: Path
    launcher: tuple[str, ...] = ()


def shortest_times(
    variants: list[Variant], case: Case, plan: suite.Plan
) -> dict[tuple[Variant, str], float]:
    """The variants take turns, so that a slow spell of the machine hits them alike."""
    times: dict[tuple[Variant, str], float] = {}
    for _ in range(plan.rounds):
        for variant in variants:
            for what in ("objective", "gradient"):
                run = measure(variant.program, case, plan.turn_seconds, what, variant.launcher)
                times[variant, what] = min(run.seconds, times.get((variant, what), run.seconds))
    return times


def print_row(name: str, seconds: list[float], serial_gradient: float | None) -> None:
    """`seconds` are those of the objective on one and on two, and then of the gradient."""
    cells, gains = "", []
    for one, two in (seconds[:2], seconds[2:]):
        gains.append(one / two)
        cells += f"{1000 * one:9.2f} ms{1000 * two:9.2f} ms{one / two:12.2f}"
    overhead = f"{seconds[2] / serial_gradient:12.2f}" if serial_gradient else ""
    print(f"{name:<24}{cells}{gains[1] / gains[0]:12.0%}{overhead}")


def bench_threads(builder: Builder, data: Path | None, quick: bool) -> None:
    if not (omp := libomp.find()):
        print("Threads are left out, since there is no libomp")
        return
    ours = tools.ours(builder.compiler)
    threaded = tools.Tool(ours.name, ours.flags, libraries=tuple(omp.link_flags()))
    inputs = ["gmm_d2_K5"] if quick else ["gmm_d10_K25", "gmm_d32_K25"]
    rows = [(name, "gmm_threads", cases.adbench(name, data)) for name in inputs]
    wave = builder.seeded_case("wave", "wave", QUICK_WAVE if quick else WAVE)
    for name, program, case in [*rows, ("wave", "wave", wave)]:
        serial = Variant(builder.build(ours, program).path)
        path = builder.build(threaded, program, [*FLAGS, "-fopenmp"]).path
        teams = [Variant(path, ("env", f"OMP_NUM_THREADS={n}", "OMP_PROC_BIND=true")) for n in "12"]
        times = shortest_times([serial, *teams], case, suite.QUICK if quick else suite.FULL)
        seconds = [times[team, what] for what in ("objective", "gradient") for team in teams]
        print_row(f"{name}, threads", seconds, times[serial, "gradient"])


def bench_ranks(builder: Builder, data: Path | None, quick: bool) -> None:
    if not OPEN_MPI.is_installed():
        print("Ranks are left out, since there is no Open MPI")
        return
    gmm, heat = ranks.gmm(builder), ranks.heat(builder)
    serial = [Variant(builder.build(tools.ours(builder.compiler), "gmm").path)]
    rows = [
        (gmm, cases.adbench("gmm_d2_K5" if quick else "gmm_d32_K25", data), serial),
        (heat, ranks.heat_case(builder, ranks.QUICK_HEAT if quick else ranks.HEAT), []),
    ]
    for program, case, others in rows:
        path = program.link(builder, "main")
        groups = [Variant(path, tuple(OPEN_MPI.launcher(count))) for count in (1, 2)]
        times = shortest_times([*others, *groups], case, suite.QUICK if quick else suite.FULL)
        seconds = [times[group, what] for what in ("objective", "gradient") for group in groups]
        print_row(f"{case.name}, ranks", seconds, times[others[0], "gradient"] if others else None)
    ranks.report_traffic(builder, (gmm, heat), data, quick)


def bench(builder: Builder, data: Path | None, quick: bool) -> None:
    print("\nFrom one to two: the share of the objective's speed-up that the gradient keeps,")
    print("and its time on one over that of the serial program's gradient")
    print(" " * 24 + "".join(f"{heading:>12}" for heading in HEADINGS))
    bench_threads(builder, data, quick)
    bench_ranks(builder, data, quick)
