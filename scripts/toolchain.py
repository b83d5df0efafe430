"""Finds the tools that the commands need, and installs the missing ones."""

import os
import platform
import shutil
import sys
import sysconfig
from pathlib import Path

from .shell import BUILD, DevError, run, say

DEBIAN_LLVM = Path("/usr/lib/llvm-22")

# Each Debian package, with a file of the LLVM installation that shows it is there.
LLVM_FOR_BUILD = {
    "clang-22": "bin/clang++",
    "lld-22": "bin/ld.lld",
    "llvm-22": "bin/opt",
    "llvm-22-dev": "lib/cmake/llvm/LLVMConfig.cmake",
    "llvm-22-tools": "bin/FileCheck",
    "libmlir-22-dev": "lib/cmake/mlir/MLIRConfig.cmake",
    "mlir-22-tools": "bin/mlir-tblgen",
    "libclang-22-dev": "include/clang/Basic/ParsedAttrInfo.h",
    "libclang-rt-22-dev": "lib/clang/22/include/sanitizer/asan_interface.h",
}
# CMake looks for these once, so they must be there before the first build.
LLVM_FOR_FORTRAN = {"flang-22": "bin/flang", "libflang-22-dev": "lib/libFIRDialect.a"}
LLVM_FOR_LINT = {"clang-format-22": "bin/clang-format", "clang-tidy-22": "bin/clang-tidy"}

# Each Debian package, with its program.
PROGRAMS_FOR_BUILD = {"cmake": "cmake", "ninja-build": "ninja", "ccache": "ccache"}

# Each Debian package that tests include, with its header.
LIBRARIES_FOR_TESTS = {
    "libopenblas-dev": Path(f"/usr/include/{platform.machine()}-linux-gnu/openblas_config.h"),
    "liblapacke-dev": Path("/usr/include/lapacke.h"),
    "libboost-dev": Path("/usr/include/boost/version.hpp"),
    "libglm-dev": Path("/usr/include/glm/glm.hpp"),
    "libeigen3-dev": Path("/usr/include/eigen3/Eigen/Dense"),
    "libadolc-dev": Path("/usr/include/adolc/adouble.h"),
    "libceres-dev": Path("/usr/include/ceres/ceres.h"),
    "libopenmpi-dev": Path(f"/usr/lib/{platform.machine()}-linux-gnu/openmpi/include/mpi.h"),
    "libmpich-dev": Path(f"/usr/include/{platform.machine()}-linux-gnu/mpich/mpi.h"),
}


def cmake_setting(name: str) -> str | None:
    """A variable of the configured build, if there is one."""
    cache = BUILD / "CMakeCache.txt"
    for line in cache.read_text().splitlines() if cache.exists() else []:
        if line.startswith(f"{name}:"):
            return line.partition("=")[2]
    return None


def llvm_prefix() -> Path:
    """The LLVM that build/ was configured with, else $LLVM_PREFIX, else Debian's."""
    configured = cmake_setting("ENZYME_MLIR_LLVM_PREFIX")
    return Path(configured or os.environ.get("LLVM_PREFIX") or DEBIAN_LLVM).resolve()


def llvm_tool(name: str) -> Path:
    return llvm_prefix() / "bin" / name


def sudo() -> list[str]:
    return [] if os.geteuid() == 0 else ["sudo"]


def apt_get(*arguments: str) -> None:
    run(*sudo(), "env", "DEBIAN_FRONTEND=noninteractive", "apt-get", "-qq", *arguments)


def install(packages: list[str]) -> None:
    if not packages:
        return
    names = " ".join(packages)
    if not all(shutil.which(program) for program in [*sudo(), "apt-get"]):
        raise DevError(
            f"install these Debian packages, or their equivalents: {names} "
            "(LLVM_PREFIX selects an LLVM 22 from elsewhere)"
        )
    say(f"installing {names}")
    apt_get("update")
    apt_get("install", "--no-install-recommends", *packages)


def missing_llvm_packages(needed: dict[str, str]) -> list[str]:
    prefix = llvm_prefix()
    missing = [package for package, file in needed.items() if not (prefix / file).exists()]
    if missing and prefix != DEBIAN_LLVM:
        files = ", ".join(needed[package] for package in missing)
        raise DevError(f"the LLVM in {prefix} lacks {files}")
    return missing


def can_build_python_package() -> bool:
    headers = Path(sysconfig.get_path("include"))
    return sys.version_info >= (3, 11) and (headers / "Python.h").exists()


def require_build_tools() -> None:
    missing = missing_llvm_packages(LLVM_FOR_BUILD)
    missing += [name for name, program in PROGRAMS_FOR_BUILD.items() if not shutil.which(program)]
    # These are optional, so an LLVM from elsewhere may lack them.
    if shutil.which("apt-get") and llvm_prefix() == DEBIAN_LLVM:
        missing += missing_llvm_packages(LLVM_FOR_FORTRAN)
    is_debians_python = shutil.which("apt-get") and sys.base_prefix == "/usr"
    if is_debians_python and sys.version_info >= (3, 11) and not can_build_python_package():
        missing.append("python3-dev")
    install(missing)


def require_test_libraries() -> None:
    """Without apt-get, the tests that need them are skipped."""
    if shutil.which("apt-get"):
        install([name for name, header in LIBRARIES_FOR_TESTS.items() if not header.exists()])


def require_adolc() -> None:
    """Without apt-get, the benchmarks report that ADOL-C's programs do not compile."""
    if shutil.which("apt-get"):
        # ADOL-C's headers include Boost's.
        needed = ("libadolc-dev", "libboost-dev")
        install([name for name in needed if not LIBRARIES_FOR_TESTS[name].exists()])


def require_open_mpi() -> None:
    """Without apt-get, the benchmarks leave out ranks."""
    if shutil.which("apt-get") and not LIBRARIES_FOR_TESTS["libopenmpi-dev"].exists():
        install(["libopenmpi-dev"])


def require_clang_linters() -> None:
    install(missing_llvm_packages(LLVM_FOR_LINT))


def require_framework_tools() -> None:
    """torch.compile runs g++."""
    if shutil.which("apt-get") and not shutil.which("g++"):
        install(["g++"])
