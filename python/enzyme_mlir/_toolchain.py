"""Finds LLVM 22, and the plugin and the tool that the package carries."""

import functools
import os
import platform
import shutil
import sys
from dataclasses import dataclass
from pathlib import Path

from ._cache import hash_of_file
from .errors import ToolchainError

PACKAGE = Path(__file__).parent
PLUGIN = PACKAGE / "lib" / "EnzymeMLIRPlugin.so"
TOOL = PACKAGE / "bin" / "enzyme-mlir-opt"
INCLUDE = PACKAGE / "include"
RUNTIME = PACKAGE / "runtime"

DEBIAN_PACKAGES = {"clang": "clang-22", "ld.lld": "lld-22", "flang": "flang-22"}


@dataclass(frozen=True)
class Toolchain:
    prefix: Path

    def program(self, name: str) -> Path:
        path = self.prefix / "bin" / name
        if not path.exists():
            raise missing(f"{path} is missing", DEBIAN_PACKAGES[name])
        return path


def missing(problem: str, packages: str) -> ToolchainError:
    return ToolchainError(
        f"{problem}. On Debian or Ubuntu, run: sudo apt-get install {packages}\n"
        "To use an LLVM 22 from elsewhere, set LLVM_PREFIX to the folder that holds bin/clang."
    )


def find() -> Toolchain:
    if chosen := os.environ.get("LLVM_PREFIX"):
        prefixes = [Path(chosen).absolute()]
    else:
        on_path = filter(None, map(shutil.which, ("clang-22", "clang")))
        prefixes = [Path("/usr/lib/llvm-22"), Path(sys.prefix)]
        prefixes += [Path(program).resolve().parent.parent for program in on_path]
    for prefix in prefixes:
        if (prefix / "bin/clang").exists() and (prefix / "lib/clang/22").is_dir():
            return Toolchain(prefix)
    places = ", ".join(map(str, prefixes))
    raise missing(f"Clang 22 is not in {places}", "clang-22 lld-22 libmlir-22")


def processor() -> list[str]:
    """What -march=native depends on."""
    keys = ("vendor_id", "cpu family", "model", "flags", "CPU part", "Features")
    first = Path("/proc/cpuinfo").read_text().partition("\n\n")[0]
    return [platform.machine(), *(line for line in first.splitlines() if line.startswith(keys))]


@functools.cache
def fingerprint(toolchain: Toolchain) -> list[object]:
    """All that compiled code depends on, apart from the user's input."""
    own = [PLUGIN, TOOL, *PACKAGE.glob("*.py"), *PACKAGE.glob("languages/*"), *RUNTIME.iterdir()]
    programs = [toolchain.prefix / "bin" / name for name in DEBIAN_PACKAGES]
    stamps = [(str(p), p.stat().st_size, p.stat().st_mtime_ns) for p in programs if p.exists()]
    return [[hash_of_file(file) for file in sorted(own)], stamps, processor(), platform.libc_ver()]
