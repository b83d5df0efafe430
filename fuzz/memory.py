"""The oracle's memory, which refuses every access that C leaves undefined."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

from .datatypes import Array, Record, Scalar, Type, is_real
from .dual import Dual, UnfitError

# A `Dual`, an int, a `Location` or None, a function's name, or the `Bytes` of an aggregate.
Value = Any
AGGREGATES = Array | Record


@dataclass(eq=False, slots=True)
class Cell:
    """A stored scalar or pointer. Each of its bytes refers to it."""

    type: Type | None
    value: Value = None


Bytes = list[Cell]
UNSET, ZERO = Cell(None), Cell(None)


@dataclass(eq=False, slots=True)
class Loan:
    """The bytes of an object that were accessed during a call with a `restrict` pointer to it."""

    through: set[int] = field(default_factory=set)
    otherwise: set[int] = field(default_factory=set)
    written: set[int] = field(default_factory=set)


@dataclass(eq=False, slots=True)
class Object:
    content: Bytes
    heap: bool = False
    writable: bool = True
    alive: bool = True
    loans: tuple[Loan, ...] = ()


@dataclass(slots=True)
class Location:
    object: Object
    offset: int = 0
    # Those of the `restrict` pointers that this one is based on.
    loans: tuple[Loan, ...] = field(default=(), compare=False)

    def plus(self, size: int) -> Location:
        return Location(self.object, self.offset + size, self.loans)

    def restricted(self) -> Location:
        loan = Loan()
        self.object.loans += (loan,)
        return Location(self.object, self.offset, (*self.loans, loan))

    def end_restriction(self) -> None:
        self.object.loans = tuple(each for each in self.object.loans if each is not self.loans[-1])

    def access(self, size: int, writes: bool) -> None:
        if not self.object.alive:
            raise UnfitError("a dangling pointer")
        if not 0 <= self.offset <= self.offset + size <= len(self.object.content):
            raise UnfitError("out of bounds")
        for loan in self.object.loans:
            touched = range(self.offset, self.offset + size)
            (loan.through if self.loans.count(loan) else loan.otherwise).update(touched)
            loan.written.update(touched if writes else ())
            if loan.written & loan.through & loan.otherwise:
                raise UnfitError("an access that `restrict` rules out")

    def read(self, size: int) -> Bytes:
        self.access(size, writes=False)
        return self.object.content[self.offset : self.offset + size]

    def write(self, content: Bytes) -> None:
        self.access(len(content), writes=True)
        if not self.object.writable:
            raise UnfitError("a store to a constant")
        self.object.content[self.offset : self.offset + len(content)] = content

    def load(self, type: Type) -> Value:
        content = self.read(type.size)
        if isinstance(type, AGGREGATES):
            return content
        cell = content[0]
        if content.count(cell) < type.size:
            raise UnfitError("a torn value")
        if cell is ZERO:
            return Dual(0) if is_real(type) else 0 if isinstance(type, Scalar) else None
        if cell.type is not type and cell.type != type:
            raise UnfitError("an unset value, or one of another type")
        return usable(cell.value)

    def store(self, type: Type, value: Value) -> None:
        self.write(encode(type, value))


def usable(value: Value) -> Value:
    if isinstance(value, Location):
        value.read(0)
    return value


def encode(type: Type, value: Value) -> Bytes:
    return list(value) if isinstance(type, AGGREGATES) else [Cell(type, value)] * type.size


def fresh(size: int, fill: Cell = UNSET, heap: bool = False) -> Location:
    return Location(Object([fill] * size, heap))


def release(location: Location) -> None:
    if usable(location).offset or not location.object.heap:
        raise UnfitError("a free of what was not allocated")
    location.object.alive = False
