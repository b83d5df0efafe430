"""Finds or installs the Rust that tests, benchmarks and linters use."""

import os
import re
import shutil
from pathlib import Path

from . import conda
from .shell import BUILD, ROOT, capture, say, succeeds

VERSION = "1.95.0"
OLDEST = (1, 88)
# lld cannot read the IR of a newer one.
NEWEST_LLVM = 22
CRATE = ROOT / "rust"


def flaw_of(rustc: Path) -> str | None:
    """Why `rustc` will not do, if it will not."""
    text = capture(rustc, "-vV").stdout
    found = re.search(r"release: (\d+)\.(\d+).*LLVM version: (\d+)", text, re.DOTALL)
    if not found:
        return "it does not run"
    major, minor, llvm = map(int, found.groups())
    if llvm > NEWEST_LLVM:
        return f"its LLVM {llvm} is newer than our {NEWEST_LLVM}, whose lld cannot read its IR"
    if (major, minor) < OLDEST:
        return f"it is older than {OLDEST[0]}.{OLDEST[1]}"
    return None if rustc.with_name("cargo").exists() else "it has no cargo"


def users_rustc() -> Path | None:
    path = os.pathsep.join([os.environ["PATH"], str(Path.home() / ".cargo" / "bin")])
    program = shutil.which("rustc", path=path)
    if not program:
        return None
    # rustup's stand-in needs an environment that tests lack.
    real = Path(capture(program, "--print", "sysroot").stdout.strip()) / "bin" / "rustc"
    return real if real.is_absolute() and real.exists() else Path(program)


def installed_rust() -> Path | None:
    """The folder of the user's rustc and cargo if they will do, or else of the pinned ones."""
    rustc = users_rustc()
    return rustc.parent if rustc and not flaw_of(rustc) else conda.installed("rust", VERSION)


def require_rust() -> None:
    """Puts Rust on PATH. Without micromamba or a suitable one, what needs it is skipped."""
    if not installed_rust():
        if rustc := users_rustc():
            say(f"cannot use {rustc}: {flaw_of(rustc)}")
        conda.install("rust", VERSION)
    if folder := installed_rust():
        os.environ["PATH"] = os.pathsep.join([str(folder), os.environ["PATH"]])
    else:
        say(f"Rust is skipped; install micromamba, or put Rust {VERSION} on PATH")


def find_tool(name: str) -> Path | None:
    folder = installed_rust()
    if folder and (folder / name).exists():
        return folder / name
    say(f"there is no {name}, so Rust files are left alone")
    return None


def rustfmt(files: list[Path], *options: str) -> bool:
    program = find_tool("rustfmt")
    settings = ["--edition=2021", f"--config-path={CRATE}"]
    return not program or succeeds(program, *settings, *options, *files)


def clippy() -> bool:
    program = find_tool("cargo-clippy")
    if not program:
        return True
    options = ["--quiet", "--offline", f"--manifest-path={CRATE / 'Cargo.toml'}"]
    environment = {
        "PATH": os.pathsep.join([str(program.parent), os.environ["PATH"]]),
        "CARGO_TARGET_DIR": str(BUILD / "clippy"),
    }
    return succeeds(program, "clippy", *options, "--", "-Dwarnings", env=environment)
