"""Compiles and runs programs, and judges each."""

import os
import re
import subprocess
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from enum import Enum
from pathlib import Path

from .checks import Check, choose
from .compare import Printed, difference, disagreement, expect, expect_plain, parse
from .generate import Case
from .languages import Job, Language, Tools
from .requests import Request, Subject, draw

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
    # "compile", "plain" or the name of a check.
    stage: str = ""
    detail: str = ""
    job: Job | None = field(default=None, repr=False)

    @property
    def kind(self) -> tuple[Outcome, str, str]:
        """What stays the same while a failure is reduced."""
        detail = "" if self.outcome is Outcome.WRONG else re.sub(VARYING, "", self.detail)
        return self.outcome, self.stage, detail


def execute(
    command: Sequence[str | Path], seconds: int, stdin: str | None = None, **environment: str
) -> subprocess.CompletedProcess[str] | None:
    """Returns None if the time runs out."""
    try:
        return subprocess.run(
            command,
            input=stdin,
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
    # Of checks or their groups. Without any, the seed chooses.
    names: tuple[str, ...] = ()

    def checks(self, case: Case) -> list[Check]:
        return choose(case.program, self.names, self.language.groups)

    def subject(self, case: Case) -> Subject:
        requests = (draw(case, each, self.language.takes_seeds) for each in self.checks(case))
        return Subject(case.program, tuple(requests))

    def job(self, cases: Sequence[Case], source: Path, executable: Path) -> Job:
        settings = self.tools, self.configuration, self.flags
        return Job(*settings, [*map(self.subject, cases)], source, executable)

    def judge(self, cases: Sequence[Case]) -> list[Verdict]:
        """Programs share a file, which is cheaper. One that does not compile is halved."""
        with tempfile.TemporaryDirectory(prefix="fuzz-") as folder:
            executable = Path(folder, "program")
            job = self.job(cases, executable.with_suffix(f".{self.language.name}"), executable)
            job.source.write_text(self.language.source(job.subjects))
            if not (failure := self.compile(job)):
                pairs = zip(cases, job.subjects, strict=True)
                return [replace(self.run(c, s.requests, executable), job=job) for c, s in pairs]
        half = len(cases) // 2
        apart = [*self.judge(cases[:half]), *self.judge(cases[half:])] if half else []
        if any(verdict.stage == "compile" for verdict in apart):
            return apart
        return [replace(failure, job=job), *apart[1:]]

    def compile(self, job: Job) -> Verdict | None:
        # The name of the folder, which is new each time, would end up in the program.
        piped, text = replace(job, source=Path("-")), job.source.read_text()
        for position, command in enumerate(self.language.commands(piped)):
            process = execute(command, COMPILE_SECONDS, text, LLVM_DISABLE_SYMBOLIZATION="1")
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

    def output(self, case: Case, stage: str, executable: Path, leaks: bool) -> Printed | Verdict:
        command = [str(executable), str(case.program.seed), self.language.selector(stage)]
        sanitizer = f"detect_leaks={int(not leaks)}:symbolize=0"
        process = execute(command, RUN_SECONDS, ASAN_OPTIONS=sanitizer)
        if process is None:
            return Verdict(Outcome.TIMEOUT, stage)
        if process.returncode:
            detail = complaint(process)
            outcome = Outcome.REFUSED if detail.startswith("EnzymeMLIR:") else Outcome.CRASH
            return Verdict(outcome, stage, detail)
        return parse(process.stdout)

    def run(self, case: Case, requests: Sequence[Request], executable: Path) -> Verdict:
        plain = self.output(case, "plain", executable, case.truth.leaks)
        if isinstance(plain, Verdict):
            return replace(plain, outcome=Outcome.INVALID)
        if wrong := difference(plain, expect_plain(case)):
            return Verdict(Outcome.INVALID, "plain", wrong)
        outputs: dict[str, Printed] = {}
        for request in requests:
            check, leaks = request.check, case.truth.leaks or (request.other or case).truth.leaks
            printed = self.output(case, check.name, executable, leaks)
            if isinstance(printed, Verdict):
                return printed
            outputs[check.name], expected = printed, expect(case, request)
            wrong = difference(printed, expected)
            if not wrong and check.twin:
                wrong = disagreement(printed, outputs[check.twin], expected)
            if wrong:
                return Verdict(Outcome.WRONG, check.name, wrong)
        return Verdict(Outcome.RIGHT)
