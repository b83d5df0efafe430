"""Installs the Julia that the tests of julia/ run on."""

import shutil
from pathlib import Path

from . import conda
from .shell import capture, say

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
