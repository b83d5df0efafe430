"""Compiles and runs programs, and judges each."""

import os
import re
import subprocess
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from enum import Enum
from pathlib import Path

from . import print_c
from .compare import difference, expect
from .oracle import Interpreter
from .tree import Program

MODES = ("reverse", "forward")
COMPILE_SECONDS = 120
RUN_SECONDS = 10
# The names, numbers and asides in a message.
VARYING = r"'.*?'|\(.*\)|\w*\d\w*"
UNPLANNED = "-mllvm -enzyme-plan-tape=false"
UNOPTIMIZED = "-mllvm -enzyme-optimize=false"
CONFIGURATIONS = {
    "O0": "-O0",
    "O2": "-O2",
    "O1-unplanned": f"-O1 {UNPLANNED}",
    "O0-unoptimized": f"-O0 -g {UNOPTIMIZED}",
    "O3": "-O3 -g -march=native -fno-math-errno",
    "O2-unoptimized": f"-O2 {UNOPTIMIZED}",
    "O0-bare": f"-O0 {UNPLANNED} {UNOPTIMIZED}",
    "fast-math": "-O2 -ffast-math",
    "asan": "-O1 -fsanitize=address",
}


class Outcome(Enum):
    RIGHT = "right"
    WRONG = "wrong"
    CRASH = "crashed"
    TIMEOUT = "timed out"
    REFUSED = "refused"
    # Not the engine's fault: the program is not C, or a plain call disagrees with the oracle.
    INVALID = "invalid"


@dataclass(frozen=True)
class Verdict:
    outcome: Outcome
    # "compile", "plain" or a mode.
    stage: str = ""
    detail: str = ""
    source: str = field(default="", repr=False)

    @property
    def kind(self) -> tuple[Outcome, str, str]:
        """What stays the same while a failure is reduced."""
        detail = "" if self.outcome is Outcome.WRONG else re.sub(VARYING, "", self.detail)
        return self.outcome, self.stage, detail


def execute(
    command: Sequence[str | Path], seconds: int, **environment: str
) -> subprocess.CompletedProcess[str] | None:
    """Returns None if the time runs out."""
    try:
        return subprocess.run(
            command,
            capture_output=True,
            text=True,
            errors="replace",
            timeout=seconds,
            env=os.environ | environment,
            check=False,
        )
    except subprocess.TimeoutExpired:
        return None


def complaint(process: subprocess.CompletedProcess[str]) -> str:
    found = re.search(r"(?:error: |ERROR: |Assertion )(.*)", process.stderr)
    lines = process.stderr.strip().splitlines()
    return found[1] if found else lines[0] if lines else f"status {process.returncode}"


@dataclass(frozen=True)
class Trial:
    """One way to build programs."""

    clang: Path
    plugin: Path
    configuration: str = "O0"
    flags: tuple[str, ...] = ()
    modes: tuple[str, ...] = MODES

    def command(self, source: Path, executable: Path) -> list[str]:
        flags = [*CONFIGURATIONS[self.configuration].split(), *self.flags]
        start = [str(self.clang), f"-fpass-plugin={self.plugin}", *flags, "-w", "-fuse-ld=lld"]
        return [*start, str(source), "-lm", "-o", str(executable)]

    def judge(self, programs: Sequence[Program]) -> list[Verdict]:
        """Programs share a file, which is cheaper, unless that does not compile."""
        text = print_c.source(programs, self.modes)
        with tempfile.TemporaryDirectory(prefix="fuzz-") as folder:
            source, executable = Path(folder, "program.c"), Path(folder, "program")
            source.write_text(text)
            if not (failure := self.compile(source, executable)):
                return [replace(self.run(each, executable), source=text) for each in programs]
        alone = [self.judge([each])[0] for each in programs] if len(programs) > 1 else []
        if any(verdict.stage == "compile" for verdict in alone):
            return alone
        return [replace(failure, source=text), *alone[1:]]

    def compile(self, source: Path, executable: Path) -> Verdict | None:
        command = [*self.command(source, executable), "-fno-crash-diagnostics"]
        process = execute(command, COMPILE_SECONDS, LLVM_DISABLE_SYMBOLIZATION="1")
        if process is None:
            return Verdict(Outcome.TIMEOUT, "compile")
        if process.returncode == 0:
            return None
        outcome = Outcome.REFUSED
        broken = re.search("Stack dump|error in backend|linker command failed", process.stderr)
        if broken or process.returncode != 1:
            outcome = Outcome.CRASH
        else:
            syntax = execute([*command, "-fsyntax-only"], COMPILE_SECONDS)
            if syntax and syntax.returncode:
                outcome = Outcome.INVALID
        return Verdict(outcome, "compile", complaint(process))

    def run(self, program: Program, executable: Path) -> Verdict:
        truth = Interpreter(program).run()
        sanitizer = f"detect_leaks={int(not truth.leaks)}:symbolize=0"
        for mode in ("plain", *self.modes):
            command = [str(executable), str(program.seed), mode]
            process = execute(command, RUN_SECONDS, ASAN_OPTIONS=sanitizer)
            if process is None:
                outcome, detail = Outcome.TIMEOUT, ""
            elif process.returncode:
                detail = complaint(process)
                outcome = Outcome.REFUSED if detail.startswith("EnzymeMLIR:") else Outcome.CRASH
            elif wrong := difference(process.stdout, expect(program.point, truth, mode)):
                outcome, detail = Outcome.WRONG, wrong
            else:
                continue
            return Verdict(Outcome.INVALID if mode == "plain" else outcome, mode, detail)
        return Verdict(Outcome.RIGHT)
