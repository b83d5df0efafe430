"""Runs Flang on the sources in the order of their modules, and notes what it reads."""

import graphlib
import re
import shlex
from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path

from ..._build import CODE_FLAGS, Build, failure, search_folders
from ...errors import CompileError

# Flang would put every local array and array result on the stack, which a large one overflows.
HEAP_FLAGS = ("-mmlir", "-fdynamic-heap-array", "-mmlir", "-fstack-array-size=4096")
# Flang's own tags miscompile `call step(u, v); call step(v, u)`.
ALIAS_FLAGS = ("-mllvm", "-enzyme-mend-alias-tags")
GENERATED_FLAGS = ("-w", "-ffree-form", "-nocpp")
FOLDER_FLAGS = ("-I", "-fintrinsic-modules-path")

STATEMENTS = "ExternalListOutput ExternalListInput ExternalFormattedOutput ExternalFormattedInput"
STATEMENTS += " UnformattedOutput UnformattedInput OpenUnit OpenNewUnit InquireUnit InquireFile"
STATEMENTS += " Wait WaitAll Flush Backspace Endfile Rewind"
WRAPPED = (
    *("_FortranAStopStatement", "_FortranAStopStatementText", "_FortranAExit"),
    *(f"_FortranAioBegin{statement}" for statement in STATEMENTS.split()),
    "_FortranAioEndIoStatement",
    "_ZNK7Fortran7runtime10Terminator9CrashArgsEPKcRA1_13__va_list_tag",
)
"""What runtime/fortran.cpp stands in for."""


@dataclass(frozen=True)
class File:
    path: Path
    text: str
    """As Flang prints it: a statement a line, keywords in capitals and names in lower case."""

    @property
    def modules(self) -> set[str]:
        """Named as their .mod files are, so a submodule is `ancestor-name`."""
        submodules = re.findall(r"^ *SUBMODULE \((\S+?)(?::\S+?)?\) ?(\S+)$", self.text, re.M)
        return {*re.findall(r"^ *MODULE (\S+)$", self.text, re.M), *map("-".join, submodules)}

    @property
    def uses(self) -> set[str]:
        used = re.findall(r"^ *USE(?:, NON_INTRINSIC)? :: ([\w$]+)", self.text, re.M)
        parents = re.findall(r"^ *SUBMODULE \((\S+?)\)", self.text, re.M)
        return {*used, *(parent.replace(":", "-") for parent in parents)} - self.modules


class Flang:
    """Flang looks for a .mod file in its working folder first, and writes them there.

    So it works in a folder of its own: no stale file of the user's is read, and none is left.
    """

    def __init__(self, build: Build) -> None:
        folder = build.folder / "modules"
        folder.mkdir()
        self.build = replace(build, options=replace(build.options, directory=folder))
        self.command = frontend_command(build)
        self.folders = search_folders(self.command, *FOLDER_FLAGS)

    def compile_all(self, sources: list[Path]) -> list[File]:
        files = in_order([self.read(source) for source in sources])
        own = {module for file in files for module in file.modules}
        for file in files:
            self.compile(file.path, f"compile {file.path}")
            self.note_includes(file.path)
        self.note_modules({module for file in files for module in file.uses} - own, own)
        return files

    def compile(self, source: Path, task: str, flags: Iterable[str] = ()) -> None:
        output = self.build.new_object()
        self.build.run([*self.command, *flags, "-emit-llvm-bc", "-o", output, source], task)

    def compile_adapter(self, source: Path, function: str) -> None:
        self.compile(source, f"compile the call of {function}", GENERATED_FLAGS)

    def dump(self, what: str, source: Path, flags: Iterable[str] = ()) -> str:
        """Leaves the warnings to the compilation."""
        result = self.build.attempt([*self.command, *flags, f"-fdebug-{what}", source])
        if result.returncode != 0:
            raise failure(f"compile {source}", result)
        return result.stdout

    def read(self, source: Path) -> File:
        return File(source, re.sub(r"&\n *&", "", self.dump("unparse-no-sema", source)))

    def note_includes(self, source: Path) -> None:
        if b"include" in source.read_bytes().lower().replace(b" ", b""):
            read = re.findall(r"^SourceFile '(.*)'$", self.dump("dump-provenance", source), re.M)
            self.build.depend([*map(Path, read)], self.folders)

    def note_modules(self, modules: set[str], known: set[str]) -> None:
        """Notes each place where these compiled modules could be, and those that they need."""
        known, pending = set(known), list(modules)
        while pending:
            if (module := pending.pop()) in known:
                continue
            known.add(module)
            places = [folder / f"{module}.mod" for folder in self.folders]
            self.build.dependencies.update(places)
            for place in filter(Path.is_file, places):
                text = place.read_text(errors="replace")
                pending += re.findall(r"^!need\$ \w+ n (\S+)", text, re.M)

    def link_runtime(self) -> None:
        build = self.build
        found = [*build.toolchain.prefix.glob("lib/clang/22/lib/*/libflang_rt.runtime.a")]
        found += build.toolchain.prefix.glob("lib/libflang_rt.runtime.a")
        if not found:
            raise build.toolchain.missing("Flang's run time is missing", "libflang-22-dev")
        build.new_object().write_bytes(build.runtime_object("fortran.cpp").read_bytes())
        build.link_flags += [str(found[0]), *(f"-Wl,--wrap={name}" for name in WRAPPED)]
        if "-fopenmp" in self.command:
            build.link_flags.append("-fopenmp")


def frontend_command(build: Build) -> list[str]:
    """What the driver would run, without its action and files, and with absolute folders."""
    source, output = build.write("none.f90", ""), build.folder / "none.o"
    flags = [*CODE_FLAGS, *HEAP_FLAGS, *ALIAS_FLAGS, *build.include_flags()]
    flags += build.options.flags["fortran"]
    driver = build.toolchain.program("flang")
    result = build.attempt([driver, "-###", *flags, "-c", source, "-o", output])
    jobs = [line for line in result.stderr.splitlines() if '"-fc1"' in line]
    problems = [line for line in result.stderr.splitlines() if re.match(r"\S+: error: ", line)]
    if problems or len(jobs) != 1:
        raise CompileError(
            f"cannot run Flang with the flags {shlex.join(build.options.flags['fortran'])}:\n"
            + "\n".join(problems or ["they do not make it compile one file in one step"])
            + "\nGive the flags of other compilers by language, as in flags={'c': '...'}."
        )
    command: list[str] = []
    words = iter(shlex.split(jobs[0]))
    for word in words:
        if word in FOLDER_FLAGS or word == "-module-dir":
            flag = "-I" if word == "-module-dir" else word
            command += [flag, str(build.options.directory / next(words))]
        elif word in ("-o", "-x"):
            next(words)
        elif word != str(source) and not word.startswith("-emit-"):
            command.append(word)
    return command


def in_order(files: list[File]) -> list[File]:
    """Each after the files whose modules it uses."""
    homes: dict[str, File] = {}
    for file in files:
        for module in file.modules:
            if homes.setdefault(module, file) is not file:
                both = f"{homes[module].path} and {file.path}"
                raise CompileError(f"both {both} define the module '{module}'; give one of them")
    graph = {file: [homes[name] for name in sorted(file.uses) if name in homes] for file in files}
    try:
        return list(graphlib.TopologicalSorter(graph).static_order())
    except graphlib.CycleError as error:
        cycle = ", ".join(str(file.path) for file in error.args[1][1:])
        message = f"{cycle} use each other's modules; put each module in a file of its own"
        raise CompileError(message) from None
