"""Reads and writes ADBench's files: numbers separated by white space."""

import math
from collections.abc import Iterable, Sequence
from operator import mul
from pathlib import Path

Vector = list[float]

# The programs index with `int`.
LARGEST_SIZE = 10**8


class InputError(Exception):
    """A file or a name that cannot be used."""


class Reader:
    """Hands out the numbers of a text in order. Its errors name the line and the field."""

    def __init__(self, source: str, text: str) -> None:
        self.source = source
        self._words = (
            (number, word)
            for number, line in enumerate(text.splitlines(), 1)
            for word in line.split()
        )
        self._line = 1

    def error(self, message: str) -> InputError:
        return InputError(f"{self.source}:{self._line}: {message}")

    def real(self, field: str) -> float:
        self._line, word = next(self._words, (self._line, ""))
        if not word:
            raise self.error(f"the file ends early, in {field}")
        try:
            value = float(word)
        except ValueError:
            value = math.nan
        if not math.isfinite(value) or "_" in word:
            raise self.error(f"expected a finite number for {field}, but found {word[:20]!r}")
        return value

    def integer(self, field: str, least: int = 1) -> int:
        value = self.real(field)
        if not value.is_integer() or not least <= value <= LARGEST_SIZE:
            raise self.error(
                f"{field} must be an integer from {least} to {LARGEST_SIZE}, but is {value:g}"
            )
        return int(value)

    def vector(self, size: int, field: str) -> Vector:
        return [self.real(field) for _ in range(size)]

    def matrix(self, rows: int, columns: int, field: str) -> list[Vector]:
        return [self.vector(columns, field) for _ in range(rows)]

    def finish(self) -> None:
        self._line, word = next(self._words, (self._line, ""))
        if word:
            raise self.error(f"expected the end of the file, but found {word[:20]!r}")


def read_text(path: Path) -> str:
    try:
        data = path.read_bytes()
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from error
    if b"\0" in data[:4]:
        raise InputError(f"{path} is UTF-16 or UTF-32 text; save it as UTF-8")
    return data.decode("utf-8-sig", errors="replace")


def format_rows(rows: Iterable[Sequence[float]]) -> str:
    return "".join(" ".join(map(repr, row)) + "\n" for row in rows)


def dot(a: Iterable[float], b: Iterable[float]) -> float:
    return math.fsum(map(mul, a, b))


def flatten(rows: Iterable[Iterable[float]]) -> Vector:
    return [value for row in rows for value in row]
