"""The ways in which a program is differentiated, and which of them a seed gets."""

import random
from collections.abc import Sequence
from dataclasses import dataclass

from .datatypes import Pointer, parts
from .marks import has_lasting_blocks
from .tree import Mark, Program, walk


@dataclass(frozen=True)
class Check:
    name: str
    group: str
    mode: str
    # The mode of a request that this one differentiates.
    inner: str | None = None

    @property
    def twin(self) -> str | None:
        """The scalar check whose derivatives the first direction or sweep must repeat."""
        return self.mode if self.group in ("vector", "split") else None


MODES = ("reverse", "forward")
CHECKS = {
    check.name: check
    for check in (
        *(Check(mode, "scalar", mode) for mode in MODES),
        *(Check(f"vector-{mode}", "vector", mode) for mode in MODES),
        *(Check(f"{a}-over-{b}", "nested", a, b) for a in MODES for b in MODES),
        *(Check(name, "split", "reverse") for name in ("one-tape", "two-tapes", "two-sweeps")),
    )
}
GROUPS = tuple(dict.fromkeys(check.group for check in CHECKS.values()))


def has_global_pointer(program: Program) -> bool:
    types = (part for each in program.globals for part in parts(each.variable.type))
    return any(isinstance(type, Pointer) for type in types)


def can_widen(check: Check, program: Program) -> bool:
    """In reverse vector mode, no block may outlive a step of a checkpointed loop."""
    return check.mode == "forward" or not has_lasting_blocks(program)


def applies(check: Check, program: Program) -> bool:
    # An inner request may not keep active data behind a global pointer.
    if check.inner:
        return not has_global_pointer(program)
    # A split request may not hold a checkpointed loop.
    if check.group == "split":
        return not any(isinstance(node, Mark) for node in walk(program))
    return check.group != "vector" or can_widen(check, program)


def choose(program: Program, names: Sequence[str], groups: Sequence[str]) -> list[Check]:
    """The checks of `groups` that `names` select. Without names, both modes and one more."""
    able = [each for each in CHECKS.values() if each.group in groups and applies(each, program)]
    if not names:
        others = [each.name for each in able if each.name not in MODES]
        names = [*MODES, random.Random(f"check {program.seed}").choice(others)]
    named = [each for each in able if {each.name, each.group, "all"} & set(names)]
    return [each for each in able if each in named or any(each.name == n.twin for n in named)]
