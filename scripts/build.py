"""Configures and builds the project in build/."""

import re
import sys
from pathlib import Path

from . import toolchain
from .shell import BUILD, JOBS, ROOT, DevError, capture, run

PRECOMPILED = BUILD / "mlir.pch"
# Quick to compile, and keeps assertions on.
OPTIMIZATION = "-O1"
NO_PYTHON = "build/ was configured without Python 3.11 or its headers"

# The first two let checkouts in different folders share objects. The others serve the
# precompiled header.
CCACHE_SETTINGS = {
    "CCACHE_BASEDIR": str(ROOT),
    "CCACHE_NOHASHDIR": "1",
    "CCACHE_SLOPPINESS": "pch_defines,time_macros,include_file_mtime,include_file_ctime",
    "CCACHE_INODECACHE": "1",
    # Preprocessing fails with that header, and ccache would then cache nothing.
    "CCACHE_DEPEND": "1",
}


def precompile() -> None:
    """Unlike CMake's, this header names no path of the checkout, so ccache can share objects."""
    include = toolchain.llvm_prefix() / "include"
    has_rtti = capture(toolchain.llvm_tool("llvm-config"), "--has-rtti").stdout.strip() == "YES"
    language = ["-std=c++17", "-fno-exceptions", "-frtti" if has_rtti else "-fno-rtti"]
    code = [OPTIMIZATION, "-fPIC", "-fvisibility-inlines-hidden"]
    header = ["-fpch-instantiate-templates", "-Xclang", "-fno-pch-timestamp", "-xc++-header", "-"]
    flags = [f"-isystem{include}", *language, *code, *header, "-o", str(PRECOMPILED)]
    source = (ROOT / "lib/Precompiled.h").read_text()
    result = capture(toolchain.llvm_tool("clang++"), *flags, cwd=Path("/"), stdin=source)
    if result.returncode != 0:
        raise DevError(f"cannot precompile lib/Precompiled.h:\n{result.stderr}")


def configure() -> None:
    settings = {
        "CMAKE_PREFIX_PATH": toolchain.llvm_prefix(),
        "CMAKE_C_COMPILER": toolchain.llvm_tool("clang"),
        "CMAKE_CXX_COMPILER": toolchain.llvm_tool("clang++"),
        "CMAKE_CXX_COMPILER_LAUNCHER": "ccache",
        "CMAKE_BUILD_TYPE": "Release",
        "CMAKE_CXX_FLAGS_RELEASE": OPTIMIZATION,
        **{f"CMAKE_{kind}_LINKER_FLAGS": "-fuse-ld=lld" for kind in ("EXE", "MODULE", "SHARED")},
        "Python_EXECUTABLE": sys.executable,
        "ENZYME_MLIR_WERROR": "ON",
        "ENZYME_MLIR_PCH_FILE": PRECOMPILED,
    }
    definitions = [f"-D{name}={value}" for name, value in settings.items()]
    run("cmake", "-S", ROOT, "-B", BUILD, "-G", "Ninja", "--log-level=WARNING", *definitions)


def prepare() -> None:
    """A configured build/ is used as it is."""
    toolchain.require_build_tools()
    if not any((BUILD / file).exists() for file in ("build.ninja", "Makefile")):
        configure()


def build(*targets: str) -> None:
    """Builds `targets`, or everything."""
    prepare()
    if toolchain.cmake_setting("ENZYME_MLIR_PCH_FILE") and not PRECOMPILED.exists():
        precompile()
    selection = ["--target", *targets] if targets else []
    run("cmake", "--build", BUILD, "--parallel", str(JOBS), *selection, env=CCACHE_SETTINGS)


def has_python_package() -> bool:
    return (BUILD / "python/enzyme_mlir/_core.abi3.so").exists()


def require_python_package() -> None:
    if not has_python_package():
        raise DevError(f"{NO_PYTHON}; install them, delete build/ and try again")


def generate() -> None:
    """Builds only the generated headers and references, whose targets end in Gen."""
    prepare()
    targets = capture("cmake", "--build", BUILD, "--target", "help").stdout
    build(*sorted(set(re.findall(r"\b(?:EnzymeMLIR|Toy)\w*Gen\b", targets))))
