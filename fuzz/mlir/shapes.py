"""Asks of statements what decides how they are lowered."""

from collections import Counter
from collections.abc import Iterator

from .. import tree as t
from ..datatypes import Vector


def nested(statement: t.Stmt) -> Iterator[t.Stmt]:
    """`statement` and all the statements in it."""
    yield statement
    for child in t.substatements(statement):
        yield from nested(child)


def assigned(statement: t.Stmt) -> set[str]:
    """The variables that `statement` assigns, or a lane of which it does."""
    places = [each.place for each in nested(statement) if isinstance(each, t.Assign)]
    lanes = [each.base for each in places if isinstance(each, t.Element)]
    places += [each for each in lanes if isinstance(each.type, Vector)]
    return {each.name for each in places if isinstance(each, t.Var)}


def labels(statement: t.Stmt) -> set[str]:
    return {each.name for each in nested(statement) if isinstance(each, t.Label)}


def gotos(statement: t.Stmt) -> Counter[str]:
    return Counter(each.label for each in nested(statement) if isinstance(each, t.Goto))


def is_closed(block: t.Block, all_gotos: Counter[str]) -> bool:
    """Whether control enters `block` only at its start, and leaves only at its end."""
    inward = Counter({label: all_gotos[label] for label in labels(block)})
    return gotos(block) == inward and not t.leaves(block, (t.Return, t.Break, t.Continue))


def separate_cases(switch: t.Switch) -> list[t.Block] | None:
    """The cases without their last `break`, unless one falls through."""
    cases = []
    for case in switch.cases:
        breaks = case.statements[-1:] == (t.Break(),)
        if not breaks and case is not switch.cases[-1]:
            return None
        cases.append(t.Block(case.statements[:-1]) if breaks else case)
    return cases


def loop_counters(body: t.Block) -> set[str]:
    """The variables that are set right before the loop that steps them, and so start there."""
    return {
        before.place.name
        for block in nested(body)
        if isinstance(block, t.Block)
        for before, loop in zip(block.statements, block.statements[1:], strict=False)
        if isinstance(loop, t.Loop) and isinstance(before, t.Assign)
        if isinstance(before.place, t.Var) and before.place == loop.step.place
    }


def visible_at_labels(statement: t.Stmt, outer: tuple[t.Var, ...]) -> dict[str, tuple[t.Var, ...]]:
    """For each label, the variables of the blocks around it."""
    if isinstance(statement, t.Label):
        return {statement.name: outer}
    inner = t.substatements(statement)
    outer += tuple(each.variable for each in inner if isinstance(each, t.Declare))
    return {name: seen for each in inner for name, seen in visible_at_labels(each, outer).items()}
