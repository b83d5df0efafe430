"""Checks each public function of an MLIR file against finite differences.

A function has the type (memref<?xf64>, memref<?xf64>, f64) -> f64, and may overwrite its memrefs.
Each is checked in forward and reverse mode with every pipeline setting. With the default one it is
also checked in vector and split mode, and so are its two derivatives. With --threads, that build
goes through OpenMP and runs under ThreadSanitizer.
"""

import argparse
import re
import sys
from pathlib import Path

from integration.Inputs.commands import PIPELINES, Command, compile_checks, lower_mlir, run_in_turn

INPUTS = Path(__file__).parent
ARRAY = "memref<?xf64>"

# Control flow is lowered inside memref.alloca_scope, which is invalid until that is lowered too.
TO_OPENMP = [
    "--verify-each=false",
    "--scf-forall-to-parallel",
    "--lower-affine",
    "--convert-scf-to-openmp",
    "--canonicalize",
    "--autodiff-expand-ops",
    "--lower-affine",
    "--convert-scf-to-cf",
    "--convert-to-llvm",
    "--reconcile-unrealized-casts",
]

# Each thread loads the shared variable of a reduction, and never uses that value.
SANITIZE = ["-passes=forceattrs,function(dce)", "-force-attribute=sanitize_thread"]


def arrays(count: int) -> str:
    return ", ".join([ARRAY] * count)


def define(name: str, prefixes: list[str], body: str) -> str:
    """A function of the arrays x, y and s, once with each prefix."""
    parameters = ", ".join(f"%{prefix}{array}: {ARRAY}" for prefix in prefixes for array in "xys")
    return f"func.func @{name}({parameters}) {{\n{body}\n  return\n}}\n"


def request(mode: str, callee: str, width: int = 1, split: bool = False) -> str:
    operands = [f"%{prefix}{array}" for array in "xys" for prefix in ["", "d", "e"][: width + 1]]
    start = f"autodiff.diff {mode} @{callee}({', '.join(operands)}) [dup, dup, dup] -> []"
    if split:
        return f"""  %tape = {start} {{split}} : ({arrays(6)}) -> !llvm.ptr
  autodiff.sweep %tape(%dx, %dy, %ds) : ({arrays(3)}) -> ()"""
    return f"  {start} {{width = {width} : i32}} : ({arrays(len(operands))}) -> ()"


def as_map(name: str) -> str:
    """The function, with its scalar and its result in the one element of s."""
    return f"""  %first = arith.constant 0 : index
  %scalar = memref.load %s[%first] : {ARRAY}
  %result = func.call @{name}(%x, %y, %scalar) : ({arrays(2)}, f64) -> f64
  memref.store %result, %s[%first] : {ARRAY}"""


def as_derivative(mode: str, callee: str) -> str:
    """Replaces the inputs by the derivative that has them as its seeds."""
    before, after = ["  %first = arith.constant 0 : index"], []
    for array in "xys":
        before += [
            f"  %n{array} = memref.dim %{array}, %first : {ARRAY}",
            f"  %d{array} = memref.alloc(%n{array}) : {ARRAY}",
            f"  memref.copy %{array}, %d{array} : {ARRAY} to {ARRAY}",
        ]
        after += [
            f"  memref.copy %d{array}, %{array} : {ARRAY} to {ARRAY}",
            f"  memref.dealloc %d{array} : {ARRAY}",
        ]
    return "\n".join([*before, request(mode, callee), *after])


def write_program(source: Path, folder: Path, all_modes: bool) -> Path:
    """Adds the requests to `source`, and lists them in cases.h."""
    text, cases = source.read_text(), ""

    def check(callee: str, mode: str, width: int = 1, split: bool = False) -> None:
        nonlocal text, cases
        name = f"{callee}_{mode}{width}{'_split' * split}"
        text += define(name, ["", "d", "e"], request(mode, callee, width, split))
        cases += f"CASE({callee}, {name}, {mode}, {width})\n"

    for name in re.findall(r"^func.func @(\w+)", text, re.MULTILINE):
        plain = f"{name}_map"
        text += define(plain, [""], as_map(name))
        for mode in ("forward", "reverse"):
            check(plain, mode)
            if all_modes:
                check(plain, mode, width=2)
                text += define(f"{name}_{mode}", [""], as_derivative(mode, plain))
                check(f"{name}_{mode}", "forward")
                check(f"{name}_{mode}", "reverse")
        if all_modes:
            check(plain, "reverse", split=True)
    (folder / "cases.h").write_text(cases)
    (folder / source.name).write_text(text)
    return folder / source.name


def run(source: Path, folder: Path, pipeline: str, all_modes: bool, threads: bool = False) -> bool:
    checks = compile_checks(folder)
    source = write_program(source, folder, all_modes)
    ir, program = folder / "program.ll", folder / "program"
    link: Command = ["clang", "-w", "-fuse-ld=lld", f"-I{folder}", INPUTS / "driver.c", ir, checks]
    if threads:
        expanded = folder / "expanded.mlir"
        steps: list[Command] = [
            ["enzyme-mlir-opt", source, pipeline, "-o", expanded],
            *lower_mlir(expanded, TO_OPENMP, ir),
            ["opt", "-S", *SANITIZE, ir, "-o", ir],
        ]
        link = [*link, "-fsanitize=thread", INPUTS / "threads.c"]
    else:
        steps = lower_mlir(source, [pipeline], ir)
    return run_in_turn(*steps, [*link, "-lm", "-o", program], [program])


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--output", type=Path, required=True)
    parser.add_argument("--threads", action="store_true")
    parser.add_argument("source", type=Path)
    args = parser.parse_args()

    passed = True
    for name, pipeline in PIPELINES.items():
        all_modes = name == "default" and not args.threads
        passed &= run(args.source, args.output / name, pipeline, all_modes)
    if args.threads:
        passed &= run(
            args.source,
            args.output / "threads",
            "--autodiff-pipeline",
            all_modes=True,
            threads=True,
        )
    return 0 if passed else 1


if __name__ == "__main__":
    sys.exit(main())
