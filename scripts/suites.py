"""Runs the lit suites and sums up their results."""

import json
import sys
from collections import Counter
from pathlib import Path

from . import build, environments, julia, libomp, rust, sources, toolchain
from .shell import BUILD, JOBS, DevError, relative_to_root, say, succeeds

SUITES = ("test", "integration")
PYTHON_TESTS = BUILD / "integration/python"


def lit_path(path: Path) -> Path:
    """lit finds a suite's configuration through the build folder."""
    relative = relative_to_root(path)
    if not any(relative.is_relative_to(suite) for suite in SUITES):
        raise DevError(f"{path} is in neither test/ nor integration/")
    return BUILD / relative


def python_parameters(everything: bool) -> list[str]:
    if everything:
        build.require_python_package()
        environments.require_wheel_builder()
        return [f"--param=python={environments.require_frameworks()}"]
    if build.has_python_package():
        return [f"--param=python={environments.require_numpy()}"]
    say(f"the Python tests are skipped: {build.NO_PYTHON}")
    return []


def run_tests(paths: list[Path], everything: bool) -> None:
    """Only with `everything` do the tests run that need Rust, Julia or Python's frameworks."""
    selection = [lit_path(path) for path in paths] or [BUILD / suite for suite in SUITES]
    toolchain.require_test_libraries()
    libomp.require()
    if everything:
        julia.require_julia()
        rust.require_rust()
    build.build()
    results = BUILD / "test-results.json"
    results.unlink(missing_ok=True)
    lit = toolchain.cmake_setting("ENZYME_MLIR_LIT") or toolchain.llvm_tool("lit")
    progress = [] if sys.stdout.isatty() else ["--no-progress-bar"]
    parameters = ["--param=all=1"] if everything else []
    if any(path.is_relative_to(PYTHON_TESTS) or path == PYTHON_TESTS.parent for path in selection):
        parameters += python_parameters(everything)
    if minpack := sources.require_source("minpack"):
        parameters.append(f"--param=minpack={minpack}")
    ok = succeeds(lit, "-sv", *progress, *parameters, f"-j{JOBS}", "-o", results, *selection)
    if not results.exists():
        raise DevError("lit ran no test")

    codes = Counter(test["code"] for test in json.loads(results.read_text())["tests"])
    passed = codes["PASS"]
    skipped = codes["UNSUPPORTED"] + codes["XFAIL"]
    failed = sum(codes.values()) - passed - skipped
    print(f"{passed} passed, {failed} failed" + (f", {skipped} skipped" if skipped else ""))
    if not ok:
        sys.exit(1)
