"""Builds and runs a program of several files, in each of the given ways.

The test is split with split-file. Its main file is named main.c or main.cpp.
"""

import argparse
import sys
from collections.abc import Iterator
from pathlib import Path

from ..Inputs.commands import INPUTS, compile_checks, run_in_turn

Command = list[str | Path]

WAYS = {
    "plugin": "each file is compiled with the plugin",
    "link-only": "no file is",
    "main-only": "only the main file is",
    "others-only": "all files but the main one are",
    "archive": "the other files are a static library",
    "shared": "all files are a shared library",
    "one-step": "one command compiles and links",
    "forgotten": "the link has no plugin",
    "thin": "ThinLTO",
    "thin-link-only": "ThinLTO, and only the link has the plugin",
}


def commands(
    way: str, flags: list[str], sources: list[Path], plugin: Path, checks: Path, program: Path
) -> Iterator[Command]:
    driver = "clang++" if any(source.suffix == ".cpp" for source in sources) else "clang"
    lto = "-flto=thin" if way.startswith("thin") else "-flto"
    clang: Command = [driver, lto, "-fPIC" if way == "shared" else "-fPIE", f"-I{INPUTS}", *flags]
    at_compile = [f"-fpass-plugin={plugin}"]
    at_link = [] if way == "forgotten" else [f"-Wl,--load-pass-plugin={plugin}"]
    link: Command = [*clang, "-fuse-ld=lld", *at_link]
    if way == "one-step":
        yield [*link, *at_compile, *sources, checks, "-lm", "-o", program]
        return

    objects = []
    for source in sources:
        is_main = source.stem == "main"
        without = way.endswith("link-only") or way == ("others-only" if is_main else "main-only")
        objects.append(program.with_name(f"{program.name}-{source.stem}.o"))
        yield [*clang, *([] if without else at_compile), "-c", source, "-o", objects[-1]]
    if way == "archive":
        library = program.with_name(f"{program.name}.a")
        library.unlink(missing_ok=True)
        yield ["llvm-ar", "rc", library, *objects[1:]]
        objects[1:] = [library]
    elif way == "shared":
        library = program.with_name(f"{program.name}.so")
        yield [*link, "-shared", *objects, "-lm", "-o", library]
        objects = [library]
    yield [*link, *objects, checks, "-lm", "-o", program]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--plugin", type=Path, required=True)
    parser.add_argument("--output", type=Path, required=True)
    parser.add_argument("test", type=Path)
    parser.add_argument("builds", nargs="+", help=f"'WAY FLAGS...', with a way of {list(WAYS)}")
    args = parser.parse_args()

    checks = compile_checks(args.output)
    folder = args.output / "sources"
    if not run_in_turn(["split-file", "--leading-lines", args.test, folder]):
        return 1
    sources = sorted(folder.glob("*.c*"), key=lambda source: (source.stem != "main", source))
    passed = True
    for build in args.builds:
        way, *flags = build.split()
        if way not in WAYS:
            parser.error(f"unknown way '{way}'")
        program = args.output / "".join([way, *flags]).replace("=", "-")
        steps = commands(way, flags, sources, args.plugin, checks, program)
        passed &= run_in_turn(*steps, [program])
    return 0 if passed else 1


if __name__ == "__main__":
    sys.exit(main())
