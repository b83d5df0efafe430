"""Draws expressions of a given type over the variables in scope."""

import random
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import TypeVar

from . import tree as t
from .datatypes import (
    DOUBLE,
    FLOAT,
    INT,
    Array,
    Opaque,
    Pointer,
    Record,
    Scalar,
    Signature,
    Type,
    is_integer,
    is_real,
)

T = TypeVar("T")
Accept = Callable[[Type], bool]


@dataclass(frozen=True)
class Place:
    """A path from a variable. Its indices are drawn when it is built."""

    type: Type
    build: Callable[[], t.Expr]
    writable: bool = True


@dataclass(frozen=True)
class Run:
    """Adjacent elements, at least `length` of them."""

    base: Place
    element: Type
    length: int
    writable: bool

    def at(self, index: t.Expr) -> t.Element:
        return t.Element(self.element, self.base.build(), index)


@dataclass
class Scope:
    # For each variable, all that it leads to.
    places: list[list[Place]] = field(default_factory=list)
    runs: list[Run] = field(default_factory=list)
    # Loop counters, each with a number that it stays below.
    counters: list[tuple[t.Var, int]] = field(default_factory=list)
    # Growing blocks, each with the variable that holds its length.
    buffers: list[tuple[t.Var, t.Var]] = field(default_factory=list)

    def nested(self) -> "Scope":
        return Scope([*self.places], [*self.runs], [*self.counters], [*self.buffers])


def tag_and_union(record: Record) -> tuple[int, int]:
    return (0, 1) if is_integer(record.members[0]) else (1, 0)


