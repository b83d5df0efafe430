"""Makes the Python package's wheel from build/, and its source archive."""

from pathlib import Path

from . import build, environments
from .shell import BUILD, ROOT, output_of, say

OUTPUT = BUILD / "dist"


def pack(kind: str, output: Path, *settings: str) -> Path:
    """Returns the "wheel" or the "sdist", which replaces any other in `output`."""
    pattern = {"wheel": "enzyme_mlir-*.whl", "sdist": "enzyme_mlir-*.tar.gz"}[kind]
    for old in output.glob(pattern):
        old.unlink()
    python = environments.require_wheel_builder()
    flags = ["--no-cache", "--no-build-isolation", f"--python={python}", f"--out-dir={output}"]
    output_of(ROOT, python.with_name("uv"), "build", f"--{kind}", *flags, *settings)
    return next(output.glob(pattern))


def pack_wheel(finished: Path, output: Path) -> Path:
    """pip would compile again, with the same compiler and flags, what `finished` already holds."""
    define = f"-Ccmake.define.ENZYME_MLIR_BUILD={finished}"
    return pack("wheel", output, "-Ccmake.source-dir=python/pack", define)


def make() -> None:
    build.build()
    build.require_python_package()
    say(f"wrote {pack_wheel(BUILD, OUTPUT)}")
    say(f"wrote {pack('sdist', OUTPUT)}")
