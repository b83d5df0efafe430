"""The checkout's folders, and running other programs."""

import os
import shlex
import subprocess
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
BUILD = ROOT / "build"
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "enzyme-mlir"
JOBS = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


class DevError(Exception):
    """A failure that is reported as one line, with no traceback."""


def say(message: str) -> None:
    print(f"dev: {message}")


def succeeds(*command: str | Path, env: dict[str, str] | None = None) -> bool:
    """Runs `command` in the checkout, with `env` added to the environment."""
    try:
        process = subprocess.run(command, cwd=ROOT, env={**os.environ, **(env or {})}, check=False)
    except OSError as error:
        raise DevError(f"cannot run {command[0]}: {error.strerror}") from error
    return process.returncode == 0


def run(*command: str | Path, env: dict[str, str] | None = None) -> None:
    if not succeeds(*command, env=env):
        raise DevError(f"this command failed: {shlex.join(map(str, command))}")


def capture(
    *command: str | Path, cwd: Path = ROOT, stdin: str | None = None
) -> subprocess.CompletedProcess[str]:
    return subprocess.run(
        command, cwd=cwd, input=stdin, capture_output=True, text=True, check=False
    )


def output_of(folder: Path, *command: str | Path) -> str:
    """Runs `command` in `folder`. If it fails, the error has its messages."""
    result = capture(*command, cwd=folder)
    if result.returncode != 0:
        raise DevError(f"{shlex.join(map(str, command))} failed:\n{result.stderr}")
    return result.stdout


def relative_to_root(path: Path) -> Path:
    """Checks a path from the command line."""
    resolved = path.resolve()
    if not resolved.exists():
        raise DevError(f"{path} does not exist")
    if not resolved.is_relative_to(ROOT):
        raise DevError(f"{path} is outside {ROOT}")
    return resolved.relative_to(ROOT)
