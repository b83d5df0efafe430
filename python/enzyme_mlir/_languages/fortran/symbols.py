"""Reads the symbol table that Flang prints, in which implicit types and constants are resolved."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from ... import _text
from ..._declaration import bits_of

SCOPE = re.compile(r"(\w+) scope: (?:([^\s=]+) )?(?:size=(\d+))?")
SYMBOL = re.compile(
    r"([\w$]*)((?:, [A-Z_]+(?:\([A-Z]+\))?)*)(?: \(([^()]*)\))?(?: size=\d+ offset=\d+)?: (.*)"
)
OBJECT = re.compile(r"ObjectEntity[\w ]* type: (\S+)(?: shape: (\S+))?")
DTYPES = {"REAL(4)": "float32", "REAL(8)": "float64"}
DTYPES |= {f"INTEGER({kind})": f"int{8 * kind}" for kind in (1, 2, 4, 8)}
DTYPES |= {f"UNSIGNED({kind})": f"uint{8 * kind}" for kind in (1, 2, 4, 8)}

Numbers = tuple[str, int]
"""The dtype of the scalars in an element, and how many there are."""


@dataclass(frozen=True)
class Symbol:
    name: str
    attributes: tuple[str, ...]
    details: str

    @property
    def type(self) -> str:
        """Such as `REAL(8)` or `TYPE(point)`. Empty unless it is a variable or a constant."""
        match = OBJECT.match(self.details)
        return match[1] if match else ""

    @property
    def shape(self) -> str:
        """In Fortran, such as `1_8:int(n,kind=8),1_8:*`."""
        match = OBJECT.match(self.details)
        return (match[2] or "") if match else ""

    @property
    def axes(self) -> list[str]:
        """`..` alone stands for any rank."""
        return split(self.shape, ",") if self.shape else []

    @property
    def derived_type(self) -> str:
        match = re.fullmatch(r"(?:TYPE|CLASS)\(([\w$]+)\)", self.type)
        return match[1] if match else ""

    @property
    def is_deferred(self) -> bool:
        return self.has("ALLOCATABLE") or self.has("POINTER")

    @property
    def has_bounds(self) -> bool:
        """It is an array of explicit shape or assumed size."""
        return bool(self.shape) and not self.shape.endswith((":", ".."))

    @property
    def origin(self) -> tuple[str, str] | None:
        """Its module and its name there, if a `use` has brought it here."""
        match = re.match(r"Use from (\S+) in (\S+)", self.details)
        return (match[2], match[1]) if match else None

    @property
    def label(self) -> str:
        """Its name in C."""
        match = re.search(r"\bbindName:(\S+)", self.details)
        return match[1] if match else ""

    def has(self, attribute: str) -> bool:
        return attribute in self.attributes


@dataclass(eq=False)
class Scope:
    kind: str
    name: str = ""
    size: int = 0
    parent: "Scope | None" = None
    symbols: dict[str, Symbol] = field(default_factory=dict)
    generics: dict[str, Symbol] = field(default_factory=dict)
    commons: list[Symbol] = field(default_factory=list)
    children: list["Scope"] = field(default_factory=list)

    def add(self, symbol: Symbol) -> None:
        if symbol.details.startswith("CommonBlock"):
            self.commons.append(symbol)
        else:
            table = self.generics if symbol.details.startswith("Generic") else self.symbols
            table[symbol.name] = symbol

    def child(self, kind: str, name: str) -> "Scope | None":
        return next((c for c in self.children if (c.kind, c.name) == (kind, name)), None)

    def outwards(self) -> Iterator["Scope"]:
        yield self
        if self.parent:
            yield from self.parent.outwards()

    def modules(self) -> Iterator["Scope"]:
        """With their submodules."""
        for child in self.children:
            if child.kind == "Module":
                yield child
                yield from child.modules()

    def home_of(self, name: str) -> tuple["Scope", str] | None:
        """Where what is visible here as `name` is declared, and its name there."""
        for scope in self.outwards():
            symbol = scope.symbols.get(name) or scope.generics.get(name)
            if symbol and symbol.origin:
                module = [*self.outwards()][-1].child("Module", symbol.origin[0])
                return module.home_of(symbol.origin[1]) if module else None
            if symbol and not symbol.details.startswith("HostAssoc"):
                return scope, name
        return None


def parse(dump: str) -> Scope:
    """Indentation gives the nesting."""
    root = Scope("Global")
    open_scopes = [root]
    for line in dump.splitlines()[1:]:
        text = line.lstrip(" ")
        depth = (len(line) - len(text)) // 2
        if not 0 < depth <= len(open_scopes):
            continue
        parent = open_scopes[depth - 1]
        if match := SCOPE.match(text):
            parent.children.append(Scope(match[1], match[2] or "", int(match[3] or 0), parent))
            open_scopes[depth:] = parent.children[-1:]
        elif match := SYMBOL.fullmatch(text):
            flags = ["ParentComp"] * ("ParentComp" in (match[3] or ""))
            parent.add(Symbol(match[1], (*match[2].split(", ")[1:], *flags), match[4]))
    return root


def split(text: str, separator: str) -> list[str]:
    """Outside of brackets."""
    return _text.split(text, separator, "()[]")


def numbers_of(symbol: Symbol, scope: Scope) -> Numbers | None:
    """None unless an element is scalars of one dtype, with no gaps between them."""
    if "coshape" in symbol.details:
        return None
    if symbol.derived_type:
        home = scope.home_of(symbol.derived_type)
        return component_numbers(*home) if home else None
    if symbol.type.startswith("LOGICAL"):
        return "bool", 1
    dtype = DTYPES.get(symbol.type.replace("COMPLEX", "REAL"))
    return (dtype, 2 if symbol.type.startswith("COMPLEX") else 1) if dtype else None


def component_numbers(home: Scope, name: str) -> Numbers | None:
    record = home.child("DerivedType", name)
    if not record:
        return None
    members = [m for m in record.symbols.values() if not m.details.startswith("ProcBinding")]
    if any(member.is_deferred for member in members):
        return None
    # A component may have the name of a type, so types are looked up outside.
    parts = [numbers_of(member, home) for member in members]
    dtypes = {part[0] if part else "" for part in parts}
    if len(dtypes) != 1 or dtypes & {"", "bool"}:
        return None
    dtype = dtypes.pop()
    return dtype, 8 * record.size // bits_of(dtype)
