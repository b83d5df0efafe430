"""Installs a pinned package from conda-forge into the cache."""

import shutil
from pathlib import Path

from .shell import CACHE, run, say


def prefix_of(name: str, version: str) -> Path:
    return CACHE / f"{name}-{version}"


def installed(name: str, version: str) -> Path | None:
    """The folder of the package's programs, if it has been installed."""
    prefix = prefix_of(name, version)
    return prefix / "bin" if (prefix / "complete").exists() else None


def install(name: str, version: str) -> None:
    """Does nothing without micromamba."""
    if installed(name, version) or not shutil.which("micromamba"):
        return
    prefix = prefix_of(name, version)
    say(f"installing {name} {version} into {prefix}")
    shutil.rmtree(prefix, ignore_errors=True)
    channel = ["--override-channels", "--channel", "conda-forge"]
    run("micromamba", "create", "-q", "-y", "--prefix", prefix, *channel, f"{name}={version}")
    (prefix / "complete").touch()
