"""The program tree, which the generator, the oracle, the reducer and the printer share.

It means what the same C means. Only a `Call` or an `Allocate` has effects, and either is the whole
value of its statement, so the order of evaluation never matters. Names are unique in a program.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, TypeVar

from .datatypes import INT, Array, Record, Scalar, Type


@dataclass(frozen=True)
class Node:
    pass


@dataclass(frozen=True)
class Expr(Node):
    type: Type


@dataclass(frozen=True)
class Const(Expr):
    """A number, or with the value 0 a null pointer."""

    value: float


@dataclass(frozen=True)
class Var(Expr):
    name: str


@dataclass(frozen=True)
class FunctionName(Expr):
    name: str


@dataclass(frozen=True)
class Member(Expr):
    base: Expr
    position: int


@dataclass(frozen=True)
class Element(Expr):
    """Of an array, or behind a pointer."""

    base: Expr
    index: Expr


@dataclass(frozen=True)
class Address(Expr):
    place: Expr


@dataclass(frozen=True)
class Op(Expr):
    """An operator of C, a function of `dual.FUNCTIONS`, "cast" or "select".

    On vectors it works lane by lane, or is "broadcast" or "sum".
    """

    name: str
    operands: tuple[Expr, ...]


@dataclass(frozen=True)
class Aggregate(Expr):
    """An array or a record. A union has one item, for the member at `first`."""

    items: tuple[Expr, ...]
    first: int = 0


@dataclass(frozen=True)
class Allocate(Expr):
    """`how` is "malloc", "calloc", "realloc", "wrapped" or "array".

    One helper that is not inlined serves all wrapped allocations, whatever their types. An array
    initializes a variable, and ends with it.
    """

    element: Type
    count: Expr
    how: str = "malloc"
    old: Expr | None = None


@dataclass(frozen=True)
class Call(Expr):
    callee: Expr
    arguments: tuple[Expr, ...]


@dataclass(frozen=True)
class Stmt(Node):
    pass


@dataclass(frozen=True)
class Block(Stmt):
    statements: tuple[Stmt, ...] = ()


@dataclass(frozen=True)
class Declare(Stmt):
    variable: Var
    value: Expr | None
    const: bool = False
    static: bool = False


@dataclass(frozen=True)
class Assign(Stmt):
    place: Expr
    value: Expr


@dataclass(frozen=True)
class If(Stmt):
    test: Expr
    then: Block
    otherwise: Block = Block()


@dataclass(frozen=True)
class Loop(Stmt):
    test: Expr
    step: Assign
    body: Block
    test_first: bool = True


@dataclass(frozen=True)
class Switch(Stmt):
    """Case `i` is for the value `i`, and the last is the default. Cases fall through."""

    value: Expr
    cases: tuple[Block, ...]


@dataclass(frozen=True)
class Break(Stmt):
    pass


@dataclass(frozen=True)
class Continue(Stmt):
    pass


@dataclass(frozen=True)
class Label(Stmt):
    name: str


@dataclass(frozen=True)
class Goto(Stmt):
    label: str


@dataclass(frozen=True)
class Return(Stmt):
    value: Expr


@dataclass(frozen=True)
class Copy(Stmt):
    """Copies `size` bytes from `skip` bytes after each pointer. Without a source, zeroes them.

    `how` is "memcpy", "memmove", or "wrapped" for a `memmove` in a helper that all types share.
    """

    target: Expr
    source: Expr | None
    size: Expr
    skip: int = 0
    how: str = "memcpy"


@dataclass(frozen=True)
class Free(Stmt):
    pointer: Expr


@dataclass(frozen=True)
class Mark(Stmt):
    """Asks for the loop around it to be checkpointed."""

    limit: int
    in_bytes: bool

    @property
    def function(self) -> str:
        return "__enzyme_checkpoint" + "_bytes" * self.in_bytes


@dataclass(frozen=True)
class Function(Node):
    name: str
    result: Type
    parameters: tuple[Var, ...]
    body: Block
    inline: bool = True
    # The names of the parameters that are `restrict`.
    restricted: frozenset[str] = frozenset()


@dataclass(frozen=True)
class Point:
    """The arguments of `entry(int depth, x, y, c, double a, float b, int n)`, and the request.

    The rows `x` and `y` start at 0 and at `y_offset` in `memory`; the row `c` is constant.
    `direction` has the tangents of `memory`, `a` and `b`, and `weights` the seed of `memory`.
    """

    memory: tuple[float, ...]
    y_offset: int
    constants: tuple[float, ...]
    scalars: tuple[float, ...]
    depth: int
    n: int
    direction: tuple[float, ...]
    weights: tuple[float, ...]
    # For `a` and `b`, whether it has a derivative.
    active: tuple[bool, ...]
    with_primal: bool
    # If not, `y` is `dupnoneed`.
    needs_y: bool

    @property
    def defined(self) -> int:
        """How much of `memory` a request leaves defined."""
        return len(self.memory) if self.needs_y else self.y_offset


@dataclass(frozen=True)
class Program(Node):
    """The last function is the one that is differentiated."""

    seed: int
    globals: tuple[Declare, ...]
    functions: tuple[Function, ...]
    point: Point

    @property
    def entry(self) -> Function:
        return self.functions[-1]


N = TypeVar("N", bound=Node)


def integer(value: int) -> Const:
    return Const(INT, value)


def op(name: str, *operands: Expr) -> Op:
    """An operation that yields the type of its last operand."""
    return Op(operands[-1].type, name, operands)


def test(name: str, *operands: Expr) -> Op:
    return Op(INT, name, operands)


def cast(type: Type, value: Expr) -> Expr:
    return value if value.type == type else Op(type, "cast", (value,))


def member(base: Expr, position: int) -> Member:
    assert isinstance(base.type, Record)
    return Member(base.type.members[position], base, position)


def block(*statements: Stmt) -> Block:
    return Block(statements)


def children(node: Node) -> Iterator[Node]:
    for value in vars(node).values():
        if isinstance(value, Node):
            yield value
        elif isinstance(value, tuple):
            yield from value


def substatements(statement: Stmt) -> Sequence[Stmt]:
    match statement:
        case Block():
            return statement.statements
        case If():
            return statement.then, statement.otherwise
        case Loop():
            return statement.step, statement.body
        case Switch():
            return statement.cases
    return ()


def walk(node: Node) -> list[Node]:
    """`node` and all below it, level by level."""
    nodes = [node]
    for parent in nodes:
        nodes.extend(children(parent))
    return nodes


def leaves(statement: Stmt, exits: tuple[type, ...]) -> bool:
    """Whether `statement` holds one of `exits` that leads out of it."""
    if isinstance(statement, Loop | Switch):
        caught = (Break, Continue) if isinstance(statement, Loop) else (Break,)
        exits = tuple(each for each in exits if each not in caught)
    inner = substatements(statement)
    return isinstance(statement, exits) or any(leaves(child, exits) for child in inner)


def rewrite(node: N, change: Callable[[Node], Node | None]) -> N:
    """Applies `change` to all below `node`, which drops a statement by returning None.

    What does not change keeps its identity.
    """

    def visit(child: Node) -> Node | None:
        changed = change(child)
        return rewrite(child, change) if changed is child else changed

    changes: dict[str, Any] = {}
    for name, value in vars(node).items():
        if isinstance(value, Node):
            if (new := visit(value)) is not value:
                changes[name] = new or value
        elif isinstance(value, tuple):
            items = [visit(item) for item in value]
            if any(item is not old for item, old in zip(items, value, strict=True)):
                changes[name] = tuple(item for item in items if item)
    return replace(node, **changes) if changes else node


def substitute(program: Program, old: Node, new: Node | None) -> Program:
    return rewrite(program, lambda node: new if node is old else node)


def prune(program: Program) -> Program:
    """Drops the functions and globals that the entry cannot reach, and jumps without a label."""
    definitions: dict[str, Node] = {each.variable.name: each for each in program.globals}
    definitions.update((each.name, each) for each in program.functions)
    reached, labels, targets = [definitions.pop(program.entry.name)], set(), set()
    for definition in reached:
        for node in walk(definition):
            if isinstance(node, Var | FunctionName) and node.name in definitions:
                reached.append(definitions.pop(node.name))
            elif isinstance(node, Label):
                labels.add(node.name)
            elif isinstance(node, Goto):
                targets.add(node.label)
    unused = set(map(id, definitions.values()))

    def keep(node: Node) -> Node | None:
        lost = isinstance(node, Goto) and node.label not in labels
        return None if lost or id(node) in unused else node

    return rewrite(program, keep) if unused or targets - labels else program


def observed(program: Program) -> list[Expr]:
    """The numbers in globals, outside unions, whose final values are checked."""

    def numbers(place: Expr) -> Iterator[Expr]:
        match place.type:
            case Scalar():
                yield place
            case Array(element, length):
                for index in range(length):
                    yield from numbers(Element(element, place, integer(index)))
            case Record(members=members, union=False):
                for position in range(len(members)):
                    yield from numbers(member(place, position))

    return [place for each in program.globals if not each.const for place in numbers(each.variable)]
