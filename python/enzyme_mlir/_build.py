"""Runs the compilers in a temporary folder, and notes what they read and warn of."""

import itertools
import os
import re
import shlex
import subprocess
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from . import _cache, _toolchain
from ._toolchain import INCLUDE, PLUGIN, RUNTIME, Toolchain
from .errors import CompileError

Command = Sequence[str | Path]

LANGUAGES = ("c", "c++", "fortran", "link")
# -g gives messages their lines, and the differentiator the types of memory.
CODE_FLAGS = ("-O3", "-march=native", "-g", "-fPIC", "-flto", f"-fpass-plugin={PLUGIN}")
NO_PASSES = ("-Xclang", "-disable-llvm-passes")
PRINT_IR = ("-w", *NO_PASSES, "-S", "-emit-llvm", "-o-")
SEARCH_VARIABLES = ("CPATH", "C_INCLUDE_PATH", "CPLUS_INCLUDE_PATH", "LIBRARY_PATH")


@dataclass(frozen=True)
class Options:
    """Paths are absolute, apart from those in flags, which start at `directory`."""

    include_dirs: tuple[Path, ...]
    flags: dict[str, tuple[str, ...]]
    """For each of LANGUAGES."""
    libraries: tuple[str | Path, ...]
    library_dirs: tuple[Path, ...]
    directory: Path
    setup: str | None = None


@dataclass
class Build:
    toolchain: Toolchain
    options: Options
    folder: Path
    objects: list[Path] = field(default_factory=list)
    link_flags: list[str] = field(default_factory=list)
    """What a language needs at each link, such as its run-time library."""
    may_throw: bool = False
    dependencies: set[Path] = field(default_factory=set)
    warnings: list[str] = field(default_factory=list)
    suggestions: list[str] = field(default_factory=list)
    """Names that may have been meant, if no language finds the function."""

    def attempt(self, command: Command) -> subprocess.CompletedProcess[str]:
        directory = self.options.directory
        result = subprocess.run(
            command,
            cwd=directory if directory.is_dir() else self.folder,
            env=self.toolchain.environment(),
            stdin=subprocess.DEVNULL,
            capture_output=True,
            encoding="utf-8",
            errors="replace",
            check=False,
        )
        if result.returncode != 0:
            self.toolchain.check_failure(result.stderr)
        return result

    def run(self, command: Command, task: str) -> str:
        """Returns the output. `task` completes the words "cannot ..."."""
        result = self.attempt(command)
        if result.returncode != 0:
            raise failure(task, result)
        if (messages := result.stderr.strip()) and messages not in self.warnings:
            self.warnings.append(messages)
        return result.stdout

    def write(self, name: str, text: str) -> Path:
        path = self.folder / name
        path.write_text(text, encoding="utf-8")
        return path

    def new_object(self) -> Path:
        self.objects.append(self.folder / f"{len(self.objects)}.o")
        return self.objects[-1]

    def include_flags(self) -> list[str]:
        return [f"-I{folder}" for folder in (*self.options.include_dirs, INCLUDE)]

    def clang(self, user_flags: Sequence[str]) -> list[str | Path]:
        """The start of a command that compiles to bitcode."""
        return [
            self.toolchain.program("clang"),
            *CODE_FLAGS,
            "-fno-math-errno",
            "-fno-semantic-interposition",
            "-Wno-unused-command-line-argument",
            f"-ffile-prefix-map={self.folder}=.",
            *self.include_flags(),
            *user_flags,
        ]

    def compile(self, command: Command, source: Path, task: str) -> None:
        """Adds the object that Clang makes of `source`."""
        rule = self.folder / "rule.d"
        self.run([*command, "-MD", "-MF", rule, "-c", source, "-o", self.new_object()], task)
        self.depend(read_rule(rule), search_folders(command, "-I", "-iquote", "-isystem"))

    def compile_own(self, source: Path, task: str, *flags: str) -> None:
        """Adds the object of the package's own or generated C++, which the fingerprint covers."""
        command = [*self.clang(code_flags(self.options)), f"-I{RUNTIME}", *flags, "-g0"]
        self.run([*command, "-c", source, "-o", self.new_object()], task)

    def runtime_object(self, name: str) -> Path:
        """A file of the package's run time as machine code, which the differentiator never sees."""

        def make(folder: Path) -> _cache.Product:
            flags = ["-std=c++17", "-O2", "-fPIC", "-U_FORTIFY_SOURCE", "-c"]
            clang, output = self.toolchain.program("clang"), folder / "runtime.o"
            command: Command = [clang, *flags, RUNTIME / name, "-o", output]
            self.run(command, "compile the package's own run time")
            return _cache.Product([output])

        return _cache.fetch([name, _toolchain.fingerprint(self.toolchain)], make).files[0]

    def depend(self, files: Sequence[Path], folders: Sequence[Path]) -> None:
        """Notes `files`, and the places in `folders` where a new file would hide one of them."""
        files = [self.options.directory / file for file in files]
        ours = (self.folder, self.toolchain.prefix)
        files = [file for file in files if not any(map(file.is_relative_to, ours))]
        self.dependencies.update(files)
        folders = [self.options.directory / folder for folder in folders if folder != INCLUDE]
        folders += [f.parent for f in files if not is_system_file(f)]
        names = {Path(*file.parts[-count:]) for file in files for count in (1, 2)}
        places = {folder / name for folder in set(folders) for name in names}
        self.dependencies.update(place for place in places if not place.exists())


def code_flags(options: Options) -> list[str]:
    """The user's flags that generated code needs too: those of the processor and the plugin."""
    flags = options.flags["link"]
    return [
        flag
        for previous, flag in zip(("", *flags), flags, strict=False)
        if flag.startswith(("-m", "-O", "-Rpass")) or previous == "-mllvm"
    ]


def is_system_file(file: Path) -> bool:
    return os.path.realpath(file).startswith(("/usr/include/", "/usr/lib", "/lib"))


def failure(task: str, result: subprocess.CompletedProcess[str]) -> CompileError:
    error = CompileError(f"cannot {task}:\n{(result.stderr or result.stdout).strip()}")
    error.add_note(f"The command was: {shlex.join(map(str, result.args))}")
    return error


def read_rule(path: Path) -> list[Path]:
    """The prerequisites of the first rule in a makefile that a compiler or linker has written."""
    first = os.fsdecode(path.read_bytes()).replace("\\\n", " ").partition("\n")[0]
    words = re.findall(r"(?:\\[ #]|\S)+", first.partition(": ")[2])
    return [Path(re.sub(r"\\([ #])", r"\1", word).replace("$$", "$")) for word in words]


def search_folders(command: Command, *flags: str) -> list[Path]:
    words = [str(word) for word in command]
    return [
        Path(word.removeprefix(flag) or following)
        for word, following in itertools.pairwise([*words, ""])
        for flag in flags
        if word.startswith(flag)
    ]
