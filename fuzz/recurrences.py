"""Draws loops whose tape can be replaced by a Jacobian, or written again before it is read."""

from . import tree as t
from .datatypes import DOUBLE, FLOAT, INT
from .kernels import add_to, extent, rows, upward
from .statements import Statements, Writer


def recurrence(writer: Writer) -> Statements:
    """Steps a few scalars, and touches no memory."""
    draw = writer.draw
    type = draw.pick(DOUBLE, DOUBLE, DOUBLE, FLOAT)
    state = [writer.variable(type, "state") for _ in range(draw.pick(1, 1, 2, 3))]
    rates = [writer.variable(type, "rate") for _ in range(draw.pick(0, 1, 2))]
    statements: Statements = [t.Declare(each, draw.real(type, 1)) for each in state + rates]

    def step() -> t.Stmt:
        target = draw.rng.choice(state)
        value = t.op("*", t.op(draw.pick("sin", "atan"), draw.rng.choice(state)), draw.real(type))
        update = draw.pick(t.Assign(target, value), add_to(target, value))
        return t.If(draw.test(0), t.block(update)) if draw.chance(0.3) else update

    def body() -> t.Block:
        steps = [step() for _ in range(draw.pick(1, 2, 3))]
        if draw.chance(0.2):
            steps += upward(writer.counter(), t.integer(0), extent(writer, 2, True), step())
        if draw.chance(0.3):
            stop = t.If(t.test(">", state[0], draw.number(type)), t.block(t.Break()))
            steps.insert(draw.rng.randint(0, len(steps)), stop)
        return t.block(*steps)

    end = extent(writer, draw.pick(1, 2, 4), unknown=True)
    with writer.scope():
        draw.scope.places, draw.scope.runs = [], []
        for variable in state + rates:
            draw.expose(variable)
        statements += upward(writer.counter(), t.integer(0), end, body())
    used = draw.rng.sample(state, draw.rng.randint(1, len(state)))
    return [t.block(*statements, *(add_to(writer.total, t.cast(DOUBLE, each)) for each in used))]


def weighted_passes(writer: Writer) -> Statements:
    """Passes over a row several times, with weights and places that recurrences give."""
    draw = writer.draw
    if not (targets := rows(writer, writable=True)):
        return []
    target, source = draw.rng.choice(targets), draw.rng.choice(rows(writer))
    weight, rate = writer.variable(DOUBLE, "weight"), writer.variable(DOUBLE, "rate")
    place, counter = writer.variable(INT, "place"), writer.counter()
    starts = [
        t.Declare(weight, draw.real(DOUBLE, 0)),
        t.Declare(rate, t.op("sin", draw.real(DOUBLE, 0))),
        t.Declare(place, draw.index(4)),
    ]
    scaled = t.op("*", weight, draw.pick(rate, rate, t.op("cos", weight)))
    shuffled = t.op("+", t.op("*", place, t.integer(3)), counter)
    element = target.at(draw.pick(counter, t.op("%", place, t.integer(target.length))))
    body = [
        add_to(element, t.op("*", weight, t.op("sin", source.at(counter)))),
        t.Assign(weight, t.op("+", scaled, draw.number(DOUBLE))),
        t.Assign(place, shuffled),
    ]
    end = extent(writer, draw.pick(1, 2, 3), unknown=True)
    one_pass = t.block(*starts, *upward(counter, t.integer(0), end, *body))
    passes = upward(writer.counter(), t.integer(0), extent(writer, 3, unknown=True), one_pass)
    return [*passes, add_to(writer.total, t.op("sin", target.at(draw.index(target.length))))]
