"""Runs a command under several layouts of memory, and checks that it writes the same bytes."""

import argparse
import os
import subprocess
import sys
from pathlib import Path

# Each puts the same allocations at other addresses, in another order and on other garbage.
LAYOUTS = [
    {},
    {"GLIBC_TUNABLES": "glibc.malloc.tcache_count=0:glibc.malloc.mxfast=0:glibc.malloc.perturb=90"},
    {"GLIBC_TUNABLES": "glibc.malloc.mmap_threshold=256", "PADDING": "x" * 5000},
]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("output", type=Path, help="is passed to the command after -o")
    parser.add_argument("command", nargs=argparse.REMAINDER)
    args = parser.parse_args()

    versions = []
    for layout in LAYOUTS:
        args.output.unlink(missing_ok=True)
        subprocess.run([*args.command, "-o", args.output], env=os.environ | layout, check=True)
        versions.append(args.output.read_bytes())
    if len(set(versions)) == 1:
        return 0
    for index, version in enumerate(versions):
        Path(f"{args.output}.{index}").write_bytes(version)
    print(f"the outputs differ; they are in {args.output}.*")
    return 1


if __name__ == "__main__":
    sys.exit(main())
