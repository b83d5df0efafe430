"""Times the same Gaussian mixture model in each language, and checks its gradient against C's."""

import dataclasses
import shutil
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from . import cases, suite, tools
from .cases import Case
from .program import SOURCES, TIMEOUT, execute, measure
from .tools import Builder

INPUTS = ("gmm_d2_K5", "gmm_d10_K25", "gmm_d32_K25")
CRATE = SOURCES.parent.parent / "rust" / "src" / "lib.rs"


@dataclass(frozen=True)
class Language:
    name: str
    compiler: str
    """The row is left out unless this program is beside Clang or on the PATH."""
    build: Callable[[Builder, str], Path]
    """Given that program, makes one with the command line and the output of programs/main.c."""


def build_c(builder: Builder, _: str) -> Path:
    return builder.build(tools.ours(builder.compiler), "gmm").path


def build_fortran(builder: Builder, flang: str) -> Path:
    plugin, program = builder.compiler.plugin, builder.folder / "gmm-fortran"
    command = [flang, "-O3", "-march=native", f"-fpass-plugin={plugin}"]
    command += [f"-I{plugin.parent.parent / 'include'}", f"-J{builder.folder}"]
    execute([*command, SOURCES / "gmm.f90", "-o", program], timeout=TIMEOUT)
    return program


def build_rust(builder: Builder, rustc: str) -> Path:
    crate, program = builder.folder / "libenzyme_mlir.rlib", builder.folder / "gmm-rust"
    command = [rustc, "--edition=2021", "-Copt-level=3", "-Ctarget-cpu=native"]
    command += ["-Clinker-plugin-lto", "-Cno-prepopulate-passes"]
    execute([*command, "--crate-type=rlib", "--crate-name=enzyme_mlir", CRATE, "-o", crate])
    command += ["-Clto=fat", f"-Clinker={builder.compiler.clang}", "-Clink-arg=-fuse-ld=lld"]
    command += [f"-Clink-arg=-Wl,--load-pass-plugin={builder.compiler.plugin}"]
    source = SOURCES / "gmm.rs"
    execute([*command, f"--extern=enzyme_mlir={crate}", source, "-o", program], timeout=TIMEOUT)
    return program


# The others are compared with the first.
LANGUAGES = (
    Language("C", "clang", build_c),
    Language("Fortran", "flang", build_fortran),
    Language("Rust", "rustc", build_rust),
)


def build_all(builder: Builder) -> dict[str, Path]:
    beside = Path(shutil.which(builder.compiler.clang) or builder.compiler.clang).resolve().parent
    programs = {}
    for language in LANGUAGES:
        compiler = shutil.which(language.compiler, path=beside) or shutil.which(language.compiler)
        if compiler:
            programs[language.name] = language.build(builder, compiler)
        else:
            print(f"{language.name} is left out, since there is no {language.compiler}")
    return programs


def with_results_of(program: Path, case: Case) -> Case:
    measure(program, case, seconds=0)
    _, _, _, *results = map(float, execute([program, "gradient", "0"], case.text).split())
    return dataclasses.replace(case, expected=results, expected_from="the C version")


def shortest_times(
    programs: dict[str, Path], case: Case, plan: suite.Plan
) -> dict[tuple[str, str], float]:
    """The programs take turns, so that a slow spell of the machine hits them alike."""
    times: dict[tuple[str, str], float] = {}
    for _ in range(plan.rounds):
        for name, program in programs.items():
            for what in ("objective", "gradient"):
                seconds = measure(program, case, plan.turn_seconds, what).seconds
                times[name, what] = min(seconds, times.get((name, what), seconds))
    return times


def bench(builder: Builder, data: Path | None, quick: bool) -> None:
    print("\nGMM in each language; every gradient checked against that of C")
    programs, first = build_all(builder), LANGUAGES[0].name
    print(f"{'':<24}{'objective':>13}{'gradient':>13}{'ratio':>8}{'over C':>8}")
    for input_name in INPUTS[:1] if quick else INPUTS:
        case = with_results_of(programs[first], cases.adbench(input_name, data))
        times = shortest_times(programs, case, suite.QUICK if quick else suite.FULL)
        ratios = {name: times[name, "gradient"] / times[name, "objective"] for name in programs}
        for name, ratio in ratios.items():
            cells = "".join(
                f"{1000 * times[name, what]:10.3f} ms" for what in ("objective", "gradient")
            )
            print(f"{input_name:<14}{name:<10}{cells}{ratio:8.2f}{ratio / ratios[first]:8.2f}")
