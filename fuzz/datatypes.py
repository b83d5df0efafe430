"""The types of random programs, laid out as on x86-64."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property


@dataclass(frozen=True)
class Scalar:
    name: str
    size: int
    real: bool = False


@dataclass(frozen=True)
class Pointer:
    """Is meant to lead to `span` initialized elements, so it is not followed if that is 0."""

    target: Type
    span: int
    const: bool = False
    size = 8


@dataclass(frozen=True)
class Opaque:
    """A pointer to a record that is named, so that a record can refer to itself."""

    record: str
    size = 8


@dataclass(frozen=True)
class Signature:
    """A pointer to a function."""

    result: Type
    parameters: tuple[Type, ...]
    size = 8


@dataclass(frozen=True)
class Array:
    element: Type
    length: int

    @property
    def size(self) -> int:
        return self.element.size * self.length


@dataclass(frozen=True)
class Vector(Array):
    """An array that is a value, whose lanes have no address. Only MLIR programs have them."""


@dataclass(frozen=True)
class Record:
    """A struct or a union. A tagged struct has an integer and the union that it describes."""

    name: str
    members: tuple[Type, ...]
    union: bool = False
    tagged: bool = False

    @cached_property
    def offsets(self) -> tuple[int, ...]:
        offsets, end = [], 0
        for member in self.members:
            offsets.append(0 if self.union else round_up(end, alignment(member)))
            end = offsets[-1] + member.size
        return tuple(offsets)

    @cached_property
    def size(self) -> int:
        end = max(at + member.size for at, member in zip(self.offsets, self.members, strict=True))
        return round_up(end, alignment(self))


Type = Scalar | Pointer | Opaque | Signature | Array | Record

DOUBLE = Scalar("double", 8, real=True)
FLOAT = Scalar("float", 4, real=True)
LONG = Scalar("long", 8)
INT = Scalar("int", 4)
CHAR = Scalar("char", 1)
VOID = Scalar("void", 0)

SPAN = 4
ROW = Pointer(DOUBLE, SPAN)
CONST_ROW = Pointer(DOUBLE, SPAN, const=True)
CALLBACK = Signature(DOUBLE, (INT, ROW, DOUBLE))


def round_up(size: int, unit: int) -> int:
    return -(-size // unit) * unit


def alignment(type: Type) -> int:
    if isinstance(type, Record):
        return max(map(alignment, type.members))
    return alignment(type.element) if isinstance(type, Array) else type.size


def is_real(type: Type) -> bool:
    return isinstance(type, Scalar) and type.real


def is_integer(type: Type) -> bool:
    return isinstance(type, Scalar) and not type.real


def parts(type: Type) -> Iterator[Type]:
    """All that `type` is made of or points to, and then `type` itself."""
    match type:
        case Pointer(inner) | Array(inner):
            yield from parts(inner)
        case Record():
            for member in type.members:
                yield from parts(member)
    yield type


def has_pointers(type: Type) -> bool:
    return any(isinstance(part, Pointer | Signature) for part in parts(type))
