"""Makes a program from a seed.

A draft is only likely to be defined and well conditioned. The oracle decides: the statement at
which it objects is dropped, until the run is clean.
"""

import random
from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import count

from . import kernels, marks, neighbours, products, recurrences, storage
from . import tree as t
from .datatypes import (
    CALLBACK,
    CHAR,
    CONST_ROW,
    DOUBLE,
    FLOAT,
    INT,
    LONG,
    ROW,
    SPAN,
    VOID,
    Array,
    Opaque,
    Pointer,
    Record,
    Scalar,
    Type,
)
from .dual import UnfitError
from .expressions import Expressions
from .oracle import Interpreter, Truth
from .statements import Plan, Statements, Writer

MOST_REPAIRS = 8
INPUTS = 2 * SPAN
# Seeds that end in these digits give a sum over samples that is likely to be fused.
SEPARABLE_DIGITS = (4, 6)
# Each program uses a random part of these, so that one kind does not hide the faults of another.
KINDS: dict[Callable[[Writer], Statements], float] = {
    Writer.assign: 4,
    Writer.retag: 2,
    Writer.swap: 2,
    Writer.branch: 2,
    Writer.switch: 0.7,
    Writer.leave: 2,
    Writer.sweep: 2,
    Writer.walk: 1,
    Writer.jump: 1.2,
    kernels.samples: 0.8,
    kernels.stencil: 1,
    kernels.triangle: 1,
    kernels.ping_pong: 1,
    recurrences.recurrence: 1.2,
    recurrences.weighted_passes: 0.8,
    products.products: 1.5,
    neighbours.long_stencil: 1.5,
    storage.allocate: 0.8,
    storage.use_stack: 0.5,
    storage.resize: 0.8,
    storage.link: 0.8,
    storage.copy_elements: 2,
    storage.copy_members: 2,
}


@dataclass(frozen=True)
class Case:
    program: t.Program
    truth: Truth


def numbers(rng: random.Random, length: int) -> tuple[float, ...]:
    signs = rng.choices((-1, 1), k=length)
    return tuple(round(sign * rng.uniform(0.3, 1.4), 4) for sign in signs)


