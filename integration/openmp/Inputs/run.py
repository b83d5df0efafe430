"""Builds a program in C, C++, Fortran or MLIR with libomp, and runs it on 1 to 4 threads."""

import argparse
import os
import sys
from pathlib import Path

from integration.Inputs import run_c, run_mlir
from integration.Inputs.commands import (
    INPUTS,
    PIPELINES,
    Command,
    compile_checks,
    lower_mlir,
    run_in_turn,
)
from scripts import libomp

CONFIGURATIONS = {**run_c.CONFIGURATIONS, "tsan": "-O1 -g -fsanitize=thread"}


def build(args: argparse.Namespace, name: str, omp: libomp.Libomp, checks: Path) -> list[Command]:
    source, folder = args.source, args.output
    rest: list[str | Path] = [checks, "-fuse-ld=lld", "-lm", "-o", folder / name]
    if source.suffix == ".mlir":
        ir = folder / f"{name}.ll"
        lower = lower_mlir(run_mlir.with_main(source, folder), [*args.flags, PIPELINES[name]], ir)
        return [*lower, ["clang", "-O2", "-w", *omp.link_flags(), ir, *rest]]
    flags = [f"-fpass-plugin={args.plugin}", f"-I{INPUTS}", *CONFIGURATIONS[name].split()]
    if source.suffix != ".F90":
        clang = "clang++" if source.suffix == ".cpp" else "clang"
        return [[clang, *flags, *omp.clang_flags(), source, *args.flags, *rest]]
    flang: list[str | Path] = ["flang", "-w", "-module-dir", folder]
    module, modules = folder / "check-module.o", args.plugin.parent.parent / "include"
    return [
        [*flang, "-c", INPUTS / "check.f90", "-o", module],
        [*flang, *flags, f"-I{modules}", *omp.link_flags(), source, module, *args.flags, *rest],
    ]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--plugin", type=Path, required=True)
    parser.add_argument("--output", type=Path, required=True)
    parser.add_argument("--build-only", action="store_true")
    parser.add_argument("source", type=Path)
    parser.add_argument("configurations", help="names, separated by commas")
    parser.add_argument("flags", nargs="*")
    args = parser.parse_args()
    if not (omp := libomp.find()):
        sys.exit("libomp is missing; ./dev test fetches it")

    os.environ["TSAN_OPTIONS"] = "ignore_noninstrumented_modules=1"
    os.environ["OMP_TOOL_LIBRARIES"] = str(omp.libraries / "libarcher.so")
    checks = compile_checks(args.output)
    passed = True
    for name in args.configurations.split(","):
        counts = [] if args.build_only else [1, 2, 3, 4]
        runs = [["env", f"OMP_NUM_THREADS={count}", args.output / name] for count in counts]
        passed &= run_in_turn(*build(args, name, omp, checks), *runs)
    return 0 if passed else 1


if __name__ == "__main__":
    sys.exit(main())
