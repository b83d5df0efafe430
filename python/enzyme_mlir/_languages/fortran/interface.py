"""Declares the dummies of a procedure again, with all that their types and bounds name."""

import re
from collections.abc import Iterable, Iterator

from .lookup import Procedure, from_header
from .symbols import Scope, Symbol

PASSING = ("ALLOCATABLE", "POINTER", "OPTIONAL", "VALUE", "CONTIGUOUS", "TARGET")
INTENTS = ("INTENT(IN)", "INTENT(OUT)", "INTENT(INOUT)")


def declare(symbol: Symbol, attributes: Iterable[str] = ()) -> str:
    kept = [attribute for attribute in attributes if symbol.has(attribute)]
    shape = f"({symbol.shape})" if symbol.shape else ""
    return f"{', '.join([symbol.type, *kept])} :: {symbol.name}{shape}"


def stand_in(dummy: Symbol) -> str:
    """For one that is left out. Only a character differs in how that is done, by its length."""
    return f"{'character(*)' if 'CHARACTER' in dummy.type else 'integer'}, optional :: {dummy.name}"


def names_in(symbol: Symbol) -> list[str]:
    """Without components and the keywords of intrinsics."""
    return re.findall(r"(?<![\w%$])[a-z][\w$]*(?![\w$=])", f"{symbol.type} {symbol.shape}")


def needed(scope: Scope, symbols: Iterable[Symbol]) -> list[Symbol]:
    """Those of `scope` that their declarations name, and themselves, each after what it needs."""
    ordered: list[Symbol] = []
    seen: set[str] = set()

    def visit(symbol: Symbol) -> None:
        if symbol.name in seen:
            return
        seen.add(symbol.name)
        record = scope.child("DerivedType", symbol.name)
        for user in record.symbols.values() if record else [symbol]:
            for name in names_in(user):
                if other := scope.symbols.get(name) or scope.generics.get(name):
                    visit(other)
        ordered.append(symbol)

    for symbol in symbols:
        visit(symbol)
    return ordered


def surroundings(scope: Scope, symbols: list[Symbol]) -> list[str]:
    """The start of a scope in which they can be declared. What a module has needs no line."""
    others = [symbol for symbol in needed(scope, symbols) if symbol not in symbols]
    lines = [f"use {s.origin[0]}, only: {s.name} => {s.origin[1]}" for s in others if s.origin]
    lines.append("implicit none")
    for symbol in others:
        if record := scope.child("DerivedType", symbol.name):
            lines += type_definition(symbol, record)
        elif function := from_header(scope, symbol):
            lines += interface_block(function, [*function.dummies])
        elif symbol.has("PARAMETER") and symbol.type:
            lines.append(f"{declare(symbol, ['PARAMETER'])} = {symbol.details.split(' init:')[1]}")
    for block in scope.commons:
        members = [scope.symbols[name] for name in block.details.rpartition(": ")[2].split()]
        if any(member in others for member in members):
            lines += common_block(block, members)
    return lines


def type_definition(symbol: Symbol, record: Scope) -> Iterator[str]:
    """Such a type is the same wherever it is defined alike."""
    yield f"type{', bind(c)' if symbol.has('BIND(C)') else ''} :: {symbol.name}"
    if not symbol.has("BIND(C)"):
        yield "sequence"
    for name in symbol.details.partition("components: ")[2].split(","):
        yield declare(record.symbols[name])
    yield "end type"


def common_block(block: Symbol, members: list[Symbol]) -> Iterator[str]:
    yield from map(declare, members)
    yield f"common /{block.name}/ {', '.join(member.name for member in members)}"
    if block.label:
        yield f'bind(c, name="{block.label}") :: /{block.name}/'


def specification(
    procedure: Procedure, given: list[Symbol], attributes: Iterable[str]
) -> Iterator[str]:
    """Declares each dummy, and the result if that is among `given`."""
    yield from surroundings(procedure.scope, given)
    yield from (stand_in(dummy) for dummy in procedure.dummies if dummy not in given)
    in_order = needed(procedure.scope, given)
    yield from (declare(symbol, attributes) for symbol in in_order if symbol in given)


def interface_block(procedure: Procedure, passed: list[Symbol]) -> Iterator[str]:
    """For an external procedure."""
    symbol, result = procedure.symbol, procedure.result
    head = f"{symbol.name}({', '.join(dummy.name for dummy in procedure.dummies)})"
    if result and result.name != symbol.name:
        head += f" result({result.name})"
    if symbol.label:
        head += f' bind(c, name="{symbol.label}")'
    prefix = "pure " * symbol.has("PURE") + "impure " * symbol.has("IMPURE")
    prefix += "elemental " * symbol.has("ELEMENTAL")
    yield "interface"
    yield f"{prefix}{'function' if result else 'subroutine'} {head}"
    yield from specification(procedure, [*passed, result] if result else passed, PASSING + INTENTS)
    yield "end"
    yield "end interface"
