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
from . import c

Language = Callable[[Build, list[Path], Declaration | None], Declaration | None]
"""Adds the objects of all its sources. If it is given a declaration and finds the function, it adds
the adapter too, and returns the declaration with its types and results filled in."""

BY_SUFFIX: dict[str, Language] = {
    ".c": c.build,
    ".h": c.build,
}


def language_of(source: Path) -> Language:
    if source.suffix not in BY_SUFFIX:
        raise ValueError(f"{source}: a source must end in one of {' '.join(BY_SUFFIX)}")
    return BY_SUFFIX[source.suffix]


def compile_all(build: Build, sources: list[Path], declaration: Declaration) -> Declaration:
    groups: dict[Language, list[Path]] = {}
    for source in sources:
        groups.setdefault(language_of(source), []).append(source)
    resolved = None
    for language, group in groups.items():
        resolved = language(build, group, None if resolved else declaration) or resolved
    if not resolved:
        files = ", ".join(map(str, sources))
        raise DeclarationError(f"there is no function '{declaration.function}' in {files}")
    return resolved
