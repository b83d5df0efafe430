"""Builds and runs a Fortran program that uses check.inc, in each configuration."""

import sys
from pathlib import Path

from .commands import INPUTS, compile_checks, parse_arguments, run_in_turn

CONFIGURATIONS = {
    "O0": "-O0 -g",
    "O1": "-O1 -mllvm -enzyme-plan-tape=false",
    "O2": "-O2",
    "O3": "-O3 -g -march=native -ffast-math",
}


def main() -> int:
    args = parse_arguments(__doc__, CONFIGURATIONS)
    objects = [compile_checks(args.output), args.output / "check-module.o"]
    flang: list[str | Path] = ["flang", "-w", "-module-dir", args.output, f"-I{INPUTS}"]
    if not run_in_turn([*flang, "-c", INPUTS / "check.f90", "-o", objects[1]]):
        return 1
    modules = args.plugin.parent.parent / "include"
    flang += [f"-fpass-plugin={args.plugin}", f"-I{modules}", "-fuse-ld=lld"]
    passed = True
    for name, flags in CONFIGURATIONS.items():
        if name not in args.skip:
            program = args.output / name
            build = [*flang, *flags.split(), args.source, *objects, *args.flags, "-o", program]
            passed &= run_in_turn(build, [program])
    return 0 if passed else 1


if __name__ == "__main__":
    sys.exit(main())
