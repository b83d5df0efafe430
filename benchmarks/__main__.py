"""Runs `./dev bench` on a plugin that is already built."""

import argparse
import sys
from pathlib import Path

from . import options, report
from .inputs import InputError
from .program import Compiler, ProgramError


def main() -> None:
    parser = argparse.ArgumentParser(prog="python3 -m benchmarks", description=__doc__)
    parser.add_argument("--clang", type=Path, default=Path("clang-22"))
    parser.add_argument("--plugin", type=Path, required=True)
    options.add_arguments(parser)
    args = parser.parse_args()
    names = options.select(args)
    if "python" in names:
        raise InputError("run `./dev bench python`, or benchmarks.python where the package is")
    report.bench(Compiler(args.clang, args.plugin.resolve()), names, args)


if __name__ == "__main__":
    try:
        main()
    except (InputError, ProgramError) as failure:
        sys.exit(f"error: {failure}")
