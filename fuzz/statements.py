"""Draws the statements of a function."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import count

from . import tree as t
from .datatypes import CALLBACK, DOUBLE, INT, LONG, VOID, Array, Pointer, Record, Type, is_real
from .expressions import Expressions, tag_and_union

Statements = list[t.Stmt]


@dataclass(frozen=True)
class Plan:
    """What the functions of a program have in common."""

    # Each function, without its body.
    headers: Sequence[t.Function]
    types: Sequence[Type]
    node: Record
    kinds: dict[Callable[["Writer"], Statements], float]
    names: "count[int]"
    # Whether sums over samples are mostly regular, with nothing around them.
    separable: bool


def increment(variable: t.Expr, amount: int = 1) -> t.Assign:
    return t.Assign(variable, t.op("+", t.integer(amount), variable))


class Writer:
    """Writes one function. Recursion ends because its first parameter counts down."""

    def __init__(self, draw: Expressions, plan: Plan, header: t.Function, budget: int) -> None:
        self.draw, self.plan, self.header, self.budget = draw, plan, header, budget
        self.nesting = 0
        self.exits: tuple[t.Stmt, ...] = ()
        self.prologue: Statements = []
        self.epilogue: Statements = []
        self.labels: list[str] = []
        self.unplaced: list[str] = []
        self.total = self.variable(DOUBLE, "sum")
        self.head: t.Var | None = None

    def variable(self, type: Type, stem: str = "v") -> t.Var:
        return t.Var(type, f"{stem}{next(self.plan.names)}")

    def counter(self, type: Type = INT) -> t.Var:
        """A variable of the whole function, so that a jump cannot miss its initialization."""
        variable = self.variable(type, "i")
        self.prologue.append(t.Declare(variable, t.Const(type, 0)))
        return variable

    @contextmanager
    def scope(self, *exits: t.Stmt) -> Iterator[None]:
        outer = self.draw.scope, self.exits, self.nesting
        self.draw.scope = self.draw.scope.nested()
        self.exits, self.nesting = self.exits + exits, self.nesting + 1
        yield
        self.draw.scope, self.exits, self.nesting = outer

    @contextmanager
    def sealed(self, statements: Statements) -> Iterator[None]:
        """No `goto` enters what is added to `statements` meanwhile."""
        outer = self.labels, self.unplaced
        self.labels, self.unplaced = [], []
        yield
        statements += map(t.Label, self.unplaced)
        self.labels, self.unplaced = outer

    def body(self) -> t.Block:
        depth, *others = self.header.parameters
        self.draw.expose(depth, writable=False)
        for parameter in others:
            self.draw.expose(parameter)
        self.prologue.append(t.Declare(self.total, self.draw.real(DOUBLE, 0)))
        self.draw.expose(self.total)
        declared = [self.declare() for _ in range(self.draw.rng.randint(1, 3))]
        statements: Statements = [*declared]
        with self.sealed(statements):
            while self.budget > 0:
                statements += self.statement()
        for variable in (*others[:2], *(each.variable for each in declared)):
            if self.draw.chance(0.8):
                statements.append(self.absorb(variable))
        return self.finish(statements)

    def finish(self, statements: Statements) -> t.Block:
        statements = [*self.prologue, *statements, *self.epilogue]
        if self.header.result == VOID:
            statements.append(t.Assign(self.output(), self.total))
        return t.block(*statements, t.Return(self.result()))

    def output(self) -> t.Expr:
        """An element of the entry's `y`."""
        return t.Element(DOUBLE, self.header.parameters[2], t.integer(self.draw.pick(0, 0, 3)))

    def result(self) -> t.Expr:
        if (type := self.header.result) == VOID:
            return t.Const(VOID, 0)
        return t.cast(type, self.total) if is_real(type) else self.draw.value(type, 1)

    def absorb(self, place: t.Expr) -> t.Assign:
        """Makes the result depend on `place`."""
        term = t.op("*", t.cast(DOUBLE, self.draw.digest(place)), self.draw.real(DOUBLE, 0))
        return t.Assign(self.total, t.op("+", self.total, term))

    def declare(self) -> t.Declare:
        variable = self.variable(self.draw.rng.choice(self.plan.types))
        declaration = t.Declare(variable, self.draw.value(variable.type, 1))
        self.draw.expose(variable)
        return declaration

    def statement(self) -> Statements:
        self.budget -= 1
        if self.unplaced and self.draw.chance(0.25):
            return [t.Label(self.unplaced.pop())]
        if self.nesting > 3 or self.budget < 0:
            return self.update()
        kinds = self.plan.kinds
        return self.draw.rng.choices(list(kinds), list(kinds.values()))[0](self) or self.update()

    def block(self, *exits: t.Stmt) -> t.Block:
        with self.scope(*exits):
            if self.draw.chance(0.2):
                self.draw.focus()
            declared = [self.declare()] if self.draw.chance(0.2) else []
            inner = [each for _ in range(self.draw.pick(1, 2, 2, 3)) for each in self.statement()]
            return t.block(*declared, *inner, *(self.absorb(each.variable) for each in declared))

    def update(self) -> Statements:
        place = self.draw.place(is_real, writable=True) or self.total
        if self.draw.chance(0.35):
            return [t.Assign(place, self.draw.real(place.type))]
        change = self.draw.real(place.type, self.draw.pick(1, 1, 2))
        return [t.Assign(place, t.op(self.draw.pick("+", "-", "*"), place, change))]

    def assign(self) -> Statements:
        place = self.draw.place(
            lambda each: not is_real(each) and not isinstance(each, Array), True
        )
        return [t.Assign(place, self.draw.value(place.type))] if place else []

    def retag(self) -> Statements:
        place = self.draw.place(lambda each: isinstance(each, Record) and each.tagged, True)
        if not place:
            return []
        assert isinstance(place.type, Record)
        tag, union = (t.member(place, position) for position in tag_and_union(place.type))
        assert isinstance(union.type, Record)
        which = self.draw.rng.randrange(len(union.type.members))
        chosen = t.member(union, which)
        parts: list[t.Expr] = [chosen]
        if isinstance(array := chosen.type, Array):
            parts = [t.Element(array.element, chosen, t.integer(i)) for i in range(array.length)]
        stores = (t.Assign(part, self.draw.value(part.type, 1)) for part in parts)
        return [t.block(*stores, t.Assign(tag, t.Const(tag.type, which)))]

    def swap(self) -> Statements:
        first = self.draw.place(lambda each: isinstance(each, Pointer | Record), True)
        second = first and self.draw.place(lambda each: each == first.type, True)
        if not first or not second or first == second:
            return []
        held = self.variable(first.type)
        return [t.block(t.Declare(held, first), t.Assign(first, second), t.Assign(second, held))]

    def branch(self) -> Statements:
        test, then = self.draw.test(), self.block()
        return [t.If(test, then, self.block() if self.draw.chance(0.5) else t.Block())]

    def switch(self) -> Statements:
        cases = []
        for _ in range(self.draw.rng.randint(2, 4)):
            case = self.block(t.Break()).statements
            cases.append(t.block(*case, t.Break()) if self.draw.chance(0.7) else t.Block(case))
        return [t.Switch(self.draw.integer(), tuple(cases))]

    def loop(self) -> Statements:
        return self.count(
            self.draw.pick(2, 3, 3, 4, 4), lambda: self.block(t.Break(), t.Continue())
        )

    def sweep(self) -> Statements:
        """A plain nest of loops over one or two arrays, as in a stencil or a solver."""
        draw = self.draw
        if not (runs := [run for run in draw.scope.runs if is_real(run.element) and run.writable]):
            return []
        chosen = draw.rng.choices(runs, [run.length for run in runs], k=2)

        def nest(levels: int) -> t.Block:
            if not levels:
                return t.block(*(each for _ in range(draw.pick(1, 1, 2)) for each in self.update()))
            limit = chosen[0].length - draw.pick(0, 1, 2) if levels == 1 else draw.pick(2, 3)
            loop = self.count(max(limit, 2), lambda: nest(levels - 1))
            return t.block(*loop, *(self.update() if draw.chance(0.3) else []))

        with self.scope():
            draw.scope.places = [list(draw.elements(run)) for run in chosen]
            draw.expose(self.total)
            return [nest(draw.pick(1, 1, 2, 2, 3))]

    def walk(self) -> Statements:
        """A loop that steps a pointer."""
        draw = self.draw
        if not draw.scope.runs:
            return []
        run = draw.rng.choice(draw.scope.runs)
        type = Pointer(run.element, 1, const=not run.writable)
        cursor, end = self.counter(type), self.counter(type)
        length = t.op("-", t.integer(run.length), draw.index(2))
        with self.scope():
            draw.focus()
            draw.expose(cursor, writable=False)
            first = self.absorb(cursor)
            body = t.block(first, self.block(t.Break(), t.Continue()))
        step = t.Assign(cursor, t.Address(type, t.Element(run.element, cursor, t.integer(1))))
        return [
            t.Assign(cursor, t.Address(type, run.at(t.integer(0)))),
            t.Assign(end, t.Address(type, t.Element(run.element, cursor, length))),
            t.Loop(t.test("!=", cursor, end), step, body),
        ]

    def count(self, limit: int, write_body: Callable[[], t.Block]) -> Statements:
        """A loop whose counter stays below `limit`, or below that of the loop around it."""
        draw = self.draw
        counter = self.counter(draw.pick(INT, INT, LONG))
        short = t.op("-", t.integer(limit), t.op("%", draw.integer(0), t.integer(3)))
        end = draw.pick(t.integer(limit), short)
        if draw.scope.counters and draw.chance(0.3):
            end, limit = draw.scope.counters[-1]
        start: t.Expr = t.integer(draw.pick(0, 0, 0, 1))
        test, step = t.test("<", counter, end), increment(counter, draw.pick(1, 1, 1, 2))
        if draw.chance(0.2):
            start, test = t.op("-", end, t.integer(1)), t.test(">", counter, t.integer(-1))
            step = increment(counter, -1)
        with self.scope():
            draw.scope.counters.append((counter, limit))
            draw.expose(counter, writable=False)
            if draw.chance(0.15):
                test = t.test("&&", test, draw.test(0))
            body = write_body()
        return [t.Assign(counter, start), t.Loop(test, step, body, test_first=draw.chance(0.85))]

    def leave(self) -> Statements:
        exit = self.draw.pick(t.Return(self.result()), *self.exits, *self.exits)
        return [t.If(self.draw.test(), t.block(*self.update(), exit))] if self.nesting else []

    def jump(self) -> Statements:
        """Goes anywhere in the function, so also into a loop."""
        if not self.labels or self.draw.chance(0.4):
            self.labels.append(f"label{next(self.plan.names)}")
            self.unplaced.append(self.labels[-1])
            if self.draw.chance(0.4):
                return [t.Label(self.unplaced.pop()), *self.statement(), *self.jump()]
        label = self.draw.rng.choice(self.labels)
        if label in self.unplaced:
            return [t.If(self.draw.test(), t.block(t.Goto(label)))]
        taken = self.counter()
        test = t.test("&&", t.test("<", taken, t.integer(2)), self.draw.test(0))
        return [t.If(test, t.block(increment(taken), t.Goto(label)))]

    def call(self) -> Statements:
        headers = self.plan.headers
        earlier = headers[: headers.index(self.header)]
        if self.draw.callbacks and self.draw.chance(0.3):
            return self.call_of(self.draw.value(CALLBACK, 1), CALLBACK.result, CALLBACK.parameters)
        if not (choices := earlier if self.draw.chance(0.7) else headers[:-1]):
            return []
        callee = self.draw.rng.choice(choices)
        name, types = t.FunctionName(CALLBACK, callee.name), [p.type for p in callee.parameters]
        return self.call_of(name, callee.result, types, may_recur=callee not in earlier)

    def argument(self, type: Type, declarations: Statements) -> t.Expr:
        """Declares something to point to, if there is nothing."""
        if not isinstance(type, Pointer) or not isinstance(self.draw.address(type), t.Const):
            return self.draw.value(type, 1)
        array = self.variable(Array(type.target, type.span))
        declarations.append(t.Declare(array, self.draw.value(array.type)))
        return t.Address(type, t.Element(type.target, array, t.integer(0)))

    def call_of(
        self, callee: t.Expr, type: Type, parameters: Sequence[Type], may_recur: bool = True
    ) -> Statements:
        depth = self.header.parameters[0]
        left = t.op("-", depth, t.integer(1)) if may_recur else depth
        statements: Statements = []
        arguments = (left, *(self.argument(each, statements) for each in parameters[1:]))
        result = self.variable(type)
        statements.append(t.Declare(result, t.Call(type, callee, arguments)))
        if self.draw.chance(0.5) and (place := self.draw.place(lambda each: each == type, True)):
            statements.append(t.Assign(place, result))
        elif self.draw.chance(0.85):
            statements.append(self.absorb(result))
        call = t.block(*statements)
        return [t.If(t.test(">", depth, t.integer(0)), call) if may_recur else call]
