"""Builds and runs the programs of the manual, with the commands that follow them there.

The numbers that a program prints must be those in the comments at the ends of its lines.
completions.md makes programs of the fragments.
"""

import argparse
import math
import os
import re
import shlex
import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

from integration.Inputs.commands import TIMEOUT_SECONDS
from scripts import libomp, mpi

from .pages import ROOT, Block, blocks, pages

PLUGIN = "-fpass-plugin=build/lib/EnzymeMLIRPlugin.so"
SUFFIXES = {"c": ".c", "cpp": ".cpp", "cuda": ".cu", "fortran": ".f90", "mlir": ".mlir"}
# For a program that the manual gives no commands for.
COMMANDS = {
    "c": f"clang-22 -O2 -I include {PLUGIN} program.c -lm",
    "cpp": f"clang++-22 -O1 -I include {PLUGIN} program.cpp",
    "fortran": f"flang-22 -O2 -I build/include {PLUGIN} program.f90",
    "mlir": "build/bin/enzyme-mlir-opt program.mlir --autodiff-to-llvm --emit-llvm -o program.ll\n"
    "clang-22 -w program.ll -lm -L$LLVM/lib -Wl,-rpath,$LLVM/lib -lmlir_c_runner_utils",
}
# What a program needs beyond LLVM, by the first of these words that is in its commands.
NEEDS = {
    "-emit-hlfir": "fir",
    "flang": "flang",
    "mpicc": "mpi",
    "-fopenmp": "libomp",
    "-lopenblas": "blas",
    "--cuda": "cuda",
    "eigen3": "eigen",
}
MAIN = re.compile(r"\bmain\(|^program ", re.M)
NUMBER = re.compile(r"(?<![\w.])-?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?")


def included(match: re.Match[str]) -> str:
    page, text = match.groups()
    found = [block.code for block in blocks(ROOT / "docs" / page) if text in block.code]
    if len(found) != 1:
        sys.exit(f"{len(found)} blocks of {page} contain '{text}'")
    return found[0]


def is_program(block: Block) -> bool:
    is_sample_test = block.code.startswith("// RUN:")
    is_whole = bool(block.commands or MAIN.search(block.code))
    return block.language in SUFFIXES and is_whole and not is_sample_test


def programs() -> list[Block]:
    return [
        replace(
            block,
            code=re.sub(r"^ *(?://|!) BLOCK (\S+): (.*)\n", included, block.code, flags=re.M),
            commands=block.commands or COMMANDS[block.language],
        )
        for page in [*pages(), Path(__file__).with_name("completions.md")]
        for block in blocks(page)
        if is_program(block)
    ]


def need(program: Block) -> str:
    return next((name for word, name in NEEDS.items() if word in program.commands), "llvm")


def sources(program: Block) -> dict[str, str]:
    """A block holds one file, which its commands name, or several under comments with names."""
    suffix = re.escape(SUFFIXES[program.language])
    _, *parts = re.split(rf"^// (\w+{suffix})\n", program.code, flags=re.M)
    names = parts[::2] or re.findall(rf"\w+{suffix}\b", program.commands)[:1]
    return dict(zip(names, parts[1::2] or [program.code], strict=True))


def script(program: Block) -> str:
    """The commands, with the tools and libraries that the tests have found."""
    text = re.sub(r"\b(clang|clang\+\+|flang|opt|mlir-runner)-22\b", r"\1", program.commands)
    text = text.replace("/usr/lib/llvm-22", "$LLVM").replace("mpicc", "mpicc.openmpi")
    text = re.sub(r"mpirun -n (\d+)", lambda m: shlex.join(mpi.OPEN_MPI.launcher(int(m[1]))), text)
    if omp := libomp.find():
        text = text.replace("-fopenmp", shlex.join(omp.clang_flags()))
    if cuda := os.environ.get("CUDA_HOME"):
        text = text.replace("--cuda-gpu-arch", f"--cuda-path={shlex.quote(cuda)} --cuda-gpu-arch")
    return text if "./a.out" in text else f"{text}\nif [ -e a.out ]; then ./a.out; fi"


def claims(program: Block) -> list[float]:
    marker = "!" if program.language == "fortran" else "//"
    comments = re.findall(rf"^ *[^ /!\n].* {marker} (.*)", program.code, re.M)
    return [float(number) for number in NUMBER.findall(" ".join(comments))]


def agrees(program: Block, output: str) -> bool:
    claimed, printed = claims(program), [float(number) for number in NUMBER.findall(output)]
    if need(program) == "mpi":
        printed.sort()
    # Only a block that is not run, such as a kernel, may claim nothing.
    if not claimed:
        return not MAIN.search(program.code)
    return len(claimed) == len(printed) and all(
        math.isclose(a, b, rel_tol=1e-5) for a, b in zip(claimed, printed, strict=True)
    )


def works(program: Block, folder: Path, build: Path) -> bool:
    folder.mkdir(parents=True)
    (folder / "build").symlink_to(build)
    (folder / "include").symlink_to(ROOT / "include")
    for name, code in sources(program).items():
        (folder / name).write_text(code)
    (folder / "run.sh").write_text(script(program))
    result = subprocess.run(
        ["bash", "-eo", "pipefail", "run.sh"],
        cwd=folder,
        capture_output=True,
        text=True,
        timeout=TIMEOUT_SECONDS,
        check=False,
    )
    if result.returncode == 0 and agrees(program, result.stdout):
        return True
    print(f"{program.place} claims {claims(program)}, but {folder}/run.sh gives:")
    print(f"{result.stdout}{result.stderr}status {result.returncode}")
    return False


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--plugin", type=Path, required=True)
    parser.add_argument("--output", type=Path, required=True)
    parser.add_argument("needs", nargs="+", choices={"llvm", *NEEDS.values()})
    args = parser.parse_args()

    os.environ["LLVM"] = str(Path(shutil.which("clang") or "").resolve().parents[1])
    shutil.rmtree(args.output, ignore_errors=True)
    chosen = [program for program in programs() if need(program) in args.needs]
    if missing := set(args.needs) - set(map(need, chosen)):
        sys.exit(f"no program of the manual needs {', '.join(missing)}")
    build = args.plugin.parents[1]
    results = [works(each, args.output / each.place.replace(":", "-"), build) for each in chosen]
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
