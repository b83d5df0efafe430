"""Shrinks a program for as long as it keeps failing."""

import copy
from collections.abc import Callable, Iterator
from itertools import islice

from . import tree as t
from .datatypes import Scalar
from .dual import UnfitError
from .generate import Case
from .oracle import Interpreter

Edits = Callable[[t.Node], Iterator[t.Node]]


def without_statements(node: t.Node) -> Iterator[t.Node]:
    """Drops runs of statements, long ones first. Declarations go once they are unused."""
    if not isinstance(node, t.Block):
        return
    statements = node.statements
    loose = [i for i, each in enumerate(statements) if not isinstance(each, t.Declare)]
    length = len(loose)
    while length:
        for start in reversed(range(0, len(loose), length)):
            gone = loose[start : start + length]
            yield t.Block(tuple(each for i, each in enumerate(statements) if i not in gone))
        length //= 2


def flattened(node: t.Node) -> Iterator[t.Node]:
    """Replaces control flow by one of its parts, and drops unused variables."""
    if not isinstance(node, t.Block):
        return
    names = [each.name for each in t.walk(node) if isinstance(each, t.Var)]

    def is_unused(statement: t.Stmt) -> bool:
        return isinstance(statement, t.Declare) and names.count(statement.variable.name) == 1

    yield t.Block(tuple(each for each in node.statements if not is_unused(each)))
    for i, statement in enumerate(node.statements):
        before, after = node.statements[:i], node.statements[i + 1 :]
        if is_unused(statement):
            yield t.Block(before + after)
        for part in [statement, *t.children(statement)]:
            if isinstance(part, t.Block) and part.statements:
                yield t.Block(before + part.statements + after)


def simpler_values(node: t.Node) -> Iterator[t.Node]:
    if not isinstance(node, t.Expr) or isinstance(node, t.Const | t.Var):
        return
    if isinstance(node.type, Scalar):
        yield t.Const(node.type, 0.75 if node.type.real else 1)
        if not node.type.real:
            yield t.Const(node.type, 0)
    if isinstance(node, t.Op):
        yield from (each for each in node.operands if each.type == node.type)


def is_malformed(node: t.Node) -> bool:
    """The oracle sees this only in code that runs."""
    if isinstance(node, t.Function):
        return t.leaves(node.body, (t.Break, t.Continue))
    return isinstance(node, t.Assign | t.Address) and isinstance(node.place, t.Const)


def interpret(program: t.Program) -> Case | None:
    if any(map(is_malformed, t.walk(program))):
        return None
    try:
        return Case(program, Interpreter(program).run())
    except UnfitError:
        return None


class Reducer:
    def __init__(self, program: t.Program, fails: Callable[[Case], bool], tries: int) -> None:
        self.program, self.fails, self.tries = program, fails, tries
        self.seen = {hash(program)}

    def accept(self, candidate: t.Program) -> bool:
        if self.tries <= 0 or (key := hash(candidate := t.prune(candidate))) in self.seen:
            return False
        self.seen.add(key)
        if not (case := interpret(candidate)):
            return False
        self.tries -= 1
        if not self.fails(case):
            return False
        self.program = candidate
        return True

    def sweep(self, edits: Edits) -> None:
        """Tries `edits` on each node, from the top down.

        After a success it goes on with the next edit, as the earlier ones would mostly fail again.
        """
        position, tried, nodes = 0, 0, t.walk(self.program)
        while position < len(nodes) and self.tries > 0:
            for new in islice(edits(nodes[position]), tried, None):
                if self.accept(t.substitute(self.program, nodes[position], new)):
                    nodes = t.walk(self.program)
                    break
                tried += 1
            else:
                position, tried = position + 1, 0


def unshare(node: t.N) -> t.N:
    """A copy in which no node occurs twice, so that each can be edited alone."""
    return t.rewrite(node, lambda child: copy.copy(unshare(child)))


def reduce(program: t.Program, fails: Callable[[Case], bool], tries: int) -> t.Program:
    """Calls `fails` at most `tries` times, and only on programs that the oracle accepts."""
    reducer, before = Reducer(unshare(program), fails, tries), None
    while before is not reducer.program:
        before = reducer.program
        for edits in (without_statements, flattened, flattened, simpler_values):
            reducer.sweep(edits)
    return reducer.program
