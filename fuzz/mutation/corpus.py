"""Draws valid IR from the tests, as it is before any stage of the pipeline."""

import re
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from random import Random

from . import llvm_edits, mlir_text
from .text import NoPlaceError
from .tools import Tools, execute

ROOT = Path(__file__).parents[2]
MLIR_TESTS = ["test/**/*.mlir", "integration/**/*.mlir"]
LLVM_TESTS = ["integration/c/*.c", "integration/convention/*.[cl]*", "integration/traps/*.c"]
LLVM_TESTS += ["integration/blas/programs.c", "integration/cpp/exceptions*.cpp"]
LLVM_TESTS += ["integration/cpp/calls-*.cpp", "integration/libraries/[fitv]*.c"]
STAGES = ["--autodiff-raise", "--autodiff-synthesize", "--autodiff-plan-tape"]
STAGES += ["--autodiff-combine", "--autodiff-fuse-loops", "--autodiff-lower"]
# Passes that may run on the IR of any stage.
ASIDES = ["--autodiff-licm=all", "--autodiff-inline=all", "--autodiff-raise=all", "--canonicalize"]
ASIDES += ["--autodiff-report-tape"]
ASIDES += [f"--autodiff-print-{name}" for name in ("points-to", "types", "activity", "overwrites")]
GENERIC = ["--mlir-print-op-generic", "--mlir-print-local-scope"]
# Larger samples take longer and find no more.
MAX_MLIR_LINES = 600
MAX_DRAWS = 50


@dataclass(frozen=True)
class Sample:
    origin: str
    is_mlir: bool
    lines: list[str]
    # The ways to process it.
    commands: list[list[str]]


def output_of(command: list[str], text: str = "") -> str:
    result = execute(command, text.encode())
    if result.status:
        raise NoPlaceError
    return result.output.decode()


def draw_test(rng: Random, patterns: list[str]) -> Path:
    """Each test draws a lot of its own, so that a new one changes few seeds."""
    salt = rng.random()
    paths = [path for pattern in patterns for path in ROOT.glob(pattern)]
    return min(paths, key=lambda path: Random(f"{salt} {path.relative_to(ROOT)}").random())


@cache
def compile_test(tools: Tools, path: Path, flags: str) -> str:
    if path.suffix == ".ll":
        return output_of([tools.stock("opt"), "-S", str(path)])
    includes = [f"-I{ROOT / folder}" for folder in ("include", "integration/Inputs")]
    clang = [tools.stock("clang"), "-w", "-S", "-emit-llvm", "-fno-discard-value-names", *includes]
    return output_of([*clang, *flags.split(), str(path), "-o", "-"])


def draw_llvm(rng: Random, tools: Tools) -> Sample:
    path = draw_test(rng, LLVM_TESTS)
    flags = rng.choice([*["-O1 -Xclang -disable-llvm-passes"] * 2, "-O0 -g", "-O2"])
    lines = llvm_edits.keep_one_request(rng, compile_test(tools, path, flags).split("\n"))
    commands = [tools.opt("-passes=enzyme")] * 3
    commands += [tools.opt("-passes=enzyme<no-optimize;no-plan-tape>")]
    commands += [tools.mlir("--autodiff-pipeline=check-finite=true remarks=true", "--emit-llvm")]
    return Sample(f"{path.relative_to(ROOT)} at {flags.split()[0]}", False, lines, commands)


def draw_imported(rng: Random, tools: Tools) -> tuple[str, str]:
    """What the plugin hands to MLIR for a C test."""
    sample = draw_llvm(rng, tools)
    command = tools.opt("-passes=enzyme", "-enzyme-print-mlir")
    messages = execute(command, "\n".join(sample.lines).encode()).messages
    if not (module := re.search(r"^(#\w+ = .*\n)*module .*\n( .*\n)*}", messages, re.MULTILINE)):
        raise NoPlaceError
    return sample.origin, module[0]


def draw_written(rng: Random) -> tuple[str, str]:
    path = draw_test(rng, MLIR_TESTS)
    return str(path.relative_to(ROOT)), rng.choice(path.read_text().split("// -----"))


def draw_mlir(rng: Random, tools: Tools) -> Sample:
    origin, text = draw_imported(rng, tools) if rng.random() < 0.35 else draw_written(rng)
    lines = output_of(tools.mlir(*GENERIC), text).split("\n")
    text = "\n".join(mlir_text.keep_one_request(rng, lines))
    stage = rng.choice([0, 0, 0, 1, 2, 2, 3, 4, 5])
    lines = output_of(tools.mlir(*STAGES[:stage], *GENERIC), text).split("\n")
    if len(lines) > MAX_MLIR_LINES:
        raise NoPlaceError
    whole = [["--autodiff-to-llvm"], ["--autodiff-pipeline=optimize=false", "--emit-llvm"]]
    whole += [["--autodiff-to-llvm=check-finite=true remarks=true"]]
    endings = [*whole, *[STAGES[stage:]] * 2, [rng.choice(STAGES)], [rng.choice(ASIDES)]]
    commands = [tools.mlir(*flags) for flags in endings]
    return Sample(f"{origin} before {STAGES[stage]}", True, lines, commands)


def draw(rng: Random, tools: Tools) -> Sample:
    """Passes over the tests that are meant to be invalid, or have no request."""
    source = draw_mlir if rng.random() < 0.55 else draw_llvm
    for _ in range(MAX_DRAWS):
        try:
            return source(rng, tools)
        except NoPlaceError:
            continue
    raise RuntimeError(f"{tools.tool} or {tools.stock('clang')} rejects all of the tests")


def to_binary(sample: Sample, tools: Tools) -> bytes:
    command = tools.mlir("--emit-bytecode") if sample.is_mlir else [tools.stock("llvm-as")]
    return execute(command, "\n".join(sample.lines).encode()).output
