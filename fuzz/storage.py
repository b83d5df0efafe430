"""Draws the statements that allocate, link and copy memory."""

from . import tree as t
from .datatypes import (
    DOUBLE,
    INT,
    SPAN,
    Array,
    Opaque,
    Pointer,
    Record,
    Type,
    has_pointers,
    is_real,
)
from .expressions import Place, Run
from .statements import Statements, Writer, increment


def fill(writer: Writer, pointer: t.Var, element: Type, length: t.Expr) -> Statements:
    counter = writer.counter()
    with writer.scope():
        writer.draw.expose(counter, writable=False)
        store = t.Assign(t.Element(element, pointer, counter), writer.draw.value(element, 1))
    loop = t.Loop(t.test("<", counter, length), increment(counter), t.block(store))
    return [t.Assign(counter, t.integer(0)), loop]


def allocate(writer: Writer, on_stack: bool = False) -> Statements:
    """A block that lives for some statements, which may resize one on the heap."""
    draw = writer.draw
    element = draw.pick(DOUBLE, draw.rng.choice(writer.plan.types))
    element = element.element if isinstance(element, Array) else element
    # The longest makes vectorized loops run.
    span = draw.pick(SPAN, SPAN, 9, 20) if is_real(element) else SPAN
    pointer, length = writer.variable(Pointer(element, span), "block"), writer.variable(INT, "n")
    how = draw.pick("malloc", "wrapped", "malloc" if has_pointers(element) else "calloc")
    how = "array" if on_stack else how
    statements: Statements = [
        t.Declare(length, t.op("+", t.integer(span), draw.index(3))),
        t.Declare(pointer, t.Allocate(pointer.type, element, length, how)),
        *([] if how == "calloc" else fill(writer, pointer, element, length)),
    ]
    last = t.Element(element, pointer, t.op("-", length, t.integer(1)))
    with writer.scope():
        draw.expose(pointer, writable=False)
        draw.expose_place(Place(element, lambda: last))
        if not on_stack:
            draw.scope.buffers.append((pointer, length))
        statements += [*(writer.sweep() if span > SPAN else []), writer.block()]
        statements += resize(writer) if not on_stack and draw.chance(0.4) else []
        statements += [writer.absorb(pointer), writer.absorb(last)]
    return [t.block(*statements, *([] if on_stack else [t.Free(pointer)]))]


def use_stack(writer: Writer) -> Statements:
    statements: Statements = []
    with writer.sealed(statements):
        statements += allocate(writer, on_stack=True)
    return statements


def resize(writer: Writer) -> Statements:
    draw = writer.draw
    if not draw.scope.buffers:
        return allocate(writer)
    pointer, length = draw.rng.choice(draw.scope.buffers)
    assert isinstance(pointer.type, Pointer)
    element = pointer.type.target
    reallocate = t.Assign(pointer, t.Allocate(pointer.type, element, length, "realloc", pointer))
    if draw.chance(0.15):
        return [t.block(t.Assign(length, t.integer(pointer.type.span)), reallocate)]
    item, new = writer.variable(element), writer.variable(pointer.type)
    grow: Statements = [increment(length), reallocate]
    if draw.chance(0.3):
        grow = [
            t.Declare(new, t.Allocate(new.type, element, t.op("+", length, t.integer(1)))),
            t.Copy(new, pointer, t.op("*", length, t.integer(element.size))),
            t.Free(pointer),
            t.Assign(pointer, new),
            increment(length),
        ]
    last = t.Element(element, pointer, t.op("-", length, t.integer(1)))
    return [t.block(t.Declare(item, draw.value(element, 1)), *grow, t.Assign(last, item))]


