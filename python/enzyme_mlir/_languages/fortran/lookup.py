"""Finds the procedure that a declaration names."""

import difflib
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace

from ..._declaration import Declaration
from . import symbols
from .flang import GENERATED_FLAGS, File, Flang
from .symbols import Scope, Symbol

HEADER = re.compile(r"Subprogram.*?(?: result:\S+ ([\w$]+).*?)? \((.*?)\)(?: moduleInterface:.*)?")
LABELLED = re.compile(
    r'^((?! )[^\n]*?(?:FUNCTION|SUBROUTINE) ([\w$]+).*) BIND\(C, NAME="([^"]+)"\)', re.MULTILINE
)


@dataclass(frozen=True)
class Procedure:
    symbol: Symbol
    scope: Scope
    dummies: tuple[Symbol, ...]
    result: Symbol | None

    @property
    def modules(self) -> list[str]:
        """Its module, and then the submodules on the way to it."""
        return [scope.name for scope in self.scope.outwards() if scope.kind == "Module"][::-1]

    @property
    def full_name(self) -> str:
        return f"{''.join(self.modules[:1])}::{self.symbol.name}"


def find(flang: Flang, files: list[File], declaration: Declaration) -> list[Procedure]:
    """None, one, or the specific procedures of a generic name."""
    module, separator, name = declaration.function.lower().replace(" ", "").rpartition("::")
    own = {module for file in files for module in file.modules}
    text = "\n".join(file.text for file in files)
    meanings: dict[str, list[Procedure]] = {}
    for file in files:
        if module not in file.modules and not mentions(file, name):
            continue
        root = table_of(flang, file)
        for host in [root, *root.modules()]:
            ancestor = "".join([s.name for s in host.outwards() if s.kind == "Module"][-1:])
            if (ancestor and ancestor not in own) or (separator and ancestor != module):
                continue
            labelled = [s.name for s in host.symbols.values() if s.label == declaration.function]
            for local in [name] if separator else [name, *labelled]:
                # A module's name also stands for what it has from others.
                is_here = local in host.generics or is_definition(host.symbols.get(local))
                if (is_here or module) and (found := [*specifics(host, local, text)]):
                    meanings.setdefault(" ".join(p.full_name for p in found), found)
                    break
    if not meanings:
        defined = set(re.findall(r"(?:SUBROUTINE|FUNCTION) ([\w$]+)", text)) - {name}
        flang.build.suggestions += difflib.get_close_matches(name, sorted(defined))
    return only_meaning(declaration, [*meanings.values()])


def table_of(flang: Flang, file: File) -> Scope:
    """Flang prints just one external that has `bind(c, name=)`, so it gets them without that."""
    labels = {match[2]: match[3].strip() for match in LABELLED.finditer(file.text)}
    if not labels:
        return symbols.parse(flang.dump("dump-symbols", file.path))
    plain = flang.build.write("unlabelled.f90", LABELLED.sub(r"\1", file.text))
    root = symbols.parse(flang.dump("dump-symbols", plain, GENERATED_FLAGS))
    for name, label in labels.items():
        details = root.symbols[name].details.replace(" ", f" bindName:{label} ", 1)
        root.symbols[name] = replace(root.symbols[name], details=details)
    return root


def mentions(file: File, name: str) -> bool:
    definition = r'(SUBROUTINE |FUNCTION |ENTRY |PROCEDURE |INTERFACE |GENERIC.* |NAME=")'
    return bool(re.search(definition + rf"{re.escape(name)}\b", file.text, re.IGNORECASE))


def only_meaning(declaration: Declaration, meanings: list[list[Procedure]]) -> list[Procedure]:
    if len(meanings) > 1:
        names = " or ".join(procedures[0].full_name for procedures in meanings)
        declaration.fail(f"several procedures have this name; write {names}")
    return meanings[0] if meanings else []


def is_definition(symbol: Symbol | None) -> bool:
    """An interface block defines nothing, unless a submodule is to follow."""
    if not symbol or not symbol.details.startswith("Subprogram"):
        return False
    return "isInterface" not in symbol.details or symbol.has("MODULE")


def specifics(scope: Scope, name: str, text: str) -> Iterator[Procedure]:
    home = scope.home_of(name)
    if not home:
        return
    host, name = home
    generic = host.generics.get(name)
    names = generic.details.partition("procs: ")[2].split(",") if generic else [name]
    for specific in names:
        place = host.home_of(specific)
        if place and (procedure := describe(*place, text)):
            yield procedure


def describe(host: Scope, name: str, text: str) -> Procedure | None:
    symbol = host.symbols.get(name)
    if name in host.generics and not is_definition(symbol):
        return behind_generic(host, name, text)
    return from_header(host, symbol) if symbol and is_definition(symbol) else None


def from_header(host: Scope, symbol: Symbol) -> Procedure | None:
    """Of a procedure or an interface block."""
    header = HEADER.fullmatch(symbol.details)
    entry = re.search(r"entry in (\S+)", symbol.details)
    scope = host.child("Subprogram", entry[1] if entry else symbol.name)
    if not header or not scope:
        return None
    names = [dummy.split()[-1] for dummy in symbols.split(header[2], ",") if dummy]
    return with_dummies(symbol, scope, names, header[1])


def behind_generic(host: Scope, name: str, text: str) -> Procedure | None:
    """The table leaves out a procedure that has the name of its generic, so the source tells."""
    scope = host.child("Subprogram", name)
    if not scope:
        return None
    dummies = {s.name for s in scope.symbols.values() if re.match(r"[\w ]* dummy\b", s.details)}
    result = next((s.name for s in scope.symbols.values() if " funcResult " in s.details), None)
    pattern = rf"^(.*)(?:FUNCTION|SUBROUTINE) {re.escape(name)} ?\(([^)]*)\)"
    for prefix, listed in re.findall(pattern, text, re.MULTILINE):
        if set(names := re.findall(r"[^, ]+", listed)) == dummies:
            return with_dummies(Symbol(name, tuple(prefix.split()), ""), scope, names, result)
    return None


def with_dummies(symbol: Symbol, scope: Scope, names: list[str], result: str | None) -> Procedure:
    # An alternate return, `*`, has no symbol.
    dummies = tuple(scope.symbols.get(name, Symbol(name, (), "")) for name in names)
    return Procedure(symbol, scope, dummies, scope.symbols[result] if result else None)
