"""Compiles sources to bitcode, with an adapter that calls the declared function.

In every language the adapter is the C function `enzyme_mlir_target`, which returns nothing. For
each of `Declaration.everything` it takes a size as an int64_t, or else a pointer to the elements
and then each extent of the declared shape as an int64_t.
"""

from collections.abc import Callable
from pathlib import Path

from .._build import Build
from .._declaration import Declaration
from ..errors import DeclarationError
from . import c, cpp, fortran, ir, mlir
from .homes import IR_SUFFIXES, looks_like_cpp, rank

Language = Callable[[Build, list[Path], Declaration | None], Declaration | None]
"""Adds the objects of all its sources. If it is given a declaration and finds the function, it adds
the adapter too, and returns the declaration with its types and results filled in."""

BY_SUFFIX: dict[str, Language] = {
    ".c": c.build,
    ".h": c.build,
    **dict.fromkeys(cpp.SOURCES + cpp.HEADERS, cpp.build),
    **dict.fromkeys(fortran.SUFFIXES, fortran.build),
    **dict.fromkeys(IR_SUFFIXES, ir.build),
    **dict.fromkeys(mlir.SUFFIXES, mlir.build),
}


def language_of(source: Path, sources: list[Path]) -> Language:
    if source.suffix not in BY_SUFFIX:
        if {".a", ".so"} & set(source.suffixes):
            raise ValueError(f"{source} is no source; name it in libraries")
        raise ValueError(f"{source}: a source must end in one of {' '.join(BY_SUFFIX)}")
    if source.suffix == ".h":
        suffixes = {other.suffix for other in sources}
        if looks_like_cpp(source) or (".c" not in suffixes and suffixes & set(cpp.SOURCES)):
            return cpp.build
    return BY_SUFFIX[source.suffix]


def compile_all(build: Build, sources: list[Path], declaration: Declaration) -> Declaration:
    groups: dict[Language, list[Path]] = {}
    for source in sources:
        groups.setdefault(language_of(source, sources), []).append(source)
    resolved = None
    # One language may only declare what another defines, and not know its linkage.
    ranks = {source: rank(source, declaration.function) for source in sources}
    for language, group in sorted(groups.items(), key=lambda item: min(ranks[s] for s in item[1])):
        resolved = language(build, group, None if resolved else declaration) or resolved
    if not resolved:
        files = ", ".join(map(str, sources))
        hint = "".join(f"; did you mean '{name}'?" for name in build.suggestions[:1])
        raise DeclarationError(f"there is no function '{declaration.function}' in {files}{hint}")
    return resolved
