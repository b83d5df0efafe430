"""Asks for random loops of a program to be checkpointed, which must change no result."""

import random
from dataclasses import replace

from . import tree as t

MOST_MARKS = 3
SNAPSHOTS = (1, 2, 2, 3, 50)
BYTES = (0, 300, 1000)


def extent(loop: t.Loop, program: t.Program) -> list[t.Node]:
    """The nodes of `loop` and of all that it may call. It recurs if it may run inside itself."""
    nodes = t.walk(loop)
    waiting = {each.name: each for each in program.functions}
    for node in nodes:
        if isinstance(node, t.Call):
            names = [node.callee.name] if isinstance(node.callee, t.FunctionName) else [*waiting]
            for name in names:
                if name in waiting and name != program.entry.name:
                    nodes += t.walk(waiting.pop(name))
    return nodes


def is_heap_block(node: t.Node | None) -> bool:
    return isinstance(node, t.Allocate) and node.how != "array"


def is_balanced(nodes: list[t.Node]) -> bool:
    """Whether each heap block has a variable of its own, through which alone it is freed."""
    owners = [n.variable for n in nodes if isinstance(n, t.Declare) and is_heap_block(n.value)]
    freed = [node.pointer for node in nodes if isinstance(node, t.Free)]
    assigned = [node.place for node in nodes if isinstance(node, t.Assign)]
    return (
        sum(map(is_heap_block, nodes)) == len(owners)
        and set(freed) == set(owners)
        and not any(each in owners for each in assigned)
    )


def has_lasting_blocks(program: t.Program) -> bool:
    """Whether a heap block may outlive a step of a marked loop."""
    loops = (node for node in t.walk(program) if isinstance(node, t.Loop))
    marked = (each for each in loops if any(isinstance(s, t.Mark) for s in each.body.statements))
    return not all(is_balanced(extent(each, program)) for each in marked)


def choose(program: t.Program, rng: random.Random, keeps_blocks: bool) -> list[t.Loop]:
    """Loops that can be repeated, none of which runs inside another."""
    loops = [node for node in t.walk(program) if isinstance(node, t.Loop)]
    # The loops that do the most come first, most of the time.
    loops.sort(key=lambda loop: -len(t.walk(loop)) * rng.random())
    chosen: list[t.Loop] = []
    covered: set[int] = set()
    for loop in loops:
        nodes = extent(loop, program)
        inner = set(map(id, nodes[1:]))
        nests = id(loop) in covered | inner or any(id(each) in inner for each in chosen)
        if not nests and (keeps_blocks or is_balanced(nodes)):
            chosen.append(loop)
            covered |= inner
    return chosen[: rng.randint(1, MOST_MARKS)]


def marked(program: t.Program, rng: random.Random, keeps_blocks: bool) -> t.Program | None:
    """None if no loop will do. Unless the language `keeps_blocks`, none may outlive its step."""
    # What a loop reads may not be reallocated in it or after it.
    if any(isinstance(node, t.Allocate) and node.old for node in t.walk(program)):
        return None
    chosen = set(map(id, choose(program, rng, keeps_blocks)))

    def mark(node: t.Node) -> t.Node:
        if not isinstance(node, t.Loop) or id(node) not in chosen:
            return node
        in_bytes = rng.random() < 0.25
        first = t.Mark(rng.choice(BYTES if in_bytes else SNAPSHOTS), in_bytes)
        return replace(node, body=t.block(first, *node.body.statements))

    return t.rewrite(program, mark) if chosen else None