class Expressions:
    def __init__(self, rng: random.Random, callbacks: Sequence[str]) -> None:
        self.rng = rng
        self.callbacks = callbacks
        self.scope = Scope()
        # With many constants, much is inactive, or active on some paths only.
        self.constant_share = self.pick(0.1, 0.1, 0.3, 0.6)

    def chance(self, probability: float) -> bool:
        return self.rng.random() < probability

    def pick(self, *options: T) -> T:
        return self.rng.choice(options)

    def expose(self, root: t.Expr, writable: bool = True) -> None:
        self.expose_place(Place(root.type, lambda: root, writable))

    def expose_place(self, root: Place) -> None:
        self.scope.places.append(list(self.paths(root)))

    def paths(self, place: Place) -> Iterator[Place]:
        yield place
        match place.type:
            case Array(element, length):
                yield from self.elements(Run(place, element, length, place.writable))
            case Pointer(element, length, const) if length:
                yield from self.elements(Run(place, element, length, not const))
            case Record(members=members, tagged=False):
                for position in range(len(members)):
                    yield from self.paths(self.member(place, position))

    def member(self, place: Place, position: int) -> Place:
        assert isinstance(place.type, Record)
        type = place.type.members[position]
        return Place(type, lambda: t.member(place.build(), position), place.writable)

    def elements(self, run: Run) -> Iterator[Place]:
        self.scope.runs.append(run)
        return self.paths(Place(run.element, lambda: run.at(self.index(run.length)), run.writable))

    def focus(self) -> None:
        """Forgets all but a few variables, so that statements meet in the same memory."""
        places = self.scope.places
        self.scope.places = self.rng.sample(places, min(3, len(places)))

    def place(self, accept: Accept, writable: bool = False) -> t.Expr | None:
        for group in self.rng.sample(self.scope.places, len(self.scope.places)):
            if fit := [p for p in group if accept(p.type) and (p.writable or not writable)]:
                return self.rng.choice(fit).build()
        return None

    def index(self, length: int) -> t.Expr:
        counters = [each for each in self.scope.counters if each[1] <= length]
        if len(counters) > 1 and self.chance(0.3):
            (outer, rows), (inner, columns) = self.rng.sample(counters, 2)
            stride = self.pick(1, columns)
            if (rows - 1) * stride + columns <= length:
                return t.op("+", t.op("*", t.integer(stride), outer), inner)
        if counters and self.chance(0.75):
            counter, limit = self.rng.choice(counters)
            shift = self.rng.randint(0, length - limit)
            if self.chance(0.2):
                return t.op("-", t.integer(limit - 1 + shift), counter)
            return t.op("+", t.integer(shift), counter) if shift else counter
        if length == 1 or self.chance(0.7):
            return t.integer(self.rng.randrange(length))
        return t.op("%", self.integer(0), t.integer(length))

    def integer(self, depth: int = 1) -> t.Expr:
        """A small number that is not negative."""
        if depth and self.chance(0.1):
            return t.cast(INT, t.op("+", t.op("sin", self.real(DOUBLE, 0)), t.Const(DOUBLE, 1.75)))
        if depth and self.chance(0.5):
            mixed = t.op(self.pick("+", "*", "^"), self.integer(depth - 1), self.integer(0))
            return t.op("%", mixed, t.integer(self.pick(3, 5, 7)))
        place = self.place(is_integer) if self.chance(0.85) else None
        return t.cast(INT, place) if place else t.integer(self.rng.randrange(5))

    def number(self, type: Type) -> t.Const:
        """One that `float` holds exactly."""
        return t.Const(type, self.pick(-1, 1, 1) * self.rng.randint(8, 96) / 64)

    def real(self, type: Type, depth: int = 2) -> t.Expr:
        if depth == 0 or self.chance(0.15):
            return self.real_leaf(type)

        def operand() -> t.Expr:
            return self.real(type, depth - 1)

        def positive() -> t.Expr:
            return t.op("+", t.Const(type, 2), t.op("cos", operand()))

        forms: list[Callable[[], t.Expr]] = [
            lambda: t.op(self.pick("+", "-", "*", "*"), operand(), operand()),
            lambda: t.op(self.pick("sin", "cos", "tanh", "atan"), operand()),
            lambda: t.op("/", operand(), positive()),
            lambda: t.op(self.pick("log", "sqrt"), positive()),
            lambda: t.op("exp", t.op("sin", operand())),
            lambda: t.op("pow", positive(), t.op("sin", operand())),
            lambda: t.op("fabs", operand()),
            lambda: t.op(self.pick("fmax", "fmin"), operand(), operand()),
            lambda: t.op("select", self.test(0), operand(), operand()),
        ]
        return self.rng.choices(forms, (24, 7, 1, 1, 0.5, 0.5, 0.5, 1, 2))[0]()

    def real_leaf(self, type: Type) -> t.Expr:
        if self.chance(0.04):
            return t.cast(type, self.integer(0))
        if self.chance(self.constant_share):
            return self.number(type)
        place = self.place(lambda each: is_real(each) or isinstance(each, Record) and each.tagged)
        return t.cast(type, self.digest(place)) if place else self.number(type)

    def digest(self, place: t.Expr) -> t.Expr:
        """A number that depends on some of what `place` holds."""
        match place.type:
            case Scalar():
                return place
            case Array(element, length) | Pointer(element, length) if length:
                return self.digest(t.Element(element, place, self.index(length)))
            case Record(tagged=True):
                return self.by_tag(place)
            case Record(members=members):
                return self.digest(t.member(place, self.rng.randrange(len(members))))
        return self.number(DOUBLE)

    def by_tag(self, place: t.Expr) -> t.Expr:
        assert isinstance(place.type, Record)
        tag, union = (t.member(place, position) for position in tag_and_union(place.type))
        assert isinstance(union.type, Record)
        count = len(union.type.members)
        *others, result = (t.cast(DOUBLE, self.digest(t.member(union, i))) for i in range(count))
        for position, other in enumerate(others):
            result = t.op("select", t.test("==", tag, t.integer(position)), other, result)
        return result

    def test(self, depth: int = 1) -> t.Expr:
        if depth and self.chance(0.2):
            return t.test(self.pick("&&", "||"), self.test(0), self.test(0))
        if self.chance(0.5):
            return t.test(self.pick("<", ">", "!=", "=="), self.integer(depth), self.index(4))
        type = self.pick(DOUBLE, DOUBLE, DOUBLE, FLOAT)
        return t.test(self.pick("<", ">"), self.real(type, depth), self.real(type, 0))

    def value(self, type: Type, depth: int = 2) -> t.Expr:
        if isinstance(type, Scalar):
            return (
                self.real(type, depth) if type.real else t.cast(type, self.integer(min(depth, 1)))
            )
        if isinstance(type, Opaque):
            return t.Const(type, 0)
        if isinstance(type, Array):
            return self.aggregate(type, lambda part: self.value(part, 0))
        if depth and self.chance(0.25):
            return t.op("select", self.test(0), self.value(type, 0), self.value(type, 0))
        if self.chance(0.6 if isinstance(type, Record) else 0.35) and (
            place := self.place(lambda each: each == type)
        ):
            return place
        if isinstance(type, Record):
            return self.aggregate(type, lambda part: self.value(part, min(depth, 1)))
        if isinstance(type, Signature):
            return t.FunctionName(type, self.rng.choice(self.callbacks))
        return self.address(type)

    def address(self, type: Pointer) -> t.Expr:
        if type.span == 1 and (place := self.place(lambda each: each == type.target, True)):
            return t.Address(type, place)
        runs = [
            run
            for run in self.scope.runs
            if run.element == type.target and run.length >= type.span
            if run.writable or type.const
        ]
        if not runs:
            return t.Const(type, 0)
        run = self.rng.choice(runs)
        return t.Address(type, run.at(self.index(run.length - type.span + 1)))

    def aggregate(self, type: Array | Record, item: Callable[[Type], t.Expr]) -> t.Aggregate:
        if isinstance(type, Array):
            return t.Aggregate(type, tuple(item(type.element) for _ in range(type.length)))
        if not type.tagged:
            return t.Aggregate(type, tuple(map(item, type.members)))
        tag, union = (type.members[position] for position in tag_and_union(type))
        assert isinstance(union, Record)
        which = self.rng.randrange(len(union.members))
        items = (t.Const(tag, which), t.Aggregate(union, (item(union.members[which]),), which))
        return t.Aggregate(type, tuple(items[position] for position in tag_and_union(type)))
