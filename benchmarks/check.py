"""Checks one benchmark program's results without timing it. The tests run this."""

import argparse
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from . import cases
from .inputs import InputError
from .program import FLAGS, Compiler, ProgramError, measure

FLAG_SETS = (FLAGS, ("-O2",), ("-O0",))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--plugin", type=Path, required=True)
    parser.add_argument("program", choices=cases.FORMATS)
    parser.add_argument("files", nargs="*", type=Path)
    parser.add_argument(
        "--generate", nargs="+", type=int, action="append", default=[], metavar="SIZE"
    )
    args = parser.parse_args()

    inputs = [cases.from_file(args.program, file) for file in args.files]
    inputs += [cases.generated(args.program, tuple(sizes)) for sizes in args.generate]
    if not inputs:
        parser.error("give a file or --generate")
    compiler = Compiler(Path("clang"), args.plugin)
    with TemporaryDirectory() as folder:
        for flags in FLAG_SETS:
            executable = compiler.compile(args.program, Path(folder), flags)
            for case in inputs:
                error = measure(executable, case, seconds=0).error
                print(f"{' '.join(flags)}: {case.name}: error {error:.1e}")


if __name__ == "__main__":
    try:
        main()
    except (InputError, ProgramError) as failure:
        sys.exit(f"error: {failure}")
