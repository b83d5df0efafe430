"""Draws the loops that tape optimizations look for, and loops that nearly are such."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

from . import storage
from . import tree as t
from .datatypes import DOUBLE, INT, ROW, SPAN, Array
from .expressions import Run
from .statements import Statements, Writer, increment

# The ways in which one sample can reach the next.
NEAR_MISSES = ("reads sum", "scales sum", "stops", "keeps term", "keeps scratch", "writes input")


def add_to(place: t.Expr, term: t.Expr) -> t.Assign:
    return t.Assign(place, t.op("+", place, term))


def upward(counter: t.Var, start: t.Expr, end: t.Expr, *body: t.Stmt) -> Statements:
    loop = t.Loop(t.test("<", counter, end), increment(counter), t.Block(body))
    return [t.Assign(counter, start), loop]


def downward(counter: t.Var, start: t.Expr, end: t.Expr, *body: t.Stmt) -> Statements:
    """Takes the values that `upward` does."""
    test = t.test(">", counter, shifted(start, -1))
    return [
        t.Assign(counter, shifted(end, -1)),
        t.Loop(test, increment(counter, -1), t.Block(body)),
    ]


def shifted(index: t.Expr, shift: int) -> t.Expr:
    if isinstance(index, t.Const):
        return t.Const(index.type, index.value + shift)
    return t.op("+", t.integer(shift), index) if shift else index


def rows(writer: Writer, writable: bool = False) -> list[Run]:
    runs = [run for run in writer.draw.scope.runs if run.element == DOUBLE and run.length >= SPAN]
    return [run for run in runs if run.writable or not writable]


def extent(writer: Writer, length: int, unknown: bool = False) -> t.Expr:
    """At most `length`, and often unknown to the compiler."""
    depth = writer.header.parameters[0]
    hidden = t.op("-", t.integer(length), t.op("%", t.op("*", depth, depth), t.integer(2)))
    return hidden if unknown else writer.draw.pick(t.integer(length), hidden)


class Samples:
    """A loop that adds a term for each sample to `target`, which the scope does not lead to."""

    def __init__(self, writer: Writer, target: t.Expr, positive: bool) -> None:
        self.writer, self.draw = writer, writer.draw
        self.target, self.positive = target, positive
        share = 0.15 if writer.plan.separable else 0.4
        self.miss = self.draw.pick(*NEAR_MISSES) if self.draw.chance(share) else None
        self.term, self.last = writer.variable(DOUBLE, "term"), writer.variable(DOUBLE, "last")
        self.work = writer.variable(Array(DOUBLE, SPAN), "work")
        self.shares_work = self.miss == "keeps scratch" or self.draw.chance(share / 2)
        self.inputs = rows(writer, writable=True)

    def loop(self) -> Statements:
        before: Statements = []
        if self.miss == "keeps term":
            before.append(t.Declare(self.last, self.draw.real(DOUBLE, 0)))
        if self.shares_work:
            before.append(t.Declare(self.work, self.draw.value(self.work.type)))
        statements: Statements = []
        with self.writer.sealed(statements):
            statements += self.count(self.draw.pick(3, 4, 4))
        return [t.block(*before, *statements)]

    def count(self, limit: int) -> Statements:
        writer = self.writer
        if not writer.plan.separable and self.draw.chance(0.35):
            return writer.count(limit, self.iteration)
        counter, end = writer.counter(), extent(writer, limit, unknown=writer.plan.separable)
        with writer.scope():
            self.draw.scope.counters.append((counter, limit))
            return upward(counter, t.integer(0), end, self.iteration())

    @contextmanager
    def isolated(self) -> Iterator[None]:
        """Meanwhile statements add to the term, and write only what they declare."""
        writer, scope = self.writer, self.draw.scope
        outer = writer.total, writer.plan
        kinds = {Writer.update: 4, Writer.loop: 2, Writer.branch: 1, Writer.sweep: 2}
        plan = replace(writer.plan, kinds={**kinds, Writer.call: 2, stencil: 0.5, triangle: 1})
        if self.draw.chance(0.7):
            plan = replace(plan, types=[DOUBLE, self.work.type])
        writer.total, writer.plan, writer.budget = self.term, plan, writer.budget + 2
        scope.places = [[replace(each, writable=False) for each in group] for group in scope.places]
        scope.runs, scope.buffers = [replace(run, writable=False) for run in scope.runs], []
        yield
        writer.total, writer.plan = outer

    def sample(self, run: Run) -> t.Expr:
        return run.at(self.draw.index(run.length))

    def iteration(self) -> t.Block:
        draw = self.draw
        with self.isolated():
            first = draw.real(DOUBLE, 1)
            if sources := self.inputs or rows(self.writer):
                first = t.op("*", self.sample(draw.rng.choice(sources)), first)
            statements: Statements = [t.Declare(self.term, first)]
            draw.expose(self.term)
            statements += [*self.early_miss(), *self.scratch()]
            if not self.writer.exits and self.writer.nesting < 2 and draw.chance(0.2):
                statements += Samples(self.writer, self.term, positive=False).loop()
            return t.block(*statements, *self.accumulate(), *self.late_miss())

    def scratch(self) -> Statements:
        writer, draw = self.writer, self.draw
        kind = "array" if self.shares_work else draw.pick("none", "array", "stack", "heap", "heap")
        if kind in ("stack", "heap"):
            return storage.allocate(writer, on_stack=kind == "stack")
        if kind == "none":
            return [writer.block()] if draw.chance(0.6) else []
        statements: Statements = [] if self.shares_work else [t.Declare(self.work, None)]
        if self.miss == "keeps scratch":
            kept = t.Element(DOUBLE, self.work, draw.index(SPAN))
            statements.append(t.Assign(kept, t.op("*", kept, t.op("cos", self.term))))
        else:
            statements += storage.fill(writer, self.work, DOUBLE, t.integer(SPAN))
        draw.expose(self.work)
        counter = writer.counter()
        element = t.Element(DOUBLE, self.work, counter)
        use = add_to(self.term, t.op("*", t.op("sin", element), draw.real(DOUBLE, 0)))
        return [*statements, writer.block(), *upward(counter, t.integer(0), t.integer(SPAN), use)]

    def accumulate(self) -> Statements:
        draw, term = self.draw, self.term
        square = t.op("*", term, term)
        value = square if self.positive else draw.pick(term, square, t.op("sin", term))
        if self.miss == "scales sum":
            factor = draw.pick(t.Const(DOUBLE, 0.75), t.op("exp", t.op("sin", term)))
            return [t.Assign(self.target, t.op("+", t.op("*", self.target, factor), value))]
        sign = "+" if self.positive else draw.pick("+", "+", "-")
        update = t.Assign(self.target, t.op(sign, self.target, value))
        return [t.If(draw.test(0), t.block(update)) if draw.chance(0.15) else update]

    def early_miss(self) -> Statements:
        earlier = {"reads sum": self.target, "keeps term": self.last}.get(self.miss or "")
        return [add_to(self.term, t.op("sin", earlier))] if earlier else []

    def late_miss(self) -> Statements:
        if self.miss == "keeps term":
            return [t.Assign(self.last, self.term)]
        if self.miss == "stops":
            return [t.If(t.test(">", self.target, t.Const(DOUBLE, 1.5)), t.block(t.Break()))]
        if self.miss == "writes input" and self.inputs:
            return [t.Assign(self.sample(self.draw.pick(*self.inputs)), t.op("sin", self.term))]
        return []


def sum_into(writer: Writer, target: t.Expr) -> Statements:
    """Loops over samples, and then perhaps a function of their sum."""
    draw = writer.draw
    ending = draw.pick("none", "none", "none", "log", "sqrt", "scale", "add")
    positive = ending in ("log", "sqrt")
    statements: Statements = []
    if positive or draw.chance(0.5):
        statements.append(t.Assign(target, t.Const(DOUBLE, float(positive))))
    for _ in range(draw.pick(1, 1, 1, 2)):
        statements += Samples(writer, target, positive).loop()
    if positive:
        statements.append(t.Assign(target, t.op(ending, target)))
    elif ending != "none":
        other = draw.real(DOUBLE, draw.pick(0, 1))
        statements.append(t.Assign(target, t.op("*" if ending == "scale" else "+", target, other)))
    return statements


def samples(writer: Writer) -> Statements:
    if writer.nesting > 1:
        return []
    target = writer.variable(DOUBLE, "sum")
    start = t.Declare(target, t.Const(DOUBLE, 0))
    return [t.block(start, *sum_into(writer, target), add_to(writer.total, target))]


class Objective(Writer):
    """Writes an entry that is little more than a sum over samples, into a local or into `y`."""

    def body(self) -> t.Block:
        draw = self.draw
        depth, x, _, *others = self.header.parameters
        draw.expose(depth, writable=False)
        for parameter in (x, *others):
            draw.expose(parameter)
        self.prologue.append(t.Declare(self.total, t.Const(DOUBLE, 0)))
        into_y = draw.chance(0.6 if self.header.result != DOUBLE else 0.15)
        statements: Statements = [self.declare()] if draw.chance(0.3) else []
        statements += self.aside()
        statements += sum_into(self, self.output() if into_y else self.total)
        statements += self.aside()
        if into_y:
            return t.block(*self.prologue, *statements, *self.epilogue, t.Return(self.result()))
        return self.finish(statements)

    def aside(self) -> Statements:
        """Sometimes any statement, which may prepare the inputs or overwrite them."""
        statements: Statements = []
        share = 0.1 if self.plan.separable else 0.25
        with self.sealed(statements):
            statements += self.statement() if self.draw.chance(share) else []
        return statements


def stencil(writer: Writer) -> Statements:
    """Computes elements from their neighbours, in place or not, perhaps for several steps."""
    draw = writer.draw
    if not (targets := rows(writer, writable=True)):
        return []
    target = draw.rng.choices(targets, [run.length for run in targets])[0]
    source = draw.pick(target, draw.rng.choice(rows(writer)))
    counter, reach = writer.counter(), draw.pick(1, 1, 2)
    start = draw.rng.randint(0, reach)

    def near(run: Run) -> t.Expr:
        return run.at(shifted(counter, draw.rng.randint(0, reach) - start))

    def update(to: Run, other: Run) -> t.Stmt:
        product = t.op("*", near(other), draw.pick(t.op("cos", near(to)), near(other)))
        return t.Assign(near(to), t.op(draw.pick("+", "-"), product, near(draw.pick(to, other))))

    body = [update(target, source)]
    body += [update(source, target)] if source.writable and draw.chance(0.3) else []
    end = extent(writer, min(target.length, source.length) - reach + start)
    sweep = draw.pick(upward, upward, downward)(counter, t.integer(start), end, *body)
    if draw.chance(0.4):
        sweep = upward(writer.counter(), t.integer(0), extent(writer, 3), *sweep)
    return [*sweep, add_to(writer.total, t.op("sin", target.at(draw.index(target.length))))]


def ping_pong(writer: Writer) -> Statements:
    """Steps from one row to another, and swaps the two pointers after each step."""
    draw = writer.draw
    first, second = draw.address(ROW), draw.address(ROW)
    if isinstance(first, t.Const) or isinstance(second, t.Const):
        return []
    old, new, held = (writer.variable(ROW, stem) for stem in ("old", "new", "held"))
    counter, step = writer.counter(), writer.counter()
    with writer.scope():
        draw.scope.places, draw.scope.counters = [], [(counter, SPAN - 1)]
        draw.expose(old, writable=False)
        value = t.op("+", t.op("sin", t.Element(DOUBLE, old, counter)), draw.real(DOUBLE, 1))
        update = t.Assign(t.Element(DOUBLE, new, draw.index(SPAN)), value)
        draw.scope.counters = []
        use = writer.absorb(old)
    sweep = upward(counter, t.integer(0), extent(writer, SPAN - 1), update)
    swap = t.block(t.Declare(held, old), t.Assign(old, new), t.Assign(new, held))
    body = [*sweep, t.If(draw.test(0), swap) if draw.chance(0.2) else swap]
    steps = upward(step, t.integer(0), extent(writer, draw.pick(3, 4)), *body)
    return [t.block(t.Declare(old, first), t.Declare(new, second), *steps, use)]


def triangle(writer: Writer) -> Statements:
    """A nest as in a triangular product or solve. The matrix may be packed."""
    draw = writer.draw
    if not (targets := rows(writer, writable=True)):
        return []
    target, matrix = draw.rng.choice(targets), draw.rng.choice(rows(writer))
    source = draw.pick(target, draw.rng.choice(rows(writer)))
    i, j, packed = writer.counter(), writer.counter(), writer.counter(INT)
    zero, size = t.integer(0), extent(writer, SPAN)
    start, end = draw.pick((zero, i), (zero, shifted(i, 1)), (i, size), (shifted(i, 1), size))
    position = draw.pick(packed, t.op("+", t.op("*", t.integer(SPAN), i), j))
    if matrix.length < SPAN * SPAN:
        position = t.op("%", position, t.integer(matrix.length))
    to, other = draw.pick((i, j), (j, i))
    product = t.op("*", t.op("sin", matrix.at(position)), source.at(other))
    place = target.at(to)
    body = [t.Assign(place, t.op(draw.pick("+", "-"), place, product)), increment(packed)]
    inner = draw.pick(upward, upward, downward)(j, start, end, *body)
    if draw.chance(0.4):
        inner.append(t.Assign(target.at(i), t.op("tanh", target.at(i))))
    nest = draw.pick(upward, upward, downward)(i, zero, size, *inner)
    use = add_to(writer.total, t.op("sin", target.at(draw.index(SPAN))))
    return [t.Assign(packed, zero), *nest, use]
