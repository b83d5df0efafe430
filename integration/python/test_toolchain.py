# RUN: %pytest %s
"""Machines whose LLVM is missing, incomplete or elsewhere, and `python -m enzyme_mlir`."""

import os
import platform
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import enzyme_mlir as em

ROOT = Path(__file__).parents[2]
PACKAGE = Path(em.__file__).parent
LLVM = Path(os.environ["LLVM_PREFIX"])
MLIR = next(LLVM.glob("lib*/libMLIR.so.22.*"))
# No loader's path has a library of this name.
OTHER_MLIR = MLIR.name[:-1] + "9"
CUBE = "double cube(double x) { return x * x * x; }"
GRADIENT = f"import enzyme_mlir as em; print(em.load(em.Code({CUBE!r}), 'cube(in x)').grad(2.0))"
TOOL = "from enzyme_mlir.__main__ import run_tool; run_tool()"


def python(*arguments, **variables):
    environment = os.environ | {name: str(value) for name, value in variables.items()}
    command = [sys.executable, *arguments]
    return subprocess.run(command, env=environment, capture_output=True, text=True)


def packages_named(message):
    return re.search(r"\n  sudo apt-get install (.*)\n.*apt\.llvm\.org", str(message))[1]


@pytest.fixture
def prefix(tmp_path, monkeypatch):
    """An LLVM in another folder, whose parts a test may take away."""
    folder = tmp_path / "llvm 22"
    for part in ("bin/clang", "bin/ld.lld", "lib/clang", MLIR.relative_to(LLVM)):
        (folder / part).parent.mkdir(parents=True, exist_ok=True)
        (folder / part).symlink_to(LLVM / part)
    monkeypatch.setenv("LLVM_PREFIX", str(folder))
    return folder


def package_with(folder, old, new):
    """A copy of the package whose plugin and tool ask the loader for another name."""
    copy = folder / "site/enzyme_mlir"
    shutil.copytree(PACKAGE, copy, ignore=shutil.ignore_patterns("bin", "lib"))
    for name in ("lib/EnzymeMLIRPlugin.so", "bin/enzyme-mlir-opt"):
        (copy / name).parent.mkdir()
        (copy / name).write_bytes((PACKAGE / name).read_bytes().replace(old.encode(), new.encode()))
        (copy / name).chmod(0o755)
    return copy.parent


def test_command_line_needs_no_llvm(tmp_path):
    def ask(flag):
        result = python("-m", "enzyme_mlir", flag, LLVM_PREFIX=tmp_path, ENZYME_MLIR_CACHE=tmp_path)
        assert result.returncode == 0, result.stderr
        return result.stdout.strip()

    assert Path(ask("--plugin-path")).samefile(PACKAGE / "lib/EnzymeMLIRPlugin.so")
    assert Path(ask("--tool-path")).samefile(PACKAGE / "bin/enzyme-mlir-opt")
    assert Path(ask("--include-path"), "enzyme/enzyme.h").exists()
    assert ask("--cache-path") == str(tmp_path)
    assert ask("--version") == em.__version__
    assert f"(EnzymeMLIR VERSION {em.__version__} " in (ROOT / "CMakeLists.txt").read_text()
    for name in ("a" * 64 + ".so", "b" * 64 + ".entry", "notes.txt"):
        (tmp_path / name).touch()
    ask("--clear-cache")
    assert os.listdir(tmp_path) == ["notes.txt"]


@pytest.mark.parametrize(
    ("parts", "packages"),
    [
        (["bin/clang", "bin/ld.lld", MLIR.relative_to(LLVM)], "clang-22 lld-22 libmlir-22"),
        (["lib/clang"], "clang-22"),
        (["bin/ld.lld"], "lld-22"),
    ],
)
def test_missing_programs(prefix, parts, packages):
    for part in parts:
        (prefix / part).unlink()
    with pytest.raises(em.ToolchainError, match=re.escape(str(prefix))) as error:
        em.load(em.Code(CUBE), "cube(in x)")
    assert packages_named(error.value) == packages
    assert "Then set LLVM_PREFIX=/usr/lib/llvm-22." in str(error.value)


def test_missing_headers(prefix, tmp_path, monkeypatch):
    def load_with(flags, header):
        (prefix / "bin/clang").unlink()
        (prefix / "bin/clang").write_text(f'#!/bin/sh\nexec "{LLVM}/bin/clang" {flags} "$@"\n')
        (prefix / "bin/clang").chmod(0o755)
        with pytest.raises(em.Error) as error:
            em.load(em.Code(f"#include <{header}>\n{CUBE}"), "cube(in x)")
        return error.value

    # A later GCC, without its C++ part.
    gcc = tmp_path / f"gcc/lib/gcc/{platform.machine()}-linux-gnu/99"
    gcc.mkdir(parents=True)
    for name in ("crtbegin.o", "libgcc.a"):
        (gcc / name).touch()
    monkeypatch.delenv("CPATH", raising=False)
    assert packages_named(load_with(f'--gcc-install-dir="{gcc}"', "math.h")) == "libstdc++-99-dev"
    assert packages_named(load_with("-nostdlibinc", "math.h")) == "libc6-dev"
    assert packages_named(load_with("-nobuiltininc", "omp.h")) == "libomp-22-dev"
    assert isinstance(load_with("", "vector"), em.CompileError)


def test_mlir_is_taken_from_the_prefix(prefix, tmp_path):
    site = package_with(tmp_path, MLIR.name, OTHER_MLIR)
    library = prefix / MLIR.relative_to(LLVM)
    library.unlink()
    for program in (GRADIENT, TOOL):
        result = python("-c", program, "--version", PYTHONPATH=site)
        assert result.returncode == 1
        assert packages_named(result.stderr) == "libmlir-22"

    library.with_name(OTHER_MLIR).symlink_to(MLIR)
    assert python("-c", GRADIENT, PYTHONPATH=site).stdout == "12.0\n"
    assert "autodiff" in python("-c", TOOL, "--show-dialects", PYTHONPATH=site).stdout


def test_plugin_of_another_llvm(tmp_path):
    site = package_with(tmp_path, "_ZN4mlir11MLIRContext", "_ZN4mlir11MLIRKontext")
    errors = python("-c", GRADIENT, PYTHONPATH=site).stderr
    assert re.search(r"ToolchainError: .* undefined symbol.*\n.*again from source", errors)
