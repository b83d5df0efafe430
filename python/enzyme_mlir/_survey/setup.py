"""Finds the procedure that `load(..., setup=...)` names, by its symbol in any language."""

import re

from .._declaration import Declaration

NAME = re.compile(r"(::)?[A-Za-z_]\w*(::[A-Za-z_]\w*)*", re.ASCII)


def patterns(name: str | None) -> list[str]:
    """The symbols that it may have, as a version script lists them."""
    if name is None:
        return []
    if not NAME.fullmatch(name):
        raise ValueError(f"setup must be a name like 'init' or 'model::init', but is {name!r}")
    *scopes, last = name.removeprefix("::").split("::")
    mangled = "".join(f"{len(part)}{part}" for part in (*scopes, last))
    module = "".join(scopes).lower() or "*"
    in_module = [f"_QM{module}P{last.lower()}", f"_QM{module}S*P{last.lower()}"]
    if scopes:
        return [f"_ZN{mangled}Ev", *in_module]
    outside = [last, f"_Z{mangled}v", f"{last.lower()}_"]
    return outside if name.startswith("::") else outside + in_module


def code(name: str | None, program: str, declaration: Declaration) -> str:
    """Defines `setUp` of runtime/guard.h. `program` is LLVM's text, and exports `patterns`."""
    if name is None:
        return ""
    symbols = "|".join(pattern.replace("*", r"\w+") for pattern in patterns(name))
    found = re.findall(rf"^define (?!internal)([^@]*) @({symbols})\((\)?)", program, re.MULTILINE)
    if not found:
        declaration.fail(
            f"the sources define no procedure '{name}' for setup. It must take no arguments and "
            "not be static; give one that has bind(c) by its name in C"
        )
    if len(found) > 1:
        meanings = " or ".join(symbol for _, symbol, _ in found)
        declaration.fail(f"the setup '{name}' may be {meanings}; write 'module::name' or '::name'")
    result, symbol, closed = found[0]
    if not closed or not result.endswith("void"):
        declaration.fail(f"the setup '{name}' must take no arguments and return nothing")
    return f'void userSetUp() asm("{symbol}");\nvoid enzyme_mlir::setUp() {{ userSetUp(); }}\n'
