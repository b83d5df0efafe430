"""Puts ObjectCache.cpp into every Clang and Flang that a driver of the tests starts."""

import os
import shlex
from collections.abc import Sequence
from pathlib import Path

from scripts.shell import CACHE, ROOT

VARIABLE = "ENZYME_MLIR_OBJECT_CACHE"
# The modules that only build programs to run them. The others test the commands that users give.
DRIVERS = r"fuzz |benchmarks|integration\.(?:Inputs|gpu|loops|mpi|openmp|rules)\."
COMPILERS = ("clang", "clang++", "flang", "enzyme-mlir-opt")


def launcher(plugin: str) -> str:
    """What goes before a command. It is empty if the cache is off."""
    folder = os.environ.get(VARIABLE, str(CACHE / "objects"))
    # The compilers split their variables at each space.
    if not folder or " " in plugin:
        return ""
    Path(folder).mkdir(parents=True, exist_ok=True)
    load = f"+-fpass-plugin={plugin}"
    settings = {
        VARIABLE: os.path.abspath(folder),
        "CCC_OVERRIDE_OPTIONS": f"# +--start-no-unused-arguments {load} +-fdebug-compilation-dir=.",
        "FCC_OVERRIDE_OPTIONS": f"# +-Qunused-arguments {load}",
    }
    return shlex.join(["env", *(f"{name}={value}" for name, value in settings.items())])


def portable(command: Sequence[str | Path]) -> list[str]:
    """Keeps the checkout's path out of what a compiler makes, so that checkouts share the cache."""
    words = [str(word) for word in command]
    if not os.environ.get(VARIABLE) or words[0] not in COMPILERS:
        return words
    words = [word.replace(f"{ROOT}/", f"{os.path.relpath(ROOT)}/") for word in words]
    # Flang makes paths absolute again.
    return ["env", "PWD=/proc/self/cwd", *words] if words[0] == "flang" else words
