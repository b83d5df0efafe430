"""Checks the arguments of `load`."""

import functools
import itertools
import os
import shlex
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

from . import _cache, _declaration, _program
from ._build import LANGUAGES, Options
from ._function import Function
from ._kernel import Kernel
from ._languages.fortran.flags import FLANG_FLAGS, FLANG_FLAGS_WITH_VALUE
from ._loaded import Loaded

PathLike = str | os.PathLike[str]
Flags = str | Iterable[str]


@dataclass(frozen=True)
class Code:
    """Source text in place of a file. The suffix names its language, as a file's would."""

    text: str
    suffix: str = ".c"


def load(
    sources: PathLike | Code | Iterable[PathLike | Code],
    declaration: str,
    *,
    include_dirs: PathLike | Iterable[PathLike] = (),
    flags: Flags | Mapping[str, Flags] = (),
    libraries: PathLike | Iterable[PathLike] = (),
    library_dirs: PathLike | Iterable[PathLike] = (),
    thread_safe: bool | None = None,
    setup: str | None = None,
) -> Function:
    """Compiles a function, or takes it from the cache. Derivatives are compiled at their first use.

    Args:
        sources: Files of C, C++, Fortran, LLVM IR or MLIR. Derivatives cross all of them.
        declaration: The function's name, and the role and shape of each parameter, as in
            "simulate(in x[n], const dt = 0.01, size n, size steps, out path[steps, n])".
        include_dirs: Where headers and Fortran modules are.
        flags: For all compilers and the linker, or by "c", "c++", "fortran" and "link".
        libraries: Names such as "openblas", or paths.
        library_dirs: Where those names are, at the link and when the function runs.
        thread_safe: Whether calls may run at once. By default, if it has no global variables.
        setup: A procedure without arguments that sets the global variables. The function and each
            derivative have their own, so it runs before the first call of each.
    """
    listed = [sources] if isinstance(sources, str | os.PathLike | Code) else list(sources)
    if not listed:
        raise ValueError("load needs at least one source")
    options = Options(
        tuple(map(existing_folder, as_list(include_dirs))),
        flags_by_language(flags),
        tuple(map(library, as_list(libraries))),
        tuple(map(existing_folder, as_list(library_dirs))),
        Path.cwd(),
        setup,
    )
    fixed = [source if isinstance(source, Code) else Path(source).absolute() for source in listed]
    return Function(load_fixed(list(dict.fromkeys(fixed)), declaration, options, thread_safe))


def load_fixed(
    sources: list[Path | Code], declaration: str, options: Options, thread_safe: bool | None
) -> Loaded:
    """Depends on no working directory, so a pickle can hold its arguments."""
    declared = _declaration.parse(declaration)
    kernel = Kernel.of(_program.load([*map(file_of, sources)], declared, options, thread_safe))
    reload = functools.partial(load_fixed, sources, declaration, options, thread_safe)
    loaded = Loaded.of(kernel, reload)
    # An undefined symbol shows here, and not at the first call.
    _ = kernel.entry
    return loaded


def as_list(paths: PathLike | Iterable[PathLike]) -> list[PathLike]:
    return [paths] if isinstance(paths, str | os.PathLike) else list(paths)


def file_of(source: Path | Code) -> Path:
    if isinstance(source, Code):
        return _cache.store(source.text.encode(), "." + source.suffix.removeprefix("."))
    if not source.is_file():
        raise FileNotFoundError(f"the source {source} is no file; wrap text in enzyme_mlir.Code")
    return source


def existing_folder(path: PathLike) -> Path:
    if not os.path.isdir(path):
        raise NotADirectoryError(f"{os.fspath(path)} is no folder")
    return Path(path).absolute()


def library(name: PathLike) -> str | Path:
    is_name = isinstance(name, str) and "/" not in name
    if is_name and not {".a", ".o", ".so"} & set(Path(name).suffixes):
        return os.fspath(name).removeprefix("-l")
    if not os.path.isfile(name):
        raise FileNotFoundError(f"the library {os.fspath(name)} is no file")
    return Path(name).absolute()


def words(flags: Flags) -> tuple[str, ...]:
    return tuple(shlex.split(flags) if isinstance(flags, str) else map(os.fspath, flags))


def flags_by_language(flags: Flags | Mapping[str, Flags]) -> dict[str, tuple[str, ...]]:
    if isinstance(flags, Mapping):
        if unknown := set(flags) - set(LANGUAGES):
            raise ValueError(f"flags has the key {unknown.pop()!r}; use {', '.join(LANGUAGES)}")
        return {language: words(flags.get(language, ())) for language in LANGUAGES}
    common = words(flags)
    pairs = [(b, only_language(a, b)) for a, b in itertools.pairwise(("", *common))]
    return {
        language: tuple(flag for flag, only in pairs if only in (None, language))
        for language in LANGUAGES
    }


def only_language(previous: str, flag: str) -> str | None:
    """The one language that a flag is for, if any."""
    is_flangs = flag.startswith(FLANG_FLAGS) or previous in FLANG_FLAGS_WITH_VALUE
    return "fortran" if is_flangs else standard_of(flag)


def standard_of(flag: str) -> str | None:
    """The language that a -std= flag is for."""
    if not flag.startswith("-std="):
        return None
    return "c++" if "++" in flag else "fortran" if flag.startswith("-std=f") else "c"
