"""Installs the package outside the checkout, moves it, and builds a user's project with it."""

import argparse
import shutil
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks import cases
from benchmarks.program import SOURCES, ProgramError, execute, measure

HERE = Path(__file__).parent


def check_no_mention(folder: Path, paths: list[Path]) -> None:
    for file in folder.rglob("*"):
        contents = file.read_bytes() if file.is_file() else b""
        # The text of an assertion may name its source; only what the loader reads matters.
        if contents.startswith(b"\x7fELF"):
            contents = execute(["llvm-readelf", "--dynamic", file]).encode()
        for path in paths:
            if bytes(path) + b"/" in contents:
                sys.exit(f"{file} refers to {path}")


def check_programs(build: Path) -> None:
    error = measure(build / "gmm", cases.generated("gmm", (3, 5, 40)), seconds=0).error
    print(f"gmm: error {error:.1e}")
    execute([build / "lambda"])
    execute([build / "linked"])
    if "autodiff" not in (build / "dialects.txt").read_text():
        sys.exit("the installed tool lacks the dialect")


def check_rebuild(build: Path, plugin: Path) -> None:
    def stamps() -> dict[str, int]:
        return {file.name: file.stat().st_mtime_ns for file in build.rglob("*.c.o")}

    before = stamps()
    plugin.touch()
    execute(["cmake", "--build", build, "--target", "linked", "plain"])
    rebuilt = {name for name, stamp in stamps().items() if stamp != before[name]}
    if rebuilt != {"linked.c.o", "model.c.o"}:
        sys.exit(f"a new plugin rebuilds {sorted(rebuilt)}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path)
    args = parser.parse_args()

    with TemporaryDirectory() as name:
        folder = Path(name)
        first, prefix, build = folder / "first", folder / "moved prefix", folder / "build"
        execute(["cmake", "--install", args.build, "--prefix", first])
        first.rename(prefix)
        shutil.copytree(HERE / "Inputs" / "user", folder / "user")
        shutil.copytree(SOURCES, folder / "benchmarks")
        settings = {
            "CMAKE_C_COMPILER": "clang",
            "CMAKE_CXX_COMPILER": "clang++",
            "CMAKE_BUILD_TYPE": "Release",
            "CMAKE_PREFIX_PATH": prefix,
            "CMAKE_DISABLE_FIND_PACKAGE_MLIR": "ON",
            "CMAKE_DISABLE_FIND_PACKAGE_LLVM": "ON",
            "BENCHMARKS": folder / "benchmarks",
        }
        definitions = [f"-D{key}={value}" for key, value in settings.items()]
        execute(["cmake", "-S", folder / "user", "-B", build, *definitions])
        execute(["cmake", "--build", build])
        check_programs(build)
        check_no_mention(folder, [first, args.build, HERE.parent.parent])
        check_rebuild(build, next(prefix.rglob("EnzymeMLIRPlugin.so")))


if __name__ == "__main__":
    try:
        main()
    except ProgramError as failure:
        sys.exit(f"error: {failure}")
