"""How programs are drafted, printed and built in each language."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from .c import unit
from .checks import GROUPS
from .generate import Drafter
from .mlir import driver, module
from .mlir.draft import MLIRDrafter
from .requests import Subject

Command = list[str]
UNPLANNED = "-mllvm -enzyme-plan-tape=false"
UNOPTIMIZED = "-mllvm -enzyme-optimize=false"


@dataclass(frozen=True)
class Tools:
    clang: Path
    plugin: Path
    tool: Path


@dataclass(frozen=True)
class Job:
    """The building of one executable."""

    tools: Tools
    configuration: str
    flags: Sequence[str]
    subjects: Sequence[Subject]
    source: Path
    executable: Path


class Language(ABC):
    name: str
    drafter: type[Drafter]
    configurations: Mapping[str, str]
    # Of the checks that it can express.
    groups: Sequence[str]
    # Whether a request in one call is given the seed of the result.
    takes_seeds: bool

    @abstractmethod
    def source(self, subjects: Sequence[Subject]) -> str:
        """Of an executable that takes a seed and a selector."""

    def selector(self, check: str) -> str:
        """The argument that runs "plain" or a check."""
        return check

    @abstractmethod
    def commands(self, job: Job) -> list[Command]:
        """The first is the one that differentiates."""

    @abstractmethod
    def check(self, job: Job) -> Command:
        """Fails if the source is not in the language."""


class C(Language):
    name = "c"
    drafter = Drafter
    groups = GROUPS
    takes_seeds = False
    configurations = {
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

    def source(self, subjects: Sequence[Subject]) -> str:
        return unit.source(subjects)

    def commands(self, job: Job) -> list[Command]:
        start = [
            str(job.tools.clang),
            f"-fpass-plugin={job.tools.plugin}",
            "-fno-crash-diagnostics",
        ]
        flags = [*self.configurations[job.configuration].split(), *job.flags, "-w", "-fuse-ld=lld"]
        return [[*start, *flags, "-xc", str(job.source), "-lm", "-o", str(job.executable)]]

    def check(self, job: Job) -> Command:
        return [*self.commands(job)[0], "-fsyntax-only"]


class MLIR(Language):
    name = "mlir"
    drafter = MLIRDrafter
    groups = ("scalar", "vector", "nested")
    takes_seeds = True
    configurations = {
        "O0": "--autodiff-to-llvm",
        "O2": "--autodiff-pipeline -O2",
        "O1-unplanned": "--autodiff-to-llvm=plan-tape=false -O1",
        "O0-unoptimized": "--autodiff-to-llvm=optimize=false",
        "O3": "--autodiff-to-llvm -O3",
        "O0-bare": "--autodiff-pipeline=plan-tape=false,optimize=false",
        "asan": "--autodiff-to-llvm",
    }

    def source(self, subjects: Sequence[Subject]) -> str:
        return module.source(subjects)

    def selector(self, check: str) -> str:
        return str(driver.NUMBERS[check])

    def commands(self, job: Job) -> list[Command]:
        flags = [each.replace(",", " ") for each in self.configurations[job.configuration].split()]
        # Verifying after each pass nearly doubles the time.
        flags += ["--verify-each=false"] * (job.configuration not in ("O0", "O0-bare"))
        flags.append("--mlir-disable-threading")
        passes = [*module.grad_options(job.subjects), *flags, *job.flags]
        llvm, runtime = (
            job.executable.with_suffix(".ll"),
            Path(module.__file__).parent / "runtime.c",
        )
        link = [str(job.tools.clang), "-w", "-fuse-ld=lld", "-rdynamic", str(llvm), str(runtime)]
        link += ["-fsanitize=address"] * (job.configuration == "asan")
        return [
            [str(job.tools.tool), str(job.source), *passes, "--emit-llvm", "-o", str(llvm)],
            [*link, "-lm", "-o", str(job.executable)],
        ]

    def check(self, job: Job) -> Command:
        return [str(job.tools.tool), str(job.source)]


LANGUAGES = {each.name: each for each in (C(), MLIR())}
