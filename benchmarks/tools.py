"""The ways to get a gradient, and how a program is built with each."""

import os
import resource
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from . import cases
from .cases import Case
from .program import FLAGS, SOURCES, TIMEOUT, Compiler, execute

BASELINES = SOURCES.parent / "baselines"
OURS = "EnzymeMLIR"
ENZYME = "Enzyme"


def source_of(program: str) -> Path:
    in_c = SOURCES / f"{program}.c"
    return in_c if in_c.exists() else in_c.with_suffix(".cpp")


@dataclass(frozen=True)
class Tool:
    name: str
    flags: tuple[str, ...] = ()
    clang: Path | None = None
    """The project's own, if there is none."""
    baseline: str = ""
    """The start of the names of its files in baselines/. A plugin has none."""
    libraries: tuple[str, ...] = ()
    is_peer: bool = True
    """A peer's failure is a result; any other is an error."""

    def source(self, program: str) -> Path | None:
        """The file to compile, if the tool has one for this program."""
        if not self.baseline:
            return source_of(program)
        files = [*BASELINES.glob(f"{self.baseline}_{program}.c*")]
        files += BASELINES.glob(f"{self.baseline}.cpp")
        return files[0] if files else None


HAND = Tool("by hand", baseline="hand")
ADOLC = Tool("ADOL-C", baseline="adolc", libraries=("-ladolc",))


def ours(compiler: Compiler) -> Tool:
    return Tool(OURS, (f"-fpass-plugin={compiler.plugin}",), is_peer=False)


def differentiating_first(compiler: Compiler) -> Tool:
    flags = (*ours(compiler).flags, "-mllvm", "-enzyme-optimize=false")
    return Tool("unoptimized", flags, is_peer=False)


def enzyme(plugin: Path, clang: Path) -> Tool:
    return Tool(ENZYME, (f"-fplugin={plugin.resolve()}",), clang)


@dataclass(frozen=True)
class Build:
    path: Path
    compile_seconds: float


def cpu_seconds_of_children() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


class Builder:
    """Builds programs in a folder, each once."""

    def __init__(self, compiler: Compiler, folder: Path) -> None:
        self.compiler, self.folder = compiler, folder
        self._built: dict[tuple[object, ...], Build] = {}
        self._files = 0

    def _compile(
        self, clang: Path, arguments: Sequence[str | Path], link: Sequence[str | Path] = ()
    ) -> Build:
        """Makes an object file, or with `link` an executable. Only compiling is timed."""
        key = (clang, *arguments, *link)
        if key not in self._built:
            self._files += 1
            output = self.folder / f"{self._files}.o"
            start = cpu_seconds_of_children()
            execute([clang, "-c", *arguments, "-o", output], timeout=TIMEOUT)
            seconds = cpu_seconds_of_children() - start
            if link:
                inputs, output = [output, *link], output.with_suffix("")
                execute([self.compiler.clang, *inputs, "-lm", "-o", output])
            self._built[key] = Build(output, seconds)
        return self._built[key]

    def _harness(self, *names: str) -> list[Path]:
        clang = self.compiler.clang
        return [self._compile(clang, ["-O2", SOURCES / name]).path for name in names]

    def build(self, tool: Tool, program: str, flags: Sequence[str] = FLAGS) -> Build:
        source = tool.source(program)
        assert source, f"{tool.name} has no {program}"
        include = [f'-DPROGRAM="{source_of(program)}"'] if tool.baseline else []
        runtime = ["-lstdc++"] if source.suffix == ".cpp" else []
        # Messages in the program name its source. A relative name is the same in each checkout.
        return self._compile(
            tool.clang or self.compiler.clang,
            [*flags, *tool.flags, *include, os.path.relpath(source)],
            [*self._harness("harness.c", "main.c"), *tool.libraries, *runtime],
        )

    def seeded_case(self, name: str, program: str, sizes: tuple[int, ...]) -> Case:
        """Expects what the program gives on dual numbers, built without any plugin."""
        build = self._compile(
            self.compiler.clang,
            ["-O1", f'-DPROGRAM="{source_of(program)}"', BASELINES / "dual.cpp"],
            [*self._harness("harness.c"), "-lstdc++"],
        )
        output = execute([build.path, *map(str, sizes)], timeout=TIMEOUT)
        expected = [float(word) for word in output.split()]
        return Case(name, program, "", expected, "benchmarks/baselines/dual.cpp", sizes)

    def generated_case(self, program: str, sizes: tuple[int, ...]) -> Case:
        if program not in cases.SEEDED:
            return cases.generated(program, sizes)
        return self.seeded_case(f"{program} {' '.join(map(str, sizes))}", program, sizes)
