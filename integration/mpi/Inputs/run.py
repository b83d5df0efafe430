"""Builds a program with an MPI library, and runs it on four ranks."""

import argparse
import sys
from pathlib import Path

from integration.Inputs.commands import INPUTS, Command, compile_checks, run_in_turn
from scripts.mpi import LIBRARIES, Library

HERE = Path(__file__).parent
TIMEOUT_SECONDS = "60"


def copy_fortran_header(library: Library, output: Path) -> None:
    """As docs/mpi.md says: Flang has no REAL128, which Open MPI's MPI_Sizeof needs."""
    folders = [Path(flag[2:]) for flag in library.flags() if flag.startswith("-I")]
    header = next(folder / "mpif.h" for folder in folders if (folder / "mpif.h").exists())
    lines = header.read_text().splitlines(keepends=True)
    (output / "mpif.h").write_text("".join(line for line in lines if "mpif-sizeof" not in line))


def compiler_for(source: Path, plugin: Path, library: Library, output: Path) -> list[str]:
    common = [f"-fpass-plugin={plugin}", "-fuse-ld=lld", f"-I{INPUTS}", f"-I{HERE}"]
    if source.suffix.lower() == ".f90":
        copy_fortran_header(library, output)
        modules = plugin.parent.parent / "include"
        return ["flang", "-w", "-J", str(output), f"-I{output}", f"-I{modules}", *common]
    headers = INPUTS.parent.parent / "include"
    return ["clang++" if source.suffix == ".cpp" else "clang", f"-I{headers}", *common]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--plugin", type=Path, required=True)
    parser.add_argument("--output", type=Path, required=True)
    parser.add_argument("--ranks", default="4", help="one run for each, with commas")
    parser.add_argument("--alone", action="store_true", help="link none of the checks")
    parser.add_argument("library", choices=LIBRARIES)
    parser.add_argument("source", type=Path)
    parser.add_argument("flags", nargs="*")
    args = parser.parse_args()

    library = LIBRARIES[args.library]
    output = args.output / library.name
    objects = [compile_checks(output), output / "ranks.o", output / "yield.o"]
    includes = [flag for flag in library.flags() if flag.startswith("-I")]
    commands: list[Command] = [
        ["clang", "-c", f"-I{INPUTS}", *includes, HERE / f"{each.stem}.c", "-o", each]
        for each in objects[1:]
    ]
    program = output / "program"
    build: Command = [
        *compiler_for(args.source, args.plugin, library, output),
        args.source,
        *(objects[2:] if args.alone else objects),
        *args.flags,
        *library.flags(fortran=args.source.suffix.lower() == ".f90"),
        *("-lm", "-o", program),
    ]
    runs = [
        ["timeout", TIMEOUT_SECONDS, *library.launcher(int(ranks)), str(program)]
        for ranks in args.ranks.split(",")
    ]
    return 0 if run_in_turn(*commands, build, *runs) else 1


if __name__ == "__main__":
    sys.exit(main())
