"""Builds and runs a C program that uses check.h, in each configuration."""

import sys

from .commands import INPUTS, compile_checks, parse_arguments, run_in_turn

CONFIGURATIONS = {
    "O0": "-O0 -g",
    "O1": "-O1 -DCHECK_VECTOR",
    "O2": "-O2",
    "O3": "-O3 -g -march=native -fno-math-errno",
    "fast-math": "-O2 -ffast-math",
    "unplanned": "-O2 -mllvm -enzyme-plan-tape=false",
    "unoptimized": "-O0 -mllvm -enzyme-optimize=false",
    "asan": "-O1 -fsanitize=address",
}


def main() -> int:
    args = parse_arguments(__doc__, CONFIGURATIONS)
    checks = compile_checks(args.output)
    clang = ["clang", f"-fpass-plugin={args.plugin}", f"-I{INPUTS}", "-fuse-ld=lld"]
    passed = True
    for name, flags in CONFIGURATIONS.items():
        if name not in args.skip:
            program = args.output / name
            build = [*clang, *flags.split(), args.source, checks, *args.flags, "-lm", "-o", program]
            passed &= run_in_turn(build, [program])
    return 0 if passed else 1


if __name__ == "__main__":
    sys.exit(main())
