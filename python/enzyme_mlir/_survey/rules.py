"""Finds the custom rules whose tapes own memory. Only a reverse sweep would free that."""

import re

from .._languages.ir.text import NAME, Module


def has_allocating_rule(module: Module) -> bool:
    """Even one that is never called counts, since the text has its calls inlined."""
    nodes = re.findall(r"!enzyme_augment (![0-9]+)", module.text)
    if not nodes:
        return False
    items = {symbol: match[0] for symbol, match in module.definitions.items()}
    for line in re.finditer(rf"^(?:declare [^@\n]*)?@({NAME}).*", module.text, re.MULTILINE):
        items[line[1]] = line[0]
    rules = [
        rule
        for node in nodes
        for rule in re.findall(rf"^{node} = .*?@({NAME})", module.text, re.MULTILINE)
    ]
    has_no_body = any(rule not in module.definitions for rule in rules)
    return has_no_body or any(map(may_allocate, reached(items, rules)))


def reached(items: dict[str, str], roots: list[str]) -> list[str]:
    """The text of each function and variable that they lead to."""
    pending, found = list(roots), dict[str, str]()
    while pending:
        symbol = pending.pop()
        if symbol in items and symbol not in found:
            found[symbol] = items[symbol]
            pending += re.findall(f"@({NAME})", items[symbol])
    return list(found.values())


def may_allocate(item: str) -> bool:
    """Whether it is a library's function that gives an address."""
    return bool(re.match(r"declare [^@]*(\bptr @(?!llvm\.)|@\w*(Allocate|memalign))", item))
