"""Dummies and the components of derived types, as the declaration is matched with them."""

import functools
from dataclasses import dataclass, field, replace

from ..actuals import Actual
from . import bounds
from .symbols import Scope, Symbol, numbers_of


@dataclass(frozen=True)
class Entity(Actual):
    symbol: Symbol = field(kw_only=True)

    def is_named(self, name: str) -> bool:
        return name.lower() == self.symbol.name


def spell(symbol: Symbol) -> str:
    if not symbol.type:
        return "procedure" if symbol.details else "label"
    words = [
        symbol.type.lower(),
        *([f"dimension({bounds.spell(symbol.axes)})"] * bool(symbol.axes)),
    ]
    return ", ".join([*words, *map(str.lower, symbol.attributes)])


def entity(symbol: Symbol, scope: Scope, name: str) -> Entity:
    numbers = numbers_of(symbol, scope)
    # Nothing tells which type it allocates.
    if symbol.is_deferred and symbol.type.startswith("CLASS"):
        numbers = None
    is_struct = symbol.derived_type and not symbol.axes and not symbol.is_deferred
    return Entity(
        spell(symbol),
        numbers[0] if numbers and numbers[1] else None,
        name,
        by_value=symbol.has("VALUE"),
        count=numbers[1] if numbers and numbers[1] else 1,
        is_array=bool(symbol.axes),
        read_only=symbol.has("INTENT(IN)") and not symbol.has("POINTER"),
        fields=functools.partial(components, symbol, scope) if is_struct else None,
        symbol=symbol,
    )


def components(symbol: Symbol, scope: Scope) -> list[Entity]:
    """Those of its parent type come first."""
    place = scope.home_of(symbol.derived_type)
    record = place and place[0].child("DerivedType", place[1])
    if not place or not record:
        return []
    home, found = place[0], []
    names = home.symbols[place[1]].details.partition("components: ")[2].split(" ")[0]
    for member in (record.symbols[name] for name in names.split(",") if name):
        if member.has("ParentComp"):
            found += components(member, home)
        elif symbol.has("INTENT(OUT)"):
            own = replace(member, attributes=(*member.attributes, "INTENT(OUT)"))
            found.append(entity(own, home, member.name))
        else:
            found.append(entity(member, home, member.name))
    return found
