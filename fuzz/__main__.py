"""Tests a plugin and a tool that are already built on random programs."""

import argparse
import shutil
import sys
from pathlib import Path

from . import campaign
from .languages import Tools
from .planted import PlantError


def main() -> int:
    parser = argparse.ArgumentParser(prog="python3 -m fuzz", description=__doc__)
    add = parser.add_argument
    add("--clang", type=Path, default=Path("clang"))
    add("--plugin", type=Path, required=True)
    add("--tool", type=Path, help="enzyme-mlir-opt (default: the one built with the plugin)")
    add("--output", type=Path, required=True, help="the folder for failures")
    campaign.add_arguments(parser)
    args = parser.parse_args()
    tool = args.tool or args.plugin.absolute().parent.parent / "bin" / "enzyme-mlir-opt"
    if not args.plugin.is_file():
        parser.error(f"{args.plugin} does not exist")
    for program in [args.clang] if args.language == "c" else [args.clang, tool]:
        if not shutil.which(program):
            parser.error(f"{program} is not a program")
    try:
        return 0 if campaign.run(args, Tools(args.clang, args.plugin, tool), args.output) else 1
    except (campaign.UsageError, PlantError) as error:
        parser.error(str(error))


if __name__ == "__main__":
    sys.exit(main())
