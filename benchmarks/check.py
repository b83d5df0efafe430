"""Checks one benchmark program's results without timing it. The tests run this."""

import argparse
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from . import cases, tools
from .cases import Case
from .inputs import InputError
from .program import FLAGS, Compiler, ProgramError, measure
from .tools import Builder, Tool

FLAG_SETS = (FLAGS, ("-O2",), ("-O0",))
ADOLC_HEADER = Path("/usr/include/adolc/adouble.h")


def check(builder: Builder, tool: Tool, flags: tuple[str, ...], inputs: list[Case]) -> None:
    for case in inputs:
        error = measure(builder.build(tool, case.program, flags).path, case, seconds=0).error
        print(f"{tool.name} {' '.join(flags)}: {case.name}: error {error:.1e}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--plugin", type=Path, required=True)
    parser.add_argument("--adolc", action="store_true", help="check it too, if it is installed")
    parser.add_argument("program", choices=[*cases.FORMATS, *cases.SEEDED])
    parser.add_argument("files", nargs="*", type=Path)
    parser.add_argument(
        "--generate", nargs="+", type=int, action="append", default=[], metavar="SIZE"
    )
    args = parser.parse_args()

    if not args.files and not args.generate:
        parser.error("give a file or --generate")
    if args.files and args.program in cases.SEEDED:
        parser.error(f"{args.program} reads no file")
    inputs = [cases.from_file(args.program, file) for file in args.files]
    with TemporaryDirectory() as folder:
        builder = Builder(Compiler(Path("clang"), args.plugin), Path(folder))
        inputs += [builder.generated_case(args.program, tuple(sizes)) for sizes in args.generate]
        for flags in FLAG_SETS:
            check(builder, tools.ours(builder.compiler), flags, inputs)
        if tools.HAND.source(args.program):
            check(builder, tools.HAND, FLAGS, inputs)
        if args.adolc and ADOLC_HEADER.exists():
            check(builder, tools.ADOLC, ("-O0",), inputs)


if __name__ == "__main__":
    try:
        main()
    except (InputError, ProgramError) as failure:
        sys.exit(f"error: {failure}")
