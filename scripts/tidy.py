"""Runs clang-tidy, and remembers by content which files passed."""

import functools
import hashlib
import json
import re
import shlex
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from . import build, environments, libomp, toolchain
from .shell import BUILD, CACHE, JOBS, ROOT, capture

PASSED = CACHE / "clang-tidy"

# For the examples and the programs that tests compile, which CMake does not know.
TEST_FLAGS = [
    "-std=c++17",
    "-Wall",
    "-Wextra",
    f"-I{ROOT}/include",
    f"-I{ROOT}/integration/Inputs",
    # Ceres includes <Eigen/Core>.
    "-isystem/usr/include/eigen3",
    f"-I{ROOT}/integration/mpi/Inputs",
    f"-isystem{toolchain.LIBRARIES_FOR_TESTS['libmpich-dev'].parent}",
    "-DMPICH_SKIP_MPICXX",
]

# The Python package compiles these files on the user's machine.
PYTHON_PACKAGE = Path("python/enzyme_mlir")
# Each framework's folder in an #include, and where it has its headers. TensorFlow has `xla` too.
FRAMEWORK_HEADERS = {"tensorflow": "tensorflow/include", "xla": "jaxlib/include"}


def parsing_flags(command: str) -> list[str]:
    """The flags of a compile command that bear on the meaning of the code.

    Leaving out the others lets builds of any type share the cache.
    """
    words = shlex.split(command)
    flags = []
    for previous, word in zip(words, words[1:], strict=False):
        if "-isystem" in (previous, word) or re.match(
            r"-[DUIW]|-std=|-fno-(rtti|exceptions)", word
        ):
            flags.append(word)
    return [flag for flag in flags if flag not in ("-DNDEBUG", "-Werror", "-Winvalid-pch")]


def read_compile_flags() -> dict[Path, list[str]]:
    entries = json.loads((BUILD / "compile_commands.json").read_text())
    return {Path(entry["file"]).resolve(): parsing_flags(entry["command"]) for entry in entries}


def package_flags(file: Path) -> list[str]:
    included = re.findall(r'^#include ["<](\w+)/', (ROOT / file).read_text(), re.MULTILINE)
    return [f"-I{ROOT / PYTHON_PACKAGE}/runtime"] + [
        f"-isystem{environments.site_packages(environments.require_frameworks()) / headers}"
        for name, headers in FRAMEWORK_HEADERS.items()
        if name in included
    ]


def scan_inputs(flags: dict[Path, list[str]]) -> dict[Path, list[str]]:
    """What each file reads, if it can be preprocessed. One scan reads each header only once."""
    clang = str(toolchain.llvm_tool("clang++"))
    commands = [
        {"directory": str(ROOT), "file": str(f), "arguments": [clang, "-c", *flags[f], str(f)]}
        for f in flags
    ]
    database = BUILD / "lint-commands.json"
    database.write_text(json.dumps(commands))
    options = [f"-compilation-database={database}", "-format=experimental-full"]
    output = capture(toolchain.llvm_tool("clang-scan-deps"), *options).stdout
    units = json.loads(output)["translation-units"] if output else []
    scans = (command for unit in units for command in unit["commands"])
    return {Path(scan["input-file"]): scan["file-deps"] for scan in scans}


@functools.cache
def describe(name: str) -> str:
    return f"{name} {hashlib.sha256(Path(name).read_bytes()).hexdigest()}"


def cache_key(file: Path, inputs: list[str], flags: list[str], version: str) -> str:
    """Hashes all that the verdict depends on."""
    configs = [ROOT / folder / ".clang-tidy" for folder in file.parents]
    names = inputs + [str(config) for config in configs if config.exists()]
    facts = [version, *flags, *map(describe, names)]
    return hashlib.sha256("\n".join(facts).replace(f"{ROOT}/", "").encode()).hexdigest()


def check_file(file: Path, inputs: list[str] | None, flags: list[str], version: str) -> bool:
    key = cache_key(file, inputs, flags, version) if inputs else None
    if key and (PASSED / key).exists():
        return True
    result = capture(toolchain.llvm_tool("clang-tidy"), "--quiet", file, "--", *flags)
    if result.returncode != 0:
        print(result.stdout or result.stderr, end="")
        return False
    if key:
        (PASSED / key).touch()
    return True


def check(files: list[Path]) -> bool:
    toolchain.require_clang_linters()
    toolchain.require_test_libraries()
    build.generate()
    PASSED.mkdir(parents=True, exist_ok=True)
    flags = read_compile_flags()
    omp = libomp.require()
    others = TEST_FLAGS + ([f"-idirafter{omp.headers}"] if omp else [])
    for file in files:
        if file.is_relative_to(PYTHON_PACKAGE):
            flags[ROOT / file] = others + package_flags(file)
    about = capture(toolchain.llvm_tool("clang-tidy"), "--version").stdout
    version = "".join(line for line in about.splitlines() if "version" in line)
    chosen = {file: flags.get(ROOT / file, others) for file in files}
    inputs = scan_inputs(chosen)
    with ThreadPoolExecutor(JOBS) as pool:
        jobs = [pool.submit(check_file, f, inputs.get(f), chosen[f], version) for f in files]
    return all(job.result() for job in jobs)
