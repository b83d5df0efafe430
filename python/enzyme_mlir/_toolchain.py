"""Finds LLVM 22, and the plugin and the tool that the package carries."""

import functools
import os
import platform
import re
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

from . import _core
from ._cache import hash_of_file
from .errors import ToolchainError

PACKAGE = Path(__file__).parent
RUNTIME = PACKAGE / "runtime"
# An editable install keeps what was built apart from the sources.
BUILT = Path(_core.__file__).parent
PLUGIN = BUILT / "lib" / "EnzymeMLIRPlugin.so"
TOOL = BUILT / "bin" / "enzyme-mlir-opt"
INCLUDE = BUILT / "include"

DEBIAN_LLVM = Path("/usr/lib/llvm-22")
DEBIAN_PACKAGES = {"clang": "clang-22", "ld.lld": "lld-22", "flang": "flang-22"}


@dataclass(frozen=True)
class Toolchain:
    prefix: Path

    def program(self, name: str) -> Path:
        path = self.prefix / "bin" / name
        if not path.exists():
            raise self.missing(f"{path} is missing", DEBIAN_PACKAGES[name])
        return path

    def has_clang(self) -> bool:
        return (self.prefix / "bin/clang").exists() and (self.prefix / "lib/clang/22").is_dir()

    def has_mlir(self) -> bool:
        return any(self.prefix.glob("lib*/libMLIR.so.22*"))

    def library_folders(self) -> list[Path]:
        """Where libMLIR and libomp are. LLVM's own builds keep libomp in a target's folder."""
        folders = [self.prefix / "lib64", self.prefix / "lib"]
        folders += self.prefix.glob(f"lib/{platform.machine()}-unknown-linux-gnu")
        return [folder for folder in folders if folder.is_dir()]

    def environment(self) -> dict[str, str]:
        """For LLVM's programs and ours, which by themselves look where the build found LLVM."""
        folders = [*map(str, self.library_folders()), os.environ.get("LD_LIBRARY_PATH")]
        return {**os.environ, "LD_LIBRARY_PATH": os.pathsep.join(filter(None, folders))}

    def missing(self, problem: str, *packages: str) -> ToolchainError:
        """Also names whatever else every build needs, so that one command is enough."""
        has_lld = (self.prefix / "bin/ld.lld").exists()
        basics = {"clang-22": self.has_clang(), "lld-22": has_lld, "libmlir-22": self.has_mlir()}
        names = dict.fromkeys([*(name for name, found in basics.items() if not found), *packages])
        other = "To use an LLVM 22 from elsewhere, set LLVM_PREFIX to the folder of its bin/clang."
        if self.prefix != DEBIAN_LLVM and any("-22" in name for name in names):
            other = f"Then set LLVM_PREFIX={DEBIAN_LLVM}. Or add the same parts to {self.prefix}."
        return ToolchainError(
            f"{problem}. On Debian or Ubuntu, run:\n  sudo apt-get install {' '.join(names)}\n"
            "If apt does not know a package, add LLVM's repository first: https://apt.llvm.org\n"
            f"{other}"
        )

    def check_failure(self, messages: str) -> None:
        """Raises if a program has failed with `messages` for want of a part of the toolchain."""
        if lost := re.search(r"lib(MLIR|LLVM)\.so[\d.]*(?=: cannot open shared object)", messages):
            raise self.missing(f"{lost[0]} is missing", "libmlir-22")
        if re.search(r"'omp\.h' file not found|unable to find library -lomp\b", messages):
            raise self.missing("OpenMP needs LLVM's libomp, which is missing", "libomp-22-dev")
        if re.search(r"file not found|unable to find library -lstdc\+\+", messages):
            self.check_headers()
        if misfit := re.search(
            rf"{PLUGIN.name}.*(undefined symbol|version .* not found).*", messages
        ):
            raise ToolchainError(
                f"the LLVM in {self.prefix} cannot load {misfit[0]}\n"
                "Install enzyme-mlir again from source, so that it is built for this system."
            )

    def check_headers(self) -> None:
        """Clang takes the headers of the latest GCC, even if only its C compiler is installed."""

        def ask(*flags: str) -> subprocess.CompletedProcess[str]:
            command = [str(self.program("clang")), *flags]
            return subprocess.run(command, capture_output=True, text=True, env=self.environment())

        if ask("-xc", "-fsyntax-only", "-include", "stdio.h", os.devnull).returncode:
            raise self.missing("the C library's headers are missing", "libc6-dev")
        if ask("-xc++", "-fsyntax-only", "-include", "cstdlib", os.devnull).returncode:
            gcc = re.search(r"/(\d+)/libgcc", ask("-print-libgcc-file-name").stdout)
            package = f"libstdc++-{gcc[1]}-dev" if gcc else "g++"
            raise self.missing("the C++ library's headers are missing", package)


def candidates() -> list[Toolchain]:
    if chosen := os.environ.get("LLVM_PREFIX"):
        return [Toolchain(Path(chosen).expanduser().absolute())]
    on_path = filter(None, map(shutil.which, ("clang-22", "clang")))
    prefixes = [DEBIAN_LLVM, Path(sys.base_prefix)]
    prefixes += [Path(program).resolve().parent.parent for program in on_path]
    return [Toolchain(prefix) for prefix in dict.fromkeys(prefixes)]


def find() -> Toolchain:
    toolchains = candidates()
    if found := next(filter(Toolchain.has_clang, toolchains), None):
        return found
    places = ", ".join(str(toolchain.prefix) for toolchain in toolchains)
    raise toolchains[0].missing(f"Clang 22 is not in {places}")


def tool_environment() -> dict[str, str]:
    """What the tool runs in. It needs libMLIR, but no compiler."""
    toolchains = candidates()
    if found := next(filter(Toolchain.has_mlir, toolchains), None):
        return found.environment()
    attempt = subprocess.run([TOOL, "--version"], capture_output=True, text=True)
    toolchains[0].check_failure(attempt.stderr)
    return dict(os.environ)


def processor() -> list[str]:
    """What -march=native depends on."""
    keys = ("vendor_id", "cpu family", "model", "flags", "CPU part", "Features")
    first = Path("/proc/cpuinfo").read_text().partition("\n\n")[0]
    return [platform.machine(), *(line for line in first.splitlines() if line.startswith(keys))]


@functools.cache
def fingerprint(toolchain: Toolchain) -> list[object]:
    """All that compiled code depends on, apart from the user's input."""
    # The frameworks' modules count too, since their own caches hold what our rules have made.
    sources = [*PACKAGE.glob("*.py"), *PACKAGE.glob("_*/**/*.py"), *RUNTIME.iterdir()]
    sources += INCLUDE.glob("enzyme/**/*")
    own = [PLUGIN, TOOL, *sorted(filter(Path.is_file, sources))]
    programs = [toolchain.prefix / "bin" / name for name in DEBIAN_PACKAGES]
    stamps = [(str(p), p.stat().st_size, p.stat().st_mtime_ns) for p in programs if p.exists()]
    return [[hash_of_file(file) for file in own], stamps, processor(), platform.libc_ver()]