class Chain:
    """The function's linked list, which it sums and frees at its end."""

    def __init__(self, writer: Writer) -> None:
        self.writer, self.node = writer, writer.plan.node
        self.link = Opaque(self.node.name)
        self.null = t.Const(self.link, 0)
        is_new = writer.head is None
        self.head = writer.head = writer.head or writer.counter(self.link)
        if is_new:
            cursor = writer.counter(self.link)
            body = t.block(
                t.Assign(writer.total, t.op("+", writer.total, self.number(self.head))),
                t.Assign(cursor, self.next(self.head)),
                t.Free(self.head),
            )
            drain = t.Loop(self.exists(self.head), t.Assign(self.head, cursor), body)
            writer.epilogue.append(drain)

    def at(self, pointer: t.Expr) -> t.Expr:
        return t.Element(self.node, pointer, t.integer(0))

    def next(self, pointer: t.Expr) -> t.Expr:
        return t.member(self.at(pointer), self.node.members.index(self.link))

    def number(self, pointer: t.Expr) -> t.Expr:
        return t.member(self.at(pointer), self.node.members.index(DOUBLE))

    def exists(self, pointer: t.Expr) -> t.Expr:
        return t.test("!=", pointer, self.null)

    def push(self) -> Statements:
        draw, new = self.writer.draw, self.writer.variable(self.link)
        how = draw.pick("malloc", "calloc", "wrapped")
        parts = [(t.member(self.at(new), i), type) for i, type in enumerate(self.node.members)]
        return [
            t.block(
                t.Declare(new, t.Allocate(self.link, self.node, t.integer(1), how)),
                *(t.Assign(at, draw.value(type, 1)) for at, type in parts if type != self.link),
                t.Assign(self.next(new), self.head),
                t.Assign(self.head, new),
            )
        ]

    def pop(self) -> Statements:
        old = self.writer.variable(self.link)
        unlink = t.Declare(old, self.head), t.Assign(self.head, self.next(old))
        body = t.block(*unlink, self.writer.absorb(self.number(old)), t.Free(old))
        return [t.If(self.exists(self.head), body)]

    def reverse(self) -> Statements:
        done, rest = self.writer.variable(self.link), self.writer.variable(self.link)
        body = t.block(
            t.Assign(rest, self.next(self.head)),
            t.Assign(self.next(self.head), done),
            t.Assign(done, self.head),
        )
        loop = t.Loop(self.exists(self.head), t.Assign(self.head, rest), body)
        start = t.Declare(done, self.null), t.Declare(rest, None)
        return [t.block(*start, loop, t.Assign(self.head, done))]

    def visit(self) -> Statements:
        writer, cursor = self.writer, self.writer.counter(self.link)
        with writer.scope():
            for position, type in enumerate(self.node.members):
                if type != self.link:
                    writer.draw.expose(t.member(self.at(cursor), position))
            number = self.number(cursor)
            scale = t.Assign(number, t.op("*", number, writer.draw.real(DOUBLE, 1)))
            body = t.block(scale, writer.block(t.Break(), t.Continue()))
        step = t.Assign(cursor, self.next(cursor))
        return [t.Assign(cursor, self.head), t.Loop(self.exists(cursor), step, body)]


def link(writer: Writer) -> Statements:
    chain = Chain(writer)
    then = writer.draw.pick(chain.push, chain.pop, chain.reverse, chain.visit, chain.visit)
    return [*chain.push(), *then()]


def start_of(writer: Writer, run: Run, count: int) -> t.Expr:
    first = run.at(writer.draw.index(run.length - count + 1))
    return t.Address(Pointer(run.element, count), first)


def way_to_copy(writer: Writer, may_overlap: bool) -> str:
    return writer.draw.pick("memmove", "wrapped", *["memmove" if may_overlap else "memcpy"] * 3)


def copy_elements(writer: Writer) -> Statements:
    draw = writer.draw
    if not (targets := [run for run in draw.scope.runs if run.writable]):
        return []
    target = draw.rng.choice(targets)
    source = draw.rng.choice([run for run in draw.scope.runs if run.element == target.element])
    source = draw.pick(source, source, target)
    count, unit = draw.rng.randint(1, min(target.length, source.length)), target.element.size
    size: t.Expr = t.integer(count * unit)
    if draw.chance(0.4):
        size = t.op("*", t.op("%", draw.integer(0), t.integer(count + 1)), t.integer(unit))
    to = start_of(writer, target, count)
    if not has_pointers(target.element) and draw.chance(0.25):
        return [t.Copy(to, None, size)]
    how = way_to_copy(writer, source is target)
    return [t.Copy(to, start_of(writer, source, count), size, how=how)]


def copy_members(writer: Writer) -> Statements:
    draw = writer.draw
    target = draw.place(lambda each: isinstance(each, Record), writable=True)
    source = target and draw.place(lambda each: each == target.type)
    if not target or not source:
        return []
    record = target.type
    assert isinstance(record, Record)
    count = len(record.members)
    first, end = (0, count) if record.tagged else sorted(draw.rng.sample(range(count + 1), 2))
    skip = record.offsets[first]
    size = t.integer((*record.offsets, record.size)[end] - skip)
    to, start = (t.Address(Pointer(record, 1), place) for place in (target, source))
    if not any(map(has_pointers, record.members[first:end])) and draw.chance(0.3):
        return [t.Copy(to, None, size, skip)]
    return [t.Copy(to, start, size, skip, way_to_copy(writer, target == source))]
