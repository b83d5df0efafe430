"""Finds in a program's optimized LLVM text the numbers that one call leaves for the next.

They have no derivative there. Only the two usual patterns are known, a cache and a warm start,
since nothing here tells others from a static work array.
"""

import re
from collections import Counter

from .._languages.debug_types import Metadata
from .._languages.ir.accesses import Body, Instruction
from .._languages.ir.text import NAME, Module, Value, split


def leftovers(module: Module) -> list[str]:
    """Returns warnings."""
    writable = set(re.findall(rf"^(@{NAME}) = (?:[\w()]+ )*?global ", module.text, re.MULTILINE))
    functions = [module.function(symbol) for symbol in module.definitions] if writable else []
    named = [writable.intersection(re.findall(f"@{NAME}", f.body)) for f in functions]
    users = Counter(variable for variables in named for variable in variables)
    found: set[str] = set()
    for function, variables in zip(functions, named, strict=True):
        if variables:
            body = Body(function)
            own = {v for v in variables if users[v] == 1}
            found |= (cache_keys(body) & variables) | warm_starts(body, own)
    return [
        f"the variable '{name_in_source(module, variable)}' seems to carry a number from one call "
        "to the next, as a cache or a warm start does. Derivatives then miss what was computed "
        "earlier; reset it at the start of the function"
        for variable in sorted(found)
    ]


def warm_starts(body: Body, variables: set[str]) -> set[str]:
    """Those that are first read, and then feed both themselves and something else."""
    first: dict[str, Instruction] = {}
    for instruction in body.instructions:
        if instruction.opcode in ("load", "store"):
            first.setdefault(base_of(body, instruction.operands[1]), instruction)
        elif instruction.opcode in ("call", "invoke"):
            for variable in re.findall(f"@{NAME}", instruction.rest):
                first.setdefault(variable, instruction)
    return {
        variable
        for variable, access in first.items()
        if variable in variables and access.opcode == "load"
        if re.search(r"\b(float|double)\b", access.operands[0])
        if {variable} < destinations(body, access)
    }


def destinations(body: Body, start: Instruction) -> set[str]:
    """The globals in which what is computed from it ends, and an empty name for other places."""
    pending, seen, found = [start], {start}, set()
    while pending:
        instruction = pending.pop()
        if instruction.opcode in ("store", "ret"):
            found.add(
                base_of(body, instruction.operands[1]) if instruction.opcode == "store" else ""
            )
        users = set(body.users[instruction.result]) - seen
        seen |= users
        pending += users
    return found


def cache_keys(body: Body) -> set[str]:
    """The globals that one function both compares with something that varies, and writes."""
    compared, written = set(), set()
    for instruction in body.instructions:
        opcode, operands = instruction.opcode, instruction.operands
        if opcode == "store" and Value.parse(operands[0]).name:
            written.add(base_of(body, operands[1]))
        elif opcode == "fcmp" and re.search(r"\b[ou](eq|ne) ", instruction.rest):
            sides = [body.definitions.get(operand.split()[-1]) for operand in operands[:2]]
            loads = [side for side in sides if side and side.opcode == "load"]
            if all("%" in operand for operand in operands[:2]):
                compared |= {base_of(body, load.operands[1]) for load in loads}
        elif call := re.search(r"@(bcmp|memcmp|llvm\.memcpy)[\w.]*\((.*)", instruction.rest):
            first, second = (base_of(body, operand) for operand in split(call[2])[:2])
            if call[1] == "llvm.memcpy":
                written.add(first)
            else:
                compared |= {first, second}
    return compared & written


def base_of(body: Body, address: str) -> str:
    """The global that an operand points into, if that shows."""
    if match := re.search(f"@{NAME}", address):
        return match[0]
    source = body.definitions.get(address.split()[-1])
    return base_of(body, source.operands[1]) if source and source.opcode == "getelementptr" else ""


def name_in_source(module: Module, symbol: str) -> str:
    metadata = Metadata(module.text)
    debug = re.search(rf"^{re.escape(symbol)} = .*!dbg (![0-9]+)", module.text, re.MULTILINE)
    variable = metadata.node(metadata.node(debug and debug[1]).get("var"))
    return variable.get("name", symbol[1:])
