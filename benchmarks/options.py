"""The command line of `./dev bench`."""

import argparse
import shutil
from pathlib import Path

from . import cases, compile_time, modes, suite
from .inputs import LARGEST_SIZE, InputError

NAMES = [
    *suite.NAMES,
    "normalize",
    "checkpoint",
    "networks",
    "languages",
    "scaling",
    "gpu",
    "python",
    *modes.NAMES,
    *compile_time.NAMES,
]


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("names", nargs="*", help="benchmarks, or prefixes like gmm (default: the suite)")
    add("--data", type=Path, metavar="DIR", help="a folder of ADBench inputs")
    add("--sizes", type=int, nargs="+", default=[], metavar="N", help="for one program")
    add("--enzyme", type=Path, metavar="PLUGIN", help="compare with Enzyme's Clang plugin")
    add("--enzyme-clang", type=Path, metavar="CLANG", help="the Clang that it was built for")
    add("--no-adolc", action="store_true", help="leave out ADOL-C")
    add("--differentiate-first", action="store_true", help="also differentiate before optimizing")
    add("--quick", action="store_true", help="one short round")
    add("--json", type=Path, metavar="FILE", help="write the results as JSON")
    add("--chart", type=Path, metavar="FILE", help="write a chart as SVG")


def check_files(args: argparse.Namespace) -> None:
    if bool(args.enzyme) != bool(args.enzyme_clang):
        raise InputError("--enzyme and --enzyme-clang go together")
    if args.enzyme and not args.enzyme.is_file():
        raise InputError(f"{args.enzyme} is not a file")
    if args.enzyme_clang and not shutil.which(args.enzyme_clang):
        raise InputError(f"{args.enzyme_clang} is not a program")
    for output in (args.json, args.chart):
        if output and not output.parent.is_dir():
            raise InputError(f"cannot write {output}: {output.parent} is not a folder")


def check_sizes(args: argparse.Namespace, names: list[str]) -> None:
    if len(names) != 1 or names[0] not in suite.NAMES or args.data:
        raise InputError("--sizes takes one benchmark of the suite, and no --data")
    usual = cases.SEEDED.get(names[0]) or cases.ADBENCH[names[0]][1]
    if len(args.sizes) != len(usual) or not all(1 <= n <= LARGEST_SIZE for n in args.sizes):
        raise InputError(f"{names[0]} takes positive sizes like {' '.join(map(str, usual))}")


def select(args: argparse.Namespace) -> list[str]:
    """Checks the options, so that no mistake shows only after the run, and expands the names."""
    for prefix in args.names:
        if not any(name.startswith(prefix) for name in NAMES):
            raise InputError(f"no benchmark starts with {prefix!r}; they are {', '.join(NAMES)}")
    names = [name for name in NAMES if name.startswith(tuple(args.names))] or suite.NAMES
    check_files(args)
    if args.sizes:
        check_sizes(args, names)
    if (args.json or args.chart) and not set(names) & set(suite.NAMES):
        raise InputError("--json and --chart need a benchmark of the suite")
    return names


def needs_adolc(args: argparse.Namespace, names: list[str]) -> bool:
    return not args.no_adolc and any(name in suite.NAMES for name in names)
