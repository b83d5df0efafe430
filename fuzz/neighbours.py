"""Draws stencils and filters that are long enough to be gathered and vectorized."""

from . import tree as t
from .datatypes import DOUBLE, Array
from .kernels import add_to, downward, extent, shifted, upward
from .statements import Statements, Writer

REACH = 3


def beyond_edge(kind: str, index: t.Expr, size: t.Expr) -> t.Expr:
    """Leads an index that may lie outside [0, size) back into it."""
    zero, last = t.integer(0), shifted(size, -1)
    if kind == "remainder":
        return t.op("%", t.op("+", index, size), size)
    below, above = {
        "clamp": (zero, last),
        "mirror": (t.op("-", zero, index), t.op("-", t.op("+", last, last), index)),
        "wrap": (t.op("+", index, size), t.op("-", index, size)),
    }[kind]
    inside = t.op("select", t.test("<", index, size), index, above)
    return t.op("select", t.test("<", index, zero), below, inside)


def long_stencil(writer: Writer) -> Statements:
    """Input and output lie in one array, at a distance that only the running program knows."""
    draw = writer.draw
    length, stride = draw.pick(5, 10, 13, 20), draw.pick(1, 1, 1, 2)
    row = stride * (length + 2 * REACH)
    pool, i = writer.variable(Array(DOUBLE, 2 * row + 1), "pool"), writer.counter()
    size = extent(writer, length, unknown=length < 8)
    distance = extent(writer, draw.pick(1, 2, length, length + 1, row, row, row), unknown=True)
    edge = draw.pick("none", "none", "guard", "clamp", "mirror", "wrap", "remainder")
    source, target = draw.rng.sample([t.integer(0), distance], 2)

    def at(start: t.Expr, index: t.Expr) -> t.Expr:
        scaled = t.op("*", t.integer(stride), shifted(index, REACH))
        return t.Element(
            DOUBLE, pool, shifted(t.op("+", start, scaled), draw.rng.randrange(stride))
        )

    def neighbour() -> t.Expr:
        if draw.chance(0.15):
            return at(source, t.integer(draw.rng.randrange(length)))
        if edge == "none" and draw.chance(0.15):
            return at(t.op("-", distance, source), i)
        index = shifted(i, draw.rng.randint(-REACH, REACH))
        return at(source, index if edge in ("none", "guard") else beyond_edge(edge, index, size))

    product = t.op("*", neighbour(), t.op("*", t.Const(DOUBLE, 0.25), neighbour()))
    value = t.op("+", product, t.op("*", t.Const(DOUBLE, 0.5), neighbour()))
    update: t.Stmt = draw.pick(t.Assign, t.Assign, add_to)(at(target, i), value)
    if edge == "guard":
        update = t.If(
            draw.pick(t.test(">", i, t.integer(1)), t.test("!=", i, shifted(size, -1))),
            t.block(update),
        )
    if edge == "none" and draw.chance(0.5):
        k, total = writer.counter(), writer.variable(DOUBLE, "dot")
        term = t.op("*", at(source, k), at(source, t.op("+", i, k)))
        taps = upward(k, t.integer(0), extent(writer, REACH, unknown=True), add_to(total, term))
        result = t.Assign(at(target, i), t.op("*", t.Const(DOUBLE, 0.125), total))
        update = t.block(t.Declare(total, t.Const(DOUBLE, 0)), *taps, result)
    whole, cell = extent(writer, 2 * row + 1), t.Element(DOUBLE, pool, i)
    wave = t.op("sin", t.op("+", t.cast(DOUBLE, i), draw.real(DOUBLE, 0)))
    weighted = t.op("*", cell, t.op("cos", t.cast(DOUBLE, i)))
    return [
        t.block(
            t.Declare(pool, None),
            *upward(i, t.integer(0), t.integer(2 * row + 1), t.Assign(cell, wave)),
            *draw.pick(upward, upward, downward)(i, t.integer(0), size, update),
            *upward(i, t.integer(0), whole, add_to(writer.total, weighted)),
        )
    ]
