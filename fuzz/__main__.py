"""Tests a plugin that is already built on random programs."""

import argparse
import sys
from pathlib import Path

from . import campaign
from .trial import Trial


def main() -> int:
    parser = argparse.ArgumentParser(prog="python3 -m fuzz", description=__doc__)
    parser.add_argument("--clang", type=Path, default=Path("clang"))
    parser.add_argument("--plugin", type=Path, required=True)
    parser.add_argument("--output", type=Path, required=True, help="the folder for failures")
    campaign.add_arguments(parser)
    args = parser.parse_args()
    if not args.plugin.is_file():
        parser.error(f"{args.plugin} does not exist")
    return 0 if campaign.run(args, Trial(args.clang, args.plugin), args.output) else 1


if __name__ == "__main__":
    sys.exit(main())
