"""Installs the pinned Python packages of scripts/requirements into environments in the cache."""

import ast
import contextlib
import fcntl
import hashlib
import os
import shutil
import sys
from collections.abc import Iterator
from pathlib import Path

from . import toolchain
from .shell import BUILD, CACHE, ROOT, DevError, capture, run, say

FOLDER = CACHE / "environments"
# It unpacks and compiles in parallel, which pip does not.
INSTALLER = "uv==0.14.0"
# MindSpore has no release for a later Python.
PYTHONS_FOR_FRAMEWORKS = ((3, 11), (3, 12))


def require_linters() -> Path:
    """The folder that holds ruff and mypy."""
    return require("linters", "linters") / "bin"


def require_numpy() -> Path:
    """A Python with NumPy, SciPy and pytest."""
    return require("numpy", "numpy") / "bin/python"


def require_frameworks() -> Path:
    """A Python that has PyTorch, JAX, TensorFlow, MindSpore and Matplotlib as well."""
    if sys.version_info[:2] not in PYTHONS_FOR_FRAMEWORKS:
        raise DevError("the pinned frameworks need Python 3.11 or 3.12; put one first on PATH")
    toolchain.require_framework_tools()
    return require("frameworks", "numpy", "frameworks") / "bin/python"


def require_wheel_builder() -> Path:
    """A Python with scikit-build-core."""
    return require("wheel", "wheel") / "bin/python"


def package_variables() -> dict[str, str]:
    """With these in its environment, such a Python imports enzyme_mlir from the build."""
    return {"PYTHONPATH": str(BUILD / "python"), "LLVM_PREFIX": str(toolchain.llvm_prefix())}


def site_packages(python: Path) -> Path:
    return next(python.parent.parent.glob("lib/python*/site-packages"))


@contextlib.contextmanager
def locked(name: str) -> Iterator[None]:
    """Other checkouts share the cache."""
    FOLDER.mkdir(parents=True, exist_ok=True)
    with (FOLDER / f"{name}.lock").open("w") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        yield


def read_pins(name: str) -> list[str]:
    lines = (ROOT / "scripts/requirements" / f"{name}.txt").read_text().splitlines()
    return [line for line in lines if line and not line.startswith("#")]


def require(name: str, *lists: str) -> Path:
    """The environment is named by its contents, and replaces any other of that name."""
    pins = sorted(pin for file in lists for pin in read_pins(file))
    key = hashlib.sha256("\n".join([sys.version, sys.base_prefix, *pins]).encode()).hexdigest()
    environment = FOLDER / f"{name}-{key[:16]}"
    with locked(name):
        if not (environment / "complete").exists():
            for outdated in FOLDER.glob(f"{name}-*"):
                shutil.rmtree(outdated)
            say(f"installing {len(pins)} Python packages into {environment}")
            create(environment, pins)
            (environment / "complete").touch()
    return environment


def create(environment: Path, pins: list[str]) -> None:
    if capture(sys.executable, "-m", "ensurepip", "--version").returncode != 0:
        toolchain.install(["python3-venv"])
    run(sys.executable, "-m", "venv", environment)
    python = environment / "bin/python"
    run(python, "-m", "pip", "install", "-q", "--disable-pip-version-check", INSTALLER)
    # On the same file system, what is unpacked there is linked, not copied.
    downloads = environment / "downloads"
    install = ["pip", "install", "-q", f"--python={python}", "--system-certs"]
    # The lists are complete. An import may be forbidden to write bytecode, so it is written now,
    # in a form that outlives a copy of the cache.
    flags = ["--no-deps", "--compile-bytecode", f"--cache-dir={downloads}", "--link-mode=hardlink"]
    variables = {"PYC_INVALIDATION_MODE": "UNCHECKED_HASH", **index_of_pip(python)}
    run(environment / "bin/uv", *install, *flags, *pins, env=variables)
    shutil.rmtree(downloads)


def index_of_pip(python: Path) -> dict[str, str]:
    """uv reads none of pip's settings, and a mirror may be the only way to PyPI."""
    lines = capture(python, "-m", "pip", "config", "list").stdout.splitlines()
    settings = dict(line.split("=", 1) for line in lines if "=" in line)
    for section in (":env:", "install", "global"):
        if (url := settings.get(f"{section}.index-url")) and "UV_DEFAULT_INDEX" not in os.environ:
            return {"UV_DEFAULT_INDEX": ast.literal_eval(url)}
    return {}
