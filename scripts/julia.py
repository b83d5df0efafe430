"""Installs the Julia that the tests of julia/ run on."""

import shutil
from pathlib import Path

from .shell import CACHE, capture, run, say

VERSION = "1.12.5"
# The package uses interfaces of the compiler, which hold for one minor version.
SERIES = VERSION.rpartition(".")[0]
PREFIX = CACHE / f"julia-{VERSION}"
COMPLETE = PREFIX / "complete"


def installed_julia() -> Path | None:
    """The pinned Julia, or else one of the right series on PATH."""
    if COMPLETE.exists():
        return PREFIX / "bin/julia"
    program = shutil.which("julia")
    if program and f" {SERIES}." in capture(program, "--version").stdout:
        return Path(program)
    return None


def require_julia() -> None:
    """Without micromamba or a Julia on PATH, the tests that need it are skipped."""
    if not COMPLETE.exists() and shutil.which("micromamba"):
        say(f"installing Julia {VERSION} into {PREFIX}")
        shutil.rmtree(PREFIX, ignore_errors=True)
        channel = ["--override-channels", "--channel", "conda-forge"]
        run("micromamba", "create", "-q", "-y", "--prefix", PREFIX, *channel, f"julia={VERSION}")
        COMPLETE.touch()
    if not installed_julia():
        say(f"the Julia tests are skipped; install micromamba, or put Julia {SERIES} on PATH")
