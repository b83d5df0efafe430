"""Drafts the programs that MLIR's own dialects can express: no records, but vectors."""

from collections.abc import Iterator

from .. import neighbours, storage
from .. import tree as t
from ..datatypes import CHAR, DOUBLE, FLOAT, INT, LONG, ROW, SPAN, Array, Pointer, Type, Vector
from ..expressions import Expressions, Place, Run
from ..generate import KINDS, Drafter
from ..statements import Statements, Writer
from .style import Style

ONLY_IN_C = (
    Writer.retag,
    Writer.walk,
    storage.link,
    storage.copy_members,
    neighbours.long_stencil,
)


class MemRefExpressions(Expressions):
    # Whether a memref can start inside another.
    has_offsets = True

    def elements(self, run: Run) -> Iterator[Place]:
        places = super().elements(run)
        if isinstance(run.base.type, Vector):
            self.scope.runs.pop()
        return places

    def address(self, type: Pointer) -> t.Expr:
        for run in self.rng.sample(self.scope.runs, len(self.scope.runs)):
            if run.element != type.target or run.length < type.span:
                continue
            first = run.at(self.index(run.length - type.span + 1 if self.has_offsets else 1))
            is_row = isinstance(first.base, t.Element) and isinstance(first.base.type, Array)
            if (run.writable or type.const) and (self.has_offsets or not is_row):
                return t.Address(type, first)
        return t.Const(type, 0)

    def index(self, length: int) -> t.Expr:
        return t.integer(0) if length == 1 else super().index(length)


def vector_value(draw: Expressions, type: Vector, depth: int) -> t.Expr:
    if depth:
        name = draw.pick("+", "-", "*", "*", "sin", "tanh")
        count = 1 if name.isalpha() else 2
        return t.op(name, *(vector_value(draw, type, depth - 1) for _ in range(count)))
    if draw.chance(0.7) and (place := draw.place(lambda each: each == type)):
        return place
    return draw.pick(t.Op(type, "broadcast", (draw.real(type.element, 0),)), draw.value(type))


def lanewise(writer: Writer) -> Statements:
    draw = writer.draw
    if not (place := draw.place(lambda each: isinstance(each, Vector), writable=True)):
        return []
    assert isinstance(place.type, Vector)
    update = t.Assign(place, vector_value(draw, place.type, draw.pick(1, 2)))
    total = t.Op(place.type.element, "sum", (place,))
    return [update, writer.absorb(total)] if draw.chance(0.5) else [update]


class MLIRDrafter(Drafter):
    keeps_blocks = False
    kinds = {kind: KINDS[kind] for kind in KINDS if kind not in ONLY_IN_C} | {lanewise: 3}

    def expressions(self) -> Expressions:
        draw = MemRefExpressions(self.rng, callbacks=())
        if Style.of(self.seed).layout == "identity":
            draw.has_offsets, self.y_offsets = False, (0, SPAN, SPAN, SPAN)
        return draw

    def choose_types(self) -> list[Type]:
        pick, either = self.draw.pick, self.either
        vector = either(Vector(DOUBLE, 2), Vector(DOUBLE, 4), Vector(FLOAT, 4))
        groups: list[tuple[float, list[Type]]] = [
            (1, [DOUBLE, INT, Array(DOUBLE, pick(4, 5, 6))]),
            (0.5, [FLOAT, either(FLOAT, Array(FLOAT, pick(2, 3, 4)))]),
            (0.3, [either(LONG, CHAR, Array(INT, 3))]),
            (0.7, [ROW, ROW]),
            (0.15, [Array(ROW, 2)]),
            (0.4, [Array(Array(DOUBLE, SPAN), pick(2, 3))]),
            (0.3, [vector, vector]),
        ]
        return [type for share, group in groups if self.draw.chance(share) for type in group]

    def globals(self) -> list[t.Declare]:
        row = Array(DOUBLE, SPAN + 1)
        types: list[Type] = [row, self.either(DOUBLE, FLOAT, INT, Array(FLOAT, 3))]
        declarations = []
        for type, const in [(row, True), *((type, False) for type in types)]:
            if self.draw.chance(0.3):
                variable, static = t.Var(type, self.name("g")), self.draw.chance(0.7)
                declarations.append(
                    t.Declare(variable, self.constant(type, variable), const, static)
                )
                self.draw.expose(variable, writable=not const)
        return declarations

    def parameter(self, type: Type) -> Type:
        return type if isinstance(type, Vector) else super().parameter(type)
