"""Lowers and runs an MLIR program that calls `@expect`, with each pipeline setting."""

import argparse
import subprocess
import sys
from pathlib import Path

from .commands import PIPELINES, compile_checks, lower_mlir, run_in_turn


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--output", type=Path, required=True)
    parser.add_argument("source", type=Path)
    parser.add_argument("options", nargs="*")
    args = parser.parse_args()

    checks = compile_checks(args.output)
    # Copying a strided memref calls into MLIR's runtime library.
    libraries = subprocess.check_output(["llvm-config", "--libdir"], text=True).strip()
    runtime = [f"-L{libraries}", f"-Wl,-rpath,{libraries}", "-lmlir_c_runner_utils", "-lm"]
    passed = True
    for name, pipeline in PIPELINES.items():
        program, ir = args.output / name, args.output / f"{name}.ll"
        passed &= run_in_turn(
            *lower_mlir(args.source, [*args.options, pipeline], ir),
            ["clang", "-O2", "-w", "-fuse-ld=lld", ir, checks, *runtime, "-o", program],
            [program],
        )
    return 0 if passed else 1


if __name__ == "__main__":
    sys.exit(main())
