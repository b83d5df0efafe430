"""Configures and builds the project in build/."""

from . import toolchain
from .shell import BUILD, JOBS, ROOT, run

# The first two let checkouts in different folders share objects. The last serves a build that
# was configured by hand with the precompiled header.
CCACHE_SETTINGS = {
    "CCACHE_BASEDIR": str(ROOT),
    "CCACHE_NOHASHDIR": "1",
    "CCACHE_SLOPPINESS": "pch_defines,time_macros,include_file_mtime,include_file_ctime",
}


def configure() -> None:
    settings = {
        "CMAKE_PREFIX_PATH": toolchain.llvm_prefix(),
        "CMAKE_C_COMPILER": toolchain.llvm_tool("clang"),
        "CMAKE_CXX_COMPILER": toolchain.llvm_tool("clang++"),
        "CMAKE_CXX_COMPILER_LAUNCHER": "ccache",
        "CMAKE_BUILD_TYPE": "Release",
        # Quick to compile, and keeps assertions on.
        "CMAKE_CXX_FLAGS_RELEASE": "-O1",
        **{f"CMAKE_{kind}_LINKER_FLAGS": "-fuse-ld=lld" for kind in ("EXE", "MODULE", "SHARED")},
        "ENZYME_MLIR_WERROR": "ON",
        # A precompiled header records its folder, so no other checkout could reuse the objects.
        "ENZYME_MLIR_PCH": "OFF",
    }
    definitions = [f"-D{name}={value}" for name, value in settings.items()]
    run("cmake", "-S", ROOT, "-B", BUILD, "-G", "Ninja", "--log-level=WARNING", *definitions)


def build(*targets: str) -> None:
    """Builds `targets`, or everything. A configured build/ is used as it is."""
    toolchain.require_build_tools()
    if not any((BUILD / file).exists() for file in ("build.ninja", "Makefile")):
        configure()
    selection = ["--target", *targets] if targets else []
    run("cmake", "--build", BUILD, "--parallel", str(JOBS), *selection, env=CCACHE_SETTINGS)


def generate() -> None:
    """Builds only the generated headers and references."""
    parts = ("Dialect", "Passes", "Models", "Checkpoint")
    build(*(f"EnzymeMLIR{name}Gen" for name in parts), "ToyGen")