class Drafter:
    """Drafts a C program."""

    kinds = KINDS
    # Whether a block may outlive a step of a checkpointed loop.
    keeps_blocks = True
    y_offsets: tuple[int, ...] = (0, 1, SPAN, SPAN, SPAN)

    def __init__(self, seed: int, rng: random.Random) -> None:
        self.seed, self.rng, self.names = seed, rng, count()
        self.helpers = [self.name("f") for _ in range(rng.choice((0, 1, 1, 2, 2, 3)))]
        self.draw = self.expressions()
        self.types = self.choose_types()
        self.separable = seed % 10 in SEPARABLE_DIGITS

    def expressions(self) -> Expressions:
        return Expressions(self.rng, self.helpers[: self.rng.choice((0, 0, 1, 2))])

    def name(self, stem: str) -> str:
        """One that differs from those of other programs in the same file."""
        return f"{stem}{next(self.names)}_{self.seed}"

    def either(self, *types: Type) -> Type:
        return self.rng.choice(types)

    def choose_types(self) -> list[Type]:
        chance, pick, either = self.draw.chance, self.draw.pick, self.either
        types: list[Type] = [DOUBLE, INT, Array(DOUBLE, pick(4, 5, 6))]
        optional: list[list[Type]] = [
            [FLOAT, either(FLOAT, Array(FLOAT, pick(2, 3, 4)))],
            [either(LONG, CHAR, Array(INT, 3))],
            [ROW, either(ROW, Array(ROW, 2), Pointer(DOUBLE, 1))],
            [CONST_ROW, either(CONST_ROW, Array(CONST_ROW, 2))],
        ]
        types += [type for group in optional if chance(0.55) for type in group]
        if self.draw.callbacks:
            types.append(either(CALLBACK, Array(CALLBACK, 2)))
        for _ in range(pick(0, 1, 1, 2, 2, 3)):
            # Small structs of numbers travel in registers, several members in one.
            pool = [DOUBLE, FLOAT, FLOAT, INT, CHAR] if chance(0.25) else [DOUBLE, *types]
            members = tuple(self.rng.choices(pool, k=self.rng.randint(2, 4)))
            record = self.tagged() if chance(0.3) else Record(self.name("S"), members)
            if record.size <= 128:
                types += [record, record, Array(record, pick(2, 3))]
                types += [Pointer(record, 1)] * chance(0.3)
        return types

    def tagged(self) -> Record:
        others: list[Type] = [LONG, INT, Array(INT, 2), self.either(ROW, CONST_ROW)]
        members = [DOUBLE, *self.rng.sample(others, self.draw.pick(1, 2))]
        self.rng.shuffle(members)
        parts = [self.either(INT, CHAR), Record(self.name("U"), tuple(members), union=True)]
        self.rng.shuffle(parts)
        return Record(self.name("T"), tuple(parts), tagged=True)

    def node(self) -> Record:
        name = self.name("Node")
        members = [DOUBLE, Opaque(name), *self.rng.sample(self.values(), self.draw.pick(0, 1))]
        self.rng.shuffle(members)
        return Record(name, tuple(members))

    def values(self) -> list[Type]:
        return [type for type in self.types if not isinstance(type, Array)]

    def constant(self, type: Type, row: t.Var) -> t.Expr:
        match type:
            case Scalar(real=real):
                return self.draw.number(type) if real else t.Const(type, self.rng.randrange(4))
            case Array() | Record():
                return self.draw.aggregate(type, lambda part: self.constant(part, row))
            case Pointer(target):
                start = t.Element(DOUBLE, row, t.integer(self.rng.randrange(2)))
                return t.Address(type, start) if target == DOUBLE else t.Const(type, 0)
        return t.FunctionName(type, self.rng.choice(self.draw.callbacks))

    def globals(self) -> list[t.Declare]:
        draw = self.draw
        row, table = (t.Var(Array(DOUBLE, SPAN + 1), self.name(stem)) for stem in ("g", "table"))
        variables = [table] if draw.chance(0.4) else []
        if draw.chance(0.45):
            types = self.rng.choices(self.types, k=draw.pick(0, 1, 2))
            variables += [row, *(t.Var(type, self.name("g")) for type in types)]
        for variable in variables:
            draw.expose(variable, writable=variable is not table)
        declarations = [
            t.Declare(each, self.constant(each.type, row), each is table, static=draw.chance(0.7))
            for each in variables
        ]
        if draw.chance(0.12):
            scratch = t.Var(ROW, self.name("scratch"))
            block = t.Allocate(ROW, DOUBLE, t.integer(SPAN), "calloc")
            declarations.append(t.Declare(scratch, block, static=draw.chance(0.7)))
            draw.expose(scratch)
        return declarations

    def header(self, name: str) -> t.Function:
        result, types = CALLBACK.result, list(CALLBACK.parameters)
        if name not in self.draw.callbacks:
            result = self.either(DOUBLE, self.rng.choice(self.values()))
            types = [INT, ROW, *map(self.parameter, self.rng.sample(self.types, 2))]
        parameters = tuple(t.Var(type, f"p{next(self.names)}") for type in types)
        inline, restricted = self.draw.chance(0.45), self.restrict(parameters, 0.25)
        return t.Function(name, result, parameters, t.Block(), inline, restricted)

    def restrict(self, parameters: tuple[t.Var, ...], probability: float) -> frozenset[str]:
        pointers = [each.name for each in parameters if isinstance(each.type, Pointer)]
        chosen = frozenset(name for name in pointers if self.draw.chance(0.85))
        return chosen if self.draw.chance(probability) else frozenset()

    def parameter(self, type: Type) -> Type:
        if isinstance(type, Array):
            return Pointer(type.element, min(type.length, SPAN))
        return Pointer(type, 1) if self.draw.chance(0.3) else type

    def entry(self, point: t.Point) -> t.Function:
        types: dict[str, Type] = {
            "depth": INT,
            "x": ROW,
            "y": ROW,
            "c": CONST_ROW,
            "a": DOUBLE,
            "b": FLOAT,
            "n": INT,
        }
        parameters = tuple(t.Var(type, name) for name, type in types.items())
        restricted = self.restrict(parameters, 0.6 if point.y_offset == SPAN else 0.1)
        restricted |= {"x", "y", "c"} if self.separable else set()
        result = VOID if self.draw.chance(0.25) else DOUBLE
        return t.Function(f"entry_{self.seed}", result, parameters, t.Block(), True, restricted)

    def point(self) -> t.Point:
        chance, y_offset = self.draw.chance, self.draw.pick(*self.y_offsets)
        y_offset = SPAN if self.separable else y_offset
        active = (chance(0.85), chance(0.4))
        tangents = (self.draw.number(FLOAT).value if each else 0.0 for each in active)
        return t.Point(
            memory=numbers(self.rng, INPUTS),
            y_offset=y_offset,
            constants=numbers(self.rng, SPAN),
            scalars=(*numbers(self.rng, 1), self.draw.number(FLOAT).value),
            depth=self.draw.pick(1, 2, 2),
            n=self.draw.pick(2, 3, 4),
            direction=(*numbers(self.rng, INPUTS), *tangents),
            weights=numbers(self.rng, INPUTS),
            active=active,
            with_primal=chance(0.6),
            needs_y=y_offset != SPAN or chance(0.8),
        )

    def body(self, plan: Plan, header: t.Function) -> t.Block:
        if header is not plan.headers[-1]:
            return Writer(self.draw, plan, header, self.rng.randint(2, 7)).body()
        if self.separable or self.draw.chance(0.25):
            return kernels.Objective(self.draw, plan, header, 4).body()
        return Writer(self.draw, plan, header, self.rng.randint(6, 16)).body()

    def program(self) -> t.Program:
        variables, point = self.globals(), self.point()
        headers = [*map(self.header, self.helpers), self.entry(point)]
        kinds = {kind: weight for kind, weight in self.kinds.items() if self.draw.chance(0.55)}
        kinds |= {Writer.update: 4, Writer.loop: 3, Writer.call: 3}
        plan = Plan(headers, self.types, self.node(), kinds, self.names, self.separable)
        outermost, functions = self.draw.scope, []
        for header in headers:
            self.draw.scope = outermost.nested()
            functions.append(replace(header, body=self.body(plan, header)))
        return t.Program(self.seed, tuple(variables), tuple(functions), point)


def repair(program: t.Program) -> Case | None:
    for _ in range(MOST_REPAIRS):
        interpreter = Interpreter(program := t.prune(program))
        try:
            return Case(program, interpreter.run())
        except UnfitError:
            if interpreter.culprit is None or isinstance(interpreter.culprit, t.Declare):
                return None
            program = t.substitute(program, interpreter.culprit, None)
    return None


def with_marks(case: Case, rng: random.Random, keeps_blocks: bool) -> Case | None:
    if case.truth.leaks and not keeps_blocks:
        return None
    program = marks.marked(case.program, rng, keeps_blocks)
    return Case(program, case.truth) if program else None


def generate(seed: int, drafter: type[Drafter], checkpoint: bool = False) -> Case:
    rng = random.Random(seed)
    while True:
        case = repair(drafter(seed, rng).program())
        if case and checkpoint:
            case = with_marks(case, rng, drafter.keeps_blocks)
        if case:
            return case
