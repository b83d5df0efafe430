"""Compiles and runs programs, and judges each."""

import os
import re
import subprocess
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from enum import Enum
from pathlib import Path

from .compare import difference, expect
from .generate import Case
from .languages import Job, Language, Tools

MODES = ("reverse", "forward")
COMPILE_SECONDS = 120
RUN_SECONDS = 10
INHERITED = dict(os.environ)
# The names, numbers and asides in a message.
VARYING = r"'.*?'|\(.*\)|\w*\d\w*"


class Outcome(Enum):
    RIGHT = "right"
    WRONG = "wrong"
    CRASH = "crashed"
    TIMEOUT = "timed out"
    REFUSED = "refused"
    # Not the engine's fault: the program is malformed, or a plain call disagrees with the oracle.
    INVALID = "invalid"


@dataclass(frozen=True)
class Verdict:
    outcome: Outcome
    # "compile", "plain" or a mode.
    stage: str = ""
    detail: str = ""
    job: Job | None = field(default=None, repr=False)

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
            env={**INHERITED, **environment},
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

    language: Language
    tools: Tools
    configuration: str
    flags: tuple[str, ...] = ()
    modes: tuple[str, ...] = MODES

    def job(self, cases: Sequence[Case], source: Path, executable: Path) -> Job:
        programs = [each.program for each in cases]
        settings = self.tools, self.configuration, self.flags
        return Job(*settings, programs, self.modes, source, executable)

    def judge(self, cases: Sequence[Case]) -> list[Verdict]:
        """Programs share a file, which is cheaper. One that does not compile is halved."""
        with tempfile.TemporaryDirectory(prefix="fuzz-") as folder:
            executable = Path(folder, "program")
            job = self.job(cases, executable.with_suffix(f".{self.language.name}"), executable)
            job.source.write_text(self.language.source(job.programs, self.modes))
            if not (failure := self.compile(job)):
                return [replace(self.run(each, executable), job=job) for each in cases]
        half = len(cases) // 2
        apart = [*self.judge(cases[:half]), *self.judge(cases[half:])] if half else []
        if any(verdict.stage == "compile" for verdict in apart):
            return apart
        return [replace(failure, job=job), *apart[1:]]

    def compile(self, job: Job) -> Verdict | None:
        for position, command in enumerate(self.language.commands(job)):
            process = execute(command, COMPILE_SECONDS, LLVM_DISABLE_SYMBOLIZATION="1")
            if process is None:
                return Verdict(Outcome.TIMEOUT, "compile")
            if process.returncode == 0:
                continue
            broken = re.search("Stack dump|error in backend|linker command failed", process.stderr)
            outcome = Outcome.CRASH
            if not broken and process.returncode == 1 and position == 0:
                check = execute(self.language.check(job), COMPILE_SECONDS)
                outcome = Outcome.INVALID if check and check.returncode else Outcome.REFUSED
            return Verdict(outcome, "compile", complaint(process))
        return None

    def run(self, case: Case, executable: Path) -> Verdict:
        program, truth = case.program, case.truth
        sanitizer = f"detect_leaks={int(not truth.leaks)}:symbolize=0"
        for mode in ("plain", *self.modes):
            command = [str(executable), str(program.seed), mode]
            process = execute(command, RUN_SECONDS, ASAN_OPTIONS=sanitizer)
            if process is None:
                outcome, detail = Outcome.TIMEOUT, ""
            elif process.returncode:
                detail = complaint(process)
                outcome = Outcome.REFUSED if detail.startswith("EnzymeMLIR:") else Outcome.CRASH
            elif wrong := difference(process.stdout, expect(program, truth, mode)):
                outcome, detail = Outcome.WRONG, wrong
            else:
                continue
            return Verdict(Outcome.INVALID if mode == "plain" else outcome, mode, detail)
        return Verdict(Outcome.RIGHT)
