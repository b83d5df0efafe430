"""Draws loops that read far more than they write, whose loads are repeated rather than saved."""

from . import tree as t
from .datatypes import DOUBLE, SPAN
from .expressions import Run
from .kernels import add_to, extent, rows, upward
from .statements import Statements, Writer


def product(writer: Writer, target: Run, source: Run) -> Statements:
    """Each element of `target` comes from a sum over `source`, which may be the same."""
    draw = writer.draw
    i, j, total = writer.counter(), writer.counter(), writer.variable(DOUBLE, "dot")
    scattered = t.op("%", t.op("+", i, t.op("*", t.integer(3), j)), t.integer(SPAN))
    other = draw.pick(source, draw.rng.choice(rows(writer)))
    term: t.Stmt = add_to(total, t.op("*", source.at(draw.pick(j, j, scattered)), other.at(j)))
    if draw.chance(0.15):
        term = t.If(draw.test(0), t.block(term))
    elif draw.chance(0.15):
        term = t.block(term, t.Assign(target.at(j), t.op("sin", total)))
    elif draw.chance(0.3):
        term = add_to(target.at(i), t.op("*", t.op("sin", source.at(j)), other.at(j)))
    end = draw.pick(i, extent(writer, SPAN, unknown=True), extent(writer, SPAN, unknown=True))
    body = t.block(
        t.Declare(total, draw.real(DOUBLE, 0)),
        *upward(j, t.integer(0), end, term),
        t.Assign(target.at(i), t.op("sin", t.op("+", total, target.at(i)))),
    )
    return upward(i, t.integer(0), extent(writer, SPAN, unknown=True), body)


def products(writer: Writer) -> Statements:
    """One or two products, perhaps for several steps."""
    draw = writer.draw
    if not (targets := rows(writer, writable=True)):
        return []
    first, second = draw.rng.choice(targets), draw.rng.choice(targets)
    statements = product(writer, second, first)
    if draw.chance(0.7):
        statements += product(writer, first, second)
    if draw.chance(0.5):
        statements = upward(writer.counter(), t.integer(0), extent(writer, 3), *statements)
    return [
        *statements,
        add_to(writer.total, t.op("*", first.at(draw.index(SPAN)), second.at(draw.index(SPAN)))),
    ]
