"""Feeds mutations of the tests' IR to a tool and a plugin that are already built."""

import argparse
import sys
from pathlib import Path

from . import campaign
from .tools import Tools


def main() -> int:
    parser = argparse.ArgumentParser(prog="python3 -m fuzz.mutation", description=__doc__)
    parser.add_argument("--llvm", type=Path, default=Path(), help="LLVM's bin (default: PATH)")
    parser.add_argument("--tool", type=Path, default=Path("enzyme-mlir-opt"))
    parser.add_argument("--plugin", type=Path, required=True)
    parser.add_argument("--output", type=Path, required=True, help="the folder for findings")
    campaign.add_arguments(parser)
    args = parser.parse_args()
    if not args.plugin.is_file():
        parser.error(f"{args.plugin} does not exist")
    return 0 if campaign.run(args, Tools(args.llvm, args.tool, args.plugin), args.output) else 1


if __name__ == "__main__":
    sys.exit(main())
