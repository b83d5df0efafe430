"""Adds what the tests of the installed package need."""

import os
import shutil

config.environment["PATH"] += os.pathsep + os.path.dirname(config.cmake)

# A project that includes MLIR's headers is slow to compile. Its paths are all in the checkout.
launcher = "-DCMAKE_CXX_COMPILER_LAUNCHER=ccache" if shutil.which("ccache") else ""
config.environment.update(CCACHE_BASEDIR=config.project_source_dir, CCACHE_NOHASHDIR="1")
for name in ("HOME", "XDG_CACHE_HOME", "CCACHE_DIR"):
    if name in os.environ:
        config.environment[name] = os.environ[name]

configure = (
    "cmake --log-level=WARNING -DCMAKE_C_COMPILER=clang -DCMAKE_CXX_COMPILER=clang++ "
    f"-DCMAKE_Fortran_COMPILER=flang --no-warn-unused-cli {launcher}"
)
config.substitutions = [
    ("%install", "rm -rf %t && cmake --install %build --prefix %t/prefix > /dev/null"),
    ("%configure", configure),
    ("%build", f'"{config.project_binary_dir}"'),
    ("%source", f'"{config.project_source_dir}"'),
    *config.substitutions,
]

if shutil.which("ninja"):
    config.environment["CMAKE_GENERATOR"] = "Ninja"
    config.available_features.add("ninja")
for program in ("dpkg-deb", "git", "gcc"):
    if shutil.which(program):
        config.available_features.add(program)
