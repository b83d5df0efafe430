"""Keeps compiled files on disk, for any number of processes.

A file is stored under the hash of its bytes. An entry names such files, and the state of each file
that they were made from. Both appear by a rename, and both are verified before use, so no reader
needs a lock, and whatever is damaged or deleted is made again.
"""

import atexit
import contextlib
import fcntl
import functools
import hashlib
import json
import os
import re
import shutil
import tempfile
import time
import warnings
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

MOST_BYTES = 2**30
OWN_NAME = re.compile(r"[0-9a-f]{64}\.\w+")


@dataclass
class Product:
    files: list[Path]
    facts: dict[str, Any] = field(default_factory=dict)
    """Anything that JSON can hold."""
    dependencies: set[Path] = field(default_factory=set)
    """The files that were read, and the missing ones that would have been."""
    origin: str = ""
    """The cache's hash of the key and the dependencies. Unlike the files, a rebuild keeps it."""


def hash_of(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def hash_of_value(value: object) -> str:
    return hash_of(json.dumps(value, default=str).encode())


def hash_of_file(path: Path) -> str | None:
    try:
        return hash_of(path.read_bytes())
    except OSError:
        return None


def location() -> Path:
    if chosen := os.environ.get("ENZYME_MLIR_CACHE"):
        return Path(chosen).absolute()
    home = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
    return Path(home, "enzyme-mlir", "python").absolute()


@functools.cache
def stand_in(wanted: Path) -> Path:
    message = f"cannot write to {wanted}, so nothing is kept; set ENZYME_MLIR_CACHE to a folder"
    warnings.warn(message, stacklevel=1)
    folder, owner = Path(tempfile.mkdtemp(prefix="enzyme-mlir-")), os.getpid()

    @atexit.register
    def remove() -> None:
        if os.getpid() == owner:
            shutil.rmtree(folder, ignore_errors=True)

    return folder


def writable_folder() -> Path:
    wanted = location()
    with contextlib.suppress(OSError):
        wanted.mkdir(mode=0o700, parents=True, exist_ok=True)
    return wanted if wanted.is_dir() and os.access(wanted, os.W_OK) else stand_in(wanted)


def write(path: Path, data: bytes) -> None:
    handle, partial = tempfile.mkstemp(dir=path.parent, prefix=path.stem + ".")
    try:
        with open(handle, "wb") as file:
            file.write(data)
        os.chmod(partial, 0o644)
        os.replace(partial, path)
    except BaseException:
        Path(partial).unlink(missing_ok=True)
        raise


def store(data: bytes, suffix: str) -> Path:
    path = writable_folder() / (hash_of(data) + suffix)
    if hash_of_file(path) != path.stem:
        write(path, data)
    return path


def read_entry(path: Path) -> Product | None:
    try:
        checksum, _, text = path.read_bytes().partition(b"\n")
    except OSError:
        return None
    if checksum != hash_of(path.stem.encode() + text).encode():
        return None
    names, facts, states = json.loads(text)
    files = [path.parent / name for name in names]
    expected = {file: file.stem for file in files} | {Path(p): s for p, s in states.items()}
    if any(hash_of_file(file) != state for file, state in expected.items()):
        return None
    for file in (path, *files):
        with contextlib.suppress(OSError):
            os.utime(file)
    return Product(files, facts, set(map(Path, states)), hash_of_value([path.stem, states]))


def write_entry(path: Path, product: Product, start: int) -> None:
    states = {str(file): hash_of_file(file) for file in sorted(product.dependencies)}
    product.origin = hash_of_value([path.stem, product.files])
    # The compiler may have read an older state of a file that has changed since it started.
    with contextlib.suppress(FileNotFoundError):
        if all(not state or os.stat(file).st_ctime_ns < start for file, state in states.items()):
            text = json.dumps([[f.name for f in product.files], product.facts, states]).encode()
            write(path, hash_of(path.stem.encode() + text).encode() + b"\n" + text)
            product.origin = hash_of_value([path.stem, states])


@contextlib.contextmanager
def locked(path: Path) -> Iterator[None]:
    """Only spares others the same work, so it need not succeed."""
    with contextlib.ExitStack() as stack:
        with contextlib.suppress(OSError):
            file = stack.enter_context(path.open("a"))
            stack.callback(path.unlink, missing_ok=True)
            fcntl.flock(file, fcntl.LOCK_EX)
            # Closing alone would leave it locked for a child that was forked meanwhile.
            stack.callback(fcntl.flock, file, fcntl.LOCK_UN)
        yield


def fetch(key: object, make: Callable[[Path], Product]) -> Product:
    """What `make` builds in the empty folder that it is given, or has built for this key."""
    name = hash_of_value(key) + ".entry"
    if product := read_entry(location() / name):
        return product
    path = writable_folder() / name
    with locked(path.with_suffix(".lock")):
        if product := read_entry(path):
            return product
        start = time.time_ns()
        with tempfile.TemporaryDirectory(prefix="enzyme-mlir-") as folder:
            product = make(Path(folder))
            product.files = [store(file.read_bytes(), file.suffix) for file in product.files]
        write_entry(path, product, start)
    shrink(path.parent, MOST_BYTES)
    return product


def shrink(folder: Path, most_bytes: int) -> None:
    """Deletes what was used least recently. Files of others in the folder are left alone."""
    files = []
    for file in folder.glob("*"):
        with contextlib.suppress(OSError):
            if OWN_NAME.fullmatch(file.name):
                files.append((file.stat().st_mtime, file.stat().st_size, file))
    total = 0
    for _, size, file in sorted(files, reverse=True):
        total += size
        if total > most_bytes:
            with contextlib.suppress(OSError):
                file.unlink()
