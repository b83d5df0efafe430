"""Formats the sources and runs the linters."""

from collections.abc import Callable
from pathlib import Path

from . import docs, environments, rust, tidy, toolchain
from .shell import ROOT, DevError, relative_to_root, run, say, succeeds

SOURCE_FOLDERS = (
    "benchmarks",
    "examples",
    "fuzz",
    "include",
    "integration",
    "julia",
    "lib",
    "python",
    "runtime",
    "rust",
    "scripts",
    "test",
    "tools",
)
C_FAMILY = (".c", ".cpp", ".cu", ".h")
PYTHON = (".py", ".pyi")
FOLDERS_WITH_FRAMEWORKS = ("benchmarks", "examples", "python")


def find_sources(paths: list[Path], *suffixes: str) -> list[Path]:
    """The files in or under `paths`, or in the whole project, relative to its root."""
    tops = [ROOT / relative_to_root(path) for path in paths if path.resolve() != ROOT]
    if not paths or len(tops) < len(paths):
        tops = [ROOT / folder for folder in SOURCE_FOLDERS]
    files = {file for top in tops for file in (top, *top.rglob("*")) if file.suffix in suffixes}
    # Cargo builds in `target`.
    names = (file.relative_to(ROOT) for file in files)
    return sorted(name for name in names if "target" not in name.parts)


def clang_format(files: list[Path]) -> bool:
    toolchain.require_clang_linters()
    return succeeds(toolchain.llvm_tool("clang-format"), "--dry-run", "--Werror", *files)


def ruff(files: list[Path]) -> bool:
    program = environments.require_linters() / "ruff"
    formatted = succeeds(program, "format", "--quiet", "--diff", *files)
    return succeeds(program, "check", "--quiet", *files) and formatted


def mypy(files: list[Path]) -> bool:
    programs = environments.require_linters()
    needs_frameworks = any(file.parts[0] in FOLDERS_WITH_FRAMEWORKS for file in files)
    python = environments.require_frameworks() if needs_frameworks else programs / "python"
    # Reading the frameworks is slow, so all checkouts share what mypy has learnt of them.
    settings = [f"--python-executable={python}", f"--cache-dir={python.parent.parent / 'mypy'}"]
    with environments.locked("mypy"):
        return succeeds(programs / "mypy", "--no-error-summary", *settings, *files)


def is_typed(file: Path) -> bool:
    """lit injects the names that its configuration uses, and pytest the arguments of tests."""
    return not file.name.endswith(".cfg.py") and not file.is_relative_to("integration/python")


def lint(paths: list[Path]) -> None:
    python = find_sources(paths, *PYTHON)
    rust_files = find_sources(paths, ".rs")
    checks: list[tuple[str, Callable[[list[Path]], bool], list[Path]]] = [
        ("clang-format", clang_format, find_sources(paths, *C_FAMILY)),
        ("ruff", ruff, python),
        ("mypy", mypy, list(filter(is_typed, python))),
        ("rustfmt", lambda files: rust.rustfmt(files, "--check"), rust_files),
        ("clippy", lambda _: rust.clippy(), [f for f in rust_files if f.is_relative_to("rust")]),
        ("generated docs", lambda _: docs.check(), [] if paths else list(docs.PAGES)),
        ("clang-tidy", tidy.check, find_sources(paths, ".cpp")),
    ]
    if not any(files for _, _, files in checks):
        raise DevError("there is no C, C++, Python or Rust file to lint there")
    failed = []
    for name, check, files in checks:
        if files:
            say(f"{name}: {len(files)} files")
            if not check(files):
                failed.append(name)
    if failed:
        raise DevError(f"lint failed: {', '.join(failed)}")
    say("lint passed")


def reformat(paths: list[Path]) -> None:
    if files := find_sources(paths, *C_FAMILY):
        toolchain.require_clang_linters()
        run(toolchain.llvm_tool("clang-format"), "-i", *files)
    if (files := find_sources(paths, ".rs")) and not rust.rustfmt(files):
        raise DevError("rustfmt failed")
    if files := find_sources(paths, *PYTHON):
        program = environments.require_linters() / "ruff"
        run(program, "check", "--quiet", "--select=I", "--fix", *files)
        run(program, "format", "--quiet", *files)
