"""Finds LLVM's OpenMP runtime, or unpacks Debian's into the cache.

Installing libomp-22-dev would remove that of any other LLVM from the system.
"""

import re
import shutil
import tempfile
from dataclasses import dataclass
from pathlib import Path

from . import toolchain
from .shell import CACHE, capture, output_of, say

PACKAGE = "libomp-22-dev"
UNPACKED = CACHE / PACKAGE


@dataclass(frozen=True)
class Libomp:
    headers: Path
    libraries: Path

    def link_flags(self) -> list[str]:
        return ["-fopenmp", f"-L{self.libraries}", f"-Wl,-rpath,{self.libraries}"]

    def clang_flags(self) -> list[str]:
        return [*self.link_flags(), f"-idirafter{self.headers}"]


def find() -> Libomp | None:
    llvm = toolchain.llvm_prefix() / "lib"
    for found in (Libomp(llvm / "clang/22/include", llvm), Libomp(UNPACKED, UNPACKED)):
        if (found.headers / "omp.h").exists() and (found.libraries / "libomp.so").exists():
            return found
    return None


def require() -> Libomp | None:
    """With an LLVM from elsewhere that lacks it, what needs it is skipped."""
    if find() or not shutil.which("apt-get") or toolchain.llvm_prefix() != toolchain.DEBIAN_LLVM:
        return find()
    say(f"unpacking Debian's {PACKAGE} into {UNPACKED}")
    CACHE.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=CACHE) as name:
        folder = Path(name)
        if capture("apt-get", "-qq", "download", PACKAGE, cwd=folder).returncode != 0:
            toolchain.apt_get("update")
            output_of(folder, "apt-get", "-qq", "download", PACKAGE)
        needs = output_of(folder, "dpkg-deb", "--field", next(folder.glob("*.deb")), "Depends")
        output_of(folder, "apt-get", "-qq", "download", *re.findall(r"libomp5[\w-]*", needs))
        for archive in folder.glob("*.deb"):
            output_of(folder, "dpkg-deb", "--extract", archive, "files")
        (kept := folder / "kept").mkdir()
        # Archer tells ThreadSanitizer of libomp's barriers.
        for file in ("omp.h", "libomp.so.5", "libarcher.so"):
            shutil.copy(next(p for p in (folder / "files").rglob(file) if p.is_file()), kept)
        (kept / "libomp.so").symlink_to("libomp.so.5")
        kept.rename(UNPACKED)
    return find()
