"""Installs the Julia and the package that the tests of julia/ run on."""

import hashlib
import os
import shutil
from pathlib import Path

from . import conda
from .shell import CACHE, ROOT, capture, say

VERSION = "1.12.5"
# The package uses interfaces of the compiler, which hold for one minor version.
SERIES = VERSION.rpartition(".")[0]


def installed_julia() -> Path | None:
    """The pinned Julia, or else one of the right series on PATH."""
    if folder := conda.installed("julia", VERSION):
        return folder / "julia"
    program = shutil.which("julia")
    if program and f" {SERIES}." in capture(program, "--version").stdout:
        return Path(program)
    return None


def require_julia() -> None:
    """Without micromamba or a Julia on PATH, the tests that need it are skipped."""
    conda.install("julia", VERSION)
    if not installed_julia():
        say(f"the Julia tests are skipped; install micromamba, or put Julia {SERIES} on PATH")


def cached_package() -> Path:
    """A copy of julia/ that is named by its contents. Julia compiles a package for each path."""
    source = ROOT / "julia"
    digest = hashlib.sha256()
    for file in [source / "Project.toml", *sorted((source / "src").iterdir())]:
        digest.update(file.name.encode() + file.read_bytes())
    copy = CACHE / "julia-packages" / digest.hexdigest()[:16]
    if not copy.exists():
        partial = shutil.copytree(source, copy.with_suffix(f".{os.getpid()}"))
        try:
            partial.rename(copy)
        except OSError:
            # Another checkout was faster.
            shutil.rmtree(partial)
    return copy
