"""A foreign function as bitcode, and the libraries that are linked from it."""

import ctypes
import os
import re
import warnings
from dataclasses import dataclass, replace
from pathlib import Path

from . import _cache, _declaration, _languages, _survey, _toolchain
from ._build import PRINT_IR, SEARCH_VARIABLES, Build, Options, is_system_file, search_folders
from ._cache import Product
from ._declaration import Declaration
from ._toolchain import PLUGIN, Toolchain
from .errors import CompileError, CompileWarning

WRAPPED = ("abort", "exit", "dprintf", "__assert_fail")
ENTRIES = ("enzyme_mlir_run", "enzyme_mlir_record", "enzyme_mlir_sweep", "enzyme_mlir_release")
LOCK = "enzyme_mlir_lock"
PROCESS_LOCK = (ctypes.c_int64 * 8)()
"""A pthread_mutex_t for the libraries whose state lies outside them. Zeros initialize it."""


@dataclass(frozen=True)
class Library:
    """A loaded shared library. It is never unloaded, since its threads and tapes may outlive it."""

    path: Path
    """Named by its contents."""
    handle: ctypes.CDLL

    def address(self, entry: str) -> int:
        return ctypes.cast(self.handle[entry], ctypes.c_void_p).value or 0

    def reserves_addresses(self) -> bool:
        """For shadows behind a global pointer. A process has room for fewer than 100 of those."""
        return b"EnzymeMLIR: cannot reserve addresses" in self.path.read_bytes()


@dataclass(frozen=True)
class Program:
    """It holds its objects, so a derivative that is linked later is of the code that was loaded."""

    key: str
    """The same in all processes, and different for different code."""
    declaration: Declaration
    toolchain: Toolchain
    options: Options
    objects: tuple[bytes, ...]
    link_flags: tuple[str, ...]
    archives: dict[str, str]
    """The hash of each static library or object of the user's that the link reads."""
    may_throw: bool
    is_serial: bool
    shares_state: bool
    """It takes turns with its own derivatives and with other such programs."""
    has_allocating_rule: bool
    setup_code: str

    def link(self, code: str, task: str) -> Library:
        """Links the program with `code`, which is C++ that defines entry points."""
        product = _cache.fetch([self.key, code], lambda folder: self.make(folder, code, task))
        warn(product)
        try:
            handle = ctypes.CDLL(str(product.files[0]))
        except OSError as error:
            remedy = "name the folders of shared libraries in library_dirs"
            raise CompileError(f"cannot {task}: {error}; {remedy}") from None
        if self.shares_state:
            ctypes.c_void_p.in_dll(handle, LOCK).value = ctypes.addressof(PROCESS_LOCK)
        return Library(product.files[0], handle)

    def make(self, folder: Path, code: str, task: str) -> Product:
        for file, state in self.archives.items():
            if _cache.hash_of_file(Path(file)) != state:
                raise CompileError(f"cannot {task}: {file} has changed; load the function again")
        build = Build(self.toolchain, self.options, folder, link_flags=list(self.link_flags))
        for data in self.objects:
            build.new_object().write_bytes(data)
        source = build.write("kernel.cpp", code + self.setup_code)
        # A kernel fills an int64_t that the function may read as a long long or an enum.
        build.compile_own(source, task, "-std=c++17", "-fno-strict-aliasing")
        library = folder / "kernel.so"
        build.run([*link_command(build, (*ENTRIES, LOCK)), "-Wl,-z,defs", "-o", library], task)
        return Product([library], {"warnings": build.warnings})


def warn(product: Product) -> None:
    for message in product.facts["warnings"]:
        warnings.warn(message, CompileWarning, stacklevel=1)


