"""Fortran. The adapter is a submodule of the procedure's module, so that may be private."""

from pathlib import Path

from ... import _cache
from ..._build import Build, code_flags
from ..._declaration import Declaration
from . import adapter, dummies, extents, lookup
from .flang import Flang

FIXED_FORM = (".f", ".for", ".f77", ".fpp", ".F", ".FOR", ".FPP")
FREE_FORM = (".f90", ".f95", ".f03", ".f08", ".F90", ".F95", ".F03", ".F08")
SUFFIXES = FREE_FORM + FIXED_FORM


def build(build: Build, sources: list[Path], declaration: Declaration | None) -> Declaration | None:
    flang = Flang(build)
    files = flang.compile_all(sources)
    flang.link_runtime()
    procedures = lookup.find(flang, files, declaration) if declaration else []
    if not declaration or not procedures:
        return None
    call = dummies.only_fit(declaration, procedures)
    text = adapter.text(call, extents.open_checks(call))
    # It is kept, in case a message points into it.
    flang.compile_adapter(_cache.store(text.encode(), ".f90"), declaration.function)
    entry = build.write("entry.c", adapter.entry(call))
    build.compile([*build.clang(code_flags(build.options)), "-g0"], entry, "compile its entry in C")
    return call.declaration
