"""Runs the commands of an executed test."""

import argparse
import shlex
import subprocess
from collections.abc import Collection, Sequence
from pathlib import Path

from .object_cache import portable

INPUTS = Path(__file__).parent
# Only there to end a compiler or a program that hangs.
TIMEOUT_SECONDS = 300

Command = Sequence[str | Path]

# The settings of --autodiff-to-llvm, by name.
PIPELINES = {
    "default": "--autodiff-to-llvm",
    "unplanned": "--autodiff-to-llvm=plan-tape=false",
    "unoptimized": "--autodiff-to-llvm=optimize=false",
}


def parse_arguments(description: str | None, configurations: Collection[str]) -> argparse.Namespace:
    """For a script that builds one program in several configurations."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--plugin", type=Path, required=True)
    parser.add_argument("--output", type=Path, required=True)
    parser.add_argument("--skip", action="append", default=[], choices=configurations)
    parser.add_argument("source", type=Path)
    parser.add_argument("flags", nargs="*")
    return parser.parse_args()


def run_in_turn(*commands: Command) -> bool:
    """Stops at the first failure, and prints the commands that reproduce it."""
    for count, command in enumerate(commands, 1):
        try:
            result = subprocess.run(
                portable(command),
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                timeout=TIMEOUT_SECONDS,
                check=False,
            )
            if result.returncode == 0:
                continue
            status, output = f"status {result.returncode}", result.stdout.decode(errors="replace")
        except subprocess.TimeoutExpired:
            status, output = "timed out", ""
        line = " && ".join(shlex.join(map(str, done)) for done in commands[:count])
        print(f"FAILED ({status}): {line}", *output.splitlines()[:30], sep="\n")
        return False
    return True


def compile_checks(folder: Path) -> Path:
    folder.mkdir(parents=True, exist_ok=True)
    checks = folder / "check.o"
    subprocess.run(["clang", "-c", INPUTS / "check.c", "-o", checks], check=True)
    return checks


def lower_mlir(source: Path, options: Sequence[str], output: Path) -> list[Command]:
    """The commands that take `source` to LLVM IR."""
    lowered = output.with_suffix(".llvm.mlir")
    return [
        ["enzyme-mlir-opt", source, *options, "-o", lowered],
        ["mlir-translate", "--mlir-to-llvmir", lowered, "-o", output],
    ]
