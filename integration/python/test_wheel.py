# REQUIRES: all
# RUN: %pytest %s
"""The wheel, in a new environment outside the checkout, and what pip would do with the sdist."""

import os
import re
import shutil
import subprocess
import sys
import sysconfig
import tarfile
import zipfile
from pathlib import Path

import pytest

import enzyme_mlir as em

ROOT = Path(__file__).parents[2]
BUILD = Path(em.__file__).parents[2]
LLVM = Path(os.environ["LLVM_PREFIX"])

sys.path.insert(0, str(ROOT))
from scripts import environments, wheel  # noqa: E402

PROGRAM = """
#include <enzyme/enzyme.h>
#include <stdio.h>
double cube(double x) { return x * x * x; }
int main(void) { printf("%g", __enzyme_autodiff(cube, 2.0)); }
"""
SINE = """
func.func @f(%x: f64) -> f64 {
  %y = math.sin %x : f64
  return %y : f64
}
"""


def attempt(folder, *command, **variables):
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    return subprocess.run(
        command, cwd=folder, env=environment | variables, capture_output=True, text=True
    )


def run(folder, *command, **variables):
    result = attempt(folder, *command, **variables)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout.strip()


@pytest.fixture(scope="module")
def archive(tmp_path_factory):
    return wheel.pack_wheel(BUILD, tmp_path_factory.mktemp("dist"))


@pytest.fixture(scope="module")
def programs(archive, tmp_path_factory):
    """The `bin` of an environment that has the wheel, and borrows the frameworks."""
    folder = tmp_path_factory.mktemp("new environment")
    run(folder, sys.executable, "-m", "venv", "--without-pip", folder)
    python = folder / "bin/python"
    (environments.site_packages(python) / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    run(folder, python, "-m", "pip", "install", "--no-index", "--no-compile", archive)
    return folder / "bin"


def test_contents(archive):
    assert re.fullmatch(rf"enzyme_mlir-{em.__version__}-cp311-abi3-linux_\w+\.whl", archive.name)
    sources = [*(ROOT / "python/enzyme_mlir").rglob("*"), *(ROOT / "include/enzyme").rglob("*")]
    files = [file for file in sources if file.is_file() and file.suffix != ".pyc"]
    expected = {str(file.relative_to(ROOT)).removeprefix("python/enzyme_mlir/") for file in files}
    expected |= {"_core.abi3.so", "_version.py", "bin/enzyme-mlir-opt", "lib/EnzymeMLIRPlugin.so"}
    optional = ("bin/enzyme-mlir-lower-fir", "include/enzyme.mod")
    expected |= {name for name in optional if (BUILD / name).exists()}
    with zipfile.ZipFile(archive) as contents:
        names = {name for name in contents.namelist() if ".dist-info/" not in name}
        metadata = contents.read(f"enzyme_mlir-{em.__version__}.dist-info/METADATA").decode()
        plugin = contents.read("enzyme_mlir/lib/EnzymeMLIRPlugin.so")
    assert names == {f"enzyme_mlir/{name}" for name in expected}
    extras = re.findall(r"^Requires-Dist: (\w+).*; extra == \"\1\"", metadata, re.MULTILINE)
    assert sorted(extras) == ["jax", "mindspore", "tensorflow", "torch"]
    assert os.fsencode(BUILD / "lib") not in plugin


def test_plugin_and_tool(programs, tmp_path):
    plugin, include = (
        run(tmp_path, programs / "python", "-m", "enzyme_mlir", flag)
        for flag in ("--plugin-path", "--include-path")
    )
    assert all(Path(path).is_relative_to(programs.parent) for path in (plugin, include))
    (tmp_path / "cube.c").write_text(PROGRAM)
    run(tmp_path, LLVM / "bin/clang", "-O2", f"-I{include}", f"-fpass-plugin={plugin}", "cube.c")
    assert run(tmp_path, "./a.out") == "12"

    (tmp_path / "f.mlir").write_text(SINE)
    request = ["--autodiff-grad=func=f wrt=0 name=df", "--autodiff-pipeline"]
    assert "math.cos" in run(tmp_path, programs / "enzyme-mlir-opt", "f.mlir", *request)


def test_example(programs, tmp_path):
    folder = shutil.copytree(ROOT / "examples/pytorch", tmp_path / "example")
    output = run(folder, programs / "python", "train.py")
    first, last = re.search(r"the loss fell from (\S+) to (\S+);", output).groups()
    assert float(last) < float(first) / 100
    assert (folder / "training.png").read_bytes().startswith(b"\x89PNG")


@pytest.fixture(scope="module")
def unpacked(tmp_path_factory):
    folder = tmp_path_factory.mktemp("sdist")
    with tarfile.open(wheel.pack("sdist", folder)) as contents:
        contents.extractall(folder)
    return folder / f"enzyme_mlir-{em.__version__}"


def pip_wheel(*settings):
    python = environments.require_wheel_builder()
    flags = ["--no-build-isolation", "--no-deps", "--no-index", "--no-cache-dir"]
    return [
        python,
        "-m",
        "pip",
        "wheel",
        *flags,
        *(f"--config-settings={s}" for s in settings),
        ".",
    ]


def test_sdist_builds_with_clang(unpacked, tmp_path):
    """Building it all would be a second build, so this builds the extension and plans the rest."""
    only = ["build.targets=EnzymeMLIRPython", "install.components=none"]
    run(unpacked, *pip_wheel(f"build-dir={tmp_path}", *only), CC="gcc", CXX="g++")
    # ninja's dry run fails if a source is missing, but would stop at CMake's check of the globs.
    shutil.copy(tmp_path / "build.ninja", tmp_path / "plan.ninja")
    plan = run(tmp_path, "ninja", "-f", "plan.ninja", "-n", "-v", "EnzymeMLIRWheel")
    compiles = [line for line in plan.splitlines() if re.search(r" -c \S+\.cpp$", line)]
    assert len(compiles) > 100
    assert all(f"] {LLVM}/bin/clang++ " in line and "-Werror" not in line for line in compiles)
    assert "-o lib/EnzymeMLIRPlugin.so" in plan and "-o bin/enzyme-mlir-opt" in plan


def test_sdist_says_what_to_install(unpacked, tmp_path):
    for part in ("bin/clang++", "bin/llvm-link", "lib/clang", "lib/cmake/llvm", "include"):
        (tmp_path / part).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / part).symlink_to(LLVM / part)
    result = attempt(unpacked, *pip_wheel(), LLVM_PREFIX=str(tmp_path))
    assert result.returncode != 0
    assert "sudo apt-get install lld-22 libmlir-22-dev mlir-22-tools\n" in result.stderr
    assert f"{tmp_path}/bin/mlir-tblgen" in result.stderr
    assert "Then set LLVM_PREFIX=/usr/lib/llvm-22." in result.stderr
