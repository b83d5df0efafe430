"""What the whole program's optimized LLVM text tells, whichever languages it came from."""

from typing import Any

from .._declaration import Declaration
from .._languages.ir.text import Module
from .._languages.matching import ADAPTER, adapter_positions
from . import setup
from .leftovers import leftovers
from .overruns import overruns
from .rules import has_allocating_rule
from .state import has_state, shares_state


def roots(setup_name: str | None) -> tuple[str, ...]:
    """The symbols that the text must keep."""
    return (ADAPTER, *setup.patterns(setup_name))


def facts(text: str, declaration: Declaration, setup_name: str | None) -> dict[str, Any]:
    """As the cache keeps them."""
    module = Module(text)
    doubts = overruns(module, declaration) + leftovers(module)
    pairs = zip(declaration.everything, proved_read_only(module, declaration), strict=True)
    return {
        "read_only": [parameter.read_only or proved for parameter, proved in pairs],
        "has_state": has_state(text),
        "shares_state": shares_state(text),
        "has_allocating_rule": has_allocating_rule(module),
        "setup_code": setup.code(setup_name, text, declaration),
        "warnings": [f"{declaration.function}: {doubt}" for doubt in doubts],
    }


def proved_read_only(module: Module, declaration: Declaration) -> list[bool]:
    """For each of `everything`: whether LLVM has found that nothing is written through it."""
    if ADAPTER not in module.definitions:
        return [False] * len(declaration.everything)
    values = module.function(ADAPTER).parameters
    return [
        bool({"readonly", "readnone"} & set(values[position].attributes))
        for position in adapter_positions(declaration)
    ]
