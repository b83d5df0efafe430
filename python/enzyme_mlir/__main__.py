"""`python -m enzyme_mlir`, and the command `enzyme-mlir-opt`."""

import argparse
import os
import signal
import sys

from . import __version__, _cache, _toolchain
from .errors import ToolchainError


def main() -> None:
    parser = argparse.ArgumentParser(
        prog="python -m enzyme_mlir", description="Says where the package keeps its files."
    )
    choice = parser.add_mutually_exclusive_group(required=True)
    for flag, answer, meaning in (
        ("--plugin-path", _toolchain.PLUGIN, "the plugin, for -fpass-plugin="),
        ("--tool-path", _toolchain.TOOL, "enzyme-mlir-opt"),
        ("--include-path", _toolchain.INCLUDE, "the folder of <enzyme/...> and enzyme.mod, for -I"),
        ("--cache-path", _cache.location(), "the folder of compiled functions"),
        ("--version", __version__, "the package's version"),
    ):
        choice.add_argument(flag, dest="answer", action="store_const", const=answer, help=meaning)
    choice.add_argument("--clear-cache", action="store_true", help="delete the compiled functions")
    arguments = parser.parse_args()
    if arguments.clear_cache:
        clear_cache()
    else:
        print(arguments.answer)


def clear_cache() -> None:
    folder = _cache.location()
    _cache.shrink(folder, -1)
    if any(_cache.OWN_NAME.fullmatch(file.name) for file in folder.glob("*")):
        sys.exit(f"enzyme_mlir: error: some files in {folder} cannot be deleted, or are being made")


def run_tool() -> None:
    try:
        environment = _toolchain.tool_environment()
    except ToolchainError as error:
        sys.exit(f"enzyme-mlir-opt: error: {error}")
    # Python ignores these, and the tool would inherit that.
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    os.execve(_toolchain.TOOL, [str(_toolchain.TOOL), *sys.argv[1:]], environment)


if __name__ == "__main__":
    main()