def link_command(build: Build, exported: tuple[str, ...]) -> list[str | Path]:
    options = build.options
    script = build.write("exports", f"{{ global: {'; '.join(exported)}; local: *; }};\n")
    files = [library for library in options.libraries if isinstance(library, Path)]
    folders = [*options.library_dirs, *(file.parent for file in files if ".so" in file.suffixes)]
    folders += [options.directory / f for f in search_folders(options.flags["link"], "-L")]
    folders += build.toolchain.library_folders()
    linker = [f"--load-pass-plugin={PLUGIN}", f"--version-script={script}", "--undefined-version"]
    linker += [f"--wrap={name}" for name in WRAPPED] + [f"-rpath={folder}" for folder in folders]
    return [
        build.toolchain.program("clang"),
        *("--driver-mode=g++", "-shared", "-flto", "-O3", "-march=native", "-fuse-ld=lld"),
        *(f"--ld-path={build.toolchain.program('ld.lld')}", "-Wno-unused-command-line-argument"),
        *(word for flag in linker for word in ("-Xlinker", flag)),
        *build.objects,
        build.runtime_object("guard.cpp"),
        *(f"-L{folder}" for folder in options.library_dirs),
        *(name if isinstance(name, Path) else f"-l{name}" for name in options.libraries),
        *options.flags["link"],
        *build.link_flags,
    ]


def is_platform_part(file: Path) -> bool:
    """Any other static library counts as the user's, since an upgrade can change what it does."""
    is_archive = file.suffix == ".a" and not file.name.startswith(("libgcc", "libc_nonshared"))
    return is_system_file(file) and not is_archive


def whole_program(build: Build, task: str) -> tuple[str, dict[str, str]]:
    """The whole program as optimized LLVM text, and its archives."""
    linked = build.folder / "linked.bc"
    command = link_command(build, _survey.roots(build.options.setup))
    # Each library repeats the warnings of this link.
    earlier = list(build.warnings)
    trace = build.run([*command, "-Wl,--lto-emit-llvm,--trace", "-o", linked], task)
    build.warnings = earlier
    # A member of an archive is listed as `archive(member)`.
    names = {re.sub(r"\([^()/]*\)$", "", line) for line in trace.splitlines()}
    read = sorted(build.options.directory / name for name in names)
    ours = (build.folder, build.runtime_object("guard.cpp").parent, build.toolchain.prefix)
    files = [f for f in read if not is_platform_part(f) and not any(map(f.is_relative_to, ours))]
    build.depend(files, search_folders(command, "-L"))
    text = build.run([build.toolchain.program("clang"), *PRINT_IR, linked], task)
    static = [file for file in files if ".so" not in file.suffixes]
    return text, {str(file): _cache.hash_of_file(file) or "" for file in static}


def compile_program(build: Build, sources: list[Path], declared: Declaration) -> Product:
    build.depend(sources, [])
    declaration = _languages.compile_all(build, sources, declared)
    text, archives = whole_program(build, f"link {declared.function}")
    found = _survey.facts(text, declaration, build.options.setup)
    facts = found | {
        "declaration": str(declaration),
        "column_major": [p.column_major and len(p.shape) > 1 for p in declaration.everything],
        "link_flags": build.link_flags,
        "archives": archives,
        "may_throw": build.may_throw,
        "has_state": found["has_state"] or bool(archives),
        "warnings": build.warnings + found["warnings"],
    }
    return Product(build.objects, facts, build.dependencies)


def load(
    sources: list[Path], declared: Declaration, options: Options, thread_safe: bool | None
) -> Program:
    toolchain = _toolchain.find()
    # Only flags can hold relative paths.
    portable = options if any(options.flags.values()) else replace(options, directory=Path())
    environment = [os.environ.get(name) for name in SEARCH_VARIABLES]
    settings = [_toolchain.fingerprint(toolchain), portable, environment]
    product = _cache.fetch(
        [settings, sources, declared],
        lambda folder: compile_program(Build(toolchain, options, folder), sources, declared),
    )
    warn(product)
    facts = product.facts
    declaration = _declaration.parse(facts["declaration"])
    found = zip(declaration.everything, facts["read_only"], facts["column_major"], strict=True)
    parameters = [replace(p, read_only=flag, column_major=order) for p, flag, order in found]
    is_shared = facts["shares_state"] if thread_safe is None else not thread_safe
    is_serial = is_shared or (facts["has_state"] and not thread_safe)
    return Program(
        _cache.hash_of_value([product.origin, is_serial, is_shared]),
        declaration.with_everything(parameters),
        toolchain,
        options,
        tuple(file.read_bytes() for file in product.files),
        tuple(facts["link_flags"]),
        facts["archives"],
        facts["may_throw"],
        is_serial,
        is_shared,
        facts["has_allocating_rule"],
        facts["setup_code"],
    )
